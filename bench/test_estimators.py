"""The estimators beside scikit-learn's: whole calls, in turns, on the same data and seed.

Each test prints scikit-learn's median time over fastnet's. scikit-learn gets whichever BLAS thread
count suits it best; fastnet keeps its default.
"""

import statistics
import time
import tracemalloc
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from sklearn import datasets, neural_network
from sklearn.preprocessing import scale
from threadpoolctl import threadpool_limits

import fastnet
from fastnet.backends.team import default_threads
from fastnet.benchmark.workloads import WORKLOADS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
BLAS_IDLE_SECONDS = 0.15  # Its threads spin for about this long after a product.


@pytest.fixture(scope="module")
def ratios(pytestconfig):
    groups = defaultdict(list)
    yield groups
    with pytestconfig.pluginmanager.getplugin("capturemanager").global_and_fixture_disabled():
        for name, group in groups.items():
            mean, worst = statistics.geometric_mean(group), min(group)
            print(f"\n{name}: geometric mean {mean:.1f}x, worst {worst:.1f}x, of {len(group)}")


def seconds(call, threads):
    with threadpool_limits(threads):
        start = time.perf_counter()
        call()
        return time.perf_counter() - start


def peak_megabytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


@pytest.fixture
def compare(benchmark, ratios, capsys, request):
    """Time `prepare(library)()` for both libraries. `calls` of it make one sample."""

    def run(group, prepare, rounds=3, calls=1, memory=False):
        def repeated(library):
            call = prepare(library)

            def sample():
                for _ in range(calls):
                    call()

            return sample

        ours, theirs, their_samples = repeated(fastnet), repeated(neural_network), []
        counts = sorted({1, max(1, default_threads() // 2), default_threads()})
        trials = range(max(1, rounds // 3))
        threads = min(counts, key=lambda count: min(seconds(theirs, count) for _ in trials))
        ours()

        def their_turn():
            their_samples.append(seconds(theirs, threads))
            time.sleep(BLAS_IDLE_SECONDS * (threads > 1))

        benchmark.group = group
        benchmark.pedantic(ours, setup=their_turn, rounds=rounds)
        our_time, their_time = benchmark.stats["median"], statistics.median(their_samples)
        ratios[group].append(ratio := their_time / our_time)
        benchmark.extra_info.update(speedup=ratio, sklearn_seconds=their_time, threads=threads)
        line = (
            f"{request.node.name}: {their_time / calls * 1e3:.4g} ms on {threads} thread(s), "
            f"against {our_time / calls * 1e3:.4g} ms: {ratio:.1f}x"
        )
        if memory:
            peaks = peak_megabytes(theirs), peak_megabytes(ours)
            benchmark.extra_info.update(sklearn_megabytes=peaks[0], megabytes=peaks[1])
            line += f"; peak memory {peaks[0]:.1f} MB, against {peaks[1]:.1f} MB"
        with capsys.disabled():
            print(f"\n{line}", end="")

    return run


def fitting(X, y, kind="MLPClassifier", **parameters):
    return lambda library: lambda: getattr(library, kind)(random_state=0, **parameters).fit(X, y)


def parameters_of(workload):
    return {
        "hidden_layer_sizes": workload.sizes[1:-1],
        "activation": workload.activation.replace("sigmoid", "logistic"),
        "solver": workload.optimizer,
        "momentum": 0,
        "learning_rate_init": workload.rate,
        "batch_size": workload.batch_size,
    }


def small_data(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    return scale(X), y, "MLPRegressor" if name == "diabetes" else "MLPClassifier"


@pytest.mark.parametrize("name", WORKLOADS)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_fit(compare, dtype, name):
    workload = replace(WORKLOADS[name], dtype=dtype)
    epochs = 2 if name == "wide" else 3
    compare(f"fit, {dtype}", fitting(*workload.data(), max_iter=epochs, **parameters_of(workload)))


@pytest.mark.parametrize("name", ["iris", "wine", "diabetes", "digits"])
def test_default_fit(compare, name):
    compare("default fit", fitting(*small_data(name)), rounds=9)


@pytest.mark.parametrize("name", ["iris", "diabetes", "digits"])
def test_one_row_predict(compare, name):
    X, y, kind = small_data(name)

    def prepare(library):
        estimator, row = fitting(X, y, kind, max_iter=5)(library)(), X[:1]
        return lambda: estimator.predict(row)

    compare("one-row predict", prepare, rounds=9, calls=300)


@pytest.mark.parametrize("name", ["iris", "diabetes", "digits"])
def test_one_batch_partial_fit(compare, name):
    X, y, kind = small_data(name)

    def prepare(library):
        estimator = fitting(X, y, kind, max_iter=5)(library)()
        rows = np.random.default_rng(0).permutation(len(X))[:32]
        batch = X[rows], y[rows]
        return lambda: estimator.partial_fit(*batch)

    compare("one-batch partial_fit", prepare, rounds=9, calls=100)


@pytest.mark.parametrize("name", ["digits", "tabular", "mnist"])
def test_lbfgs(compare, name):
    X, y = (
        small_data(name)[:2]
        if name == "digits"
        else replace(WORKLOADS[name], dtype="float64").data()
    )
    compare("lbfgs", fitting(X, y, solver="lbfgs", max_iter=10), memory=True)


def test_sparse(compare):
    random = np.random.default_rng(0)
    X = sparse.random_array((20_000, 50_000), density=0.002, format="csr", rng=random)
    y = (X @ random.standard_normal((50_000, 10))).argmax(axis=1)
    compare("sparse", fitting(X, y, max_iter=1, batch_size=200), memory=True)
