"""What fastnet costs the program around it: its import, a jitted call, and a crowded machine."""

import statistics
import subprocess
import sys
import time
import timeit
from contextlib import ExitStack

import numba
import numpy as np
import pytest

import fastnet
from fastnet import jit
from fastnet.backends.team import default_threads
from fastnet.benchmark.peers import OnnxRuntime
from fastnet.benchmark.workloads import WORKLOADS

COMPILED = ["cython", "numba"]

IMPORT = """
import time, numpy
began = time.perf_counter()
import fastnet
print(time.perf_counter() - began)
"""


def test_import_time(monkeypatch, tmp_path):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)  # An install has its bytecode.
    monkeypatch.setenv("PYTHONPYCACHEPREFIX", str(tmp_path))
    command = [sys.executable, "-c", IMPORT]
    seconds = statistics.median(float(subprocess.check_output(command)) for _ in range(7))
    print(f"import fastnet adds {seconds * 1e3:.0f} ms to importing NumPy")
    assert seconds < 0.05


@numba.njit
def predict_each(predictor, X, out):
    for row in X:
        predictor.forward(row, out)


@numba.njit
def learn_each(learner, X, y):
    for row in range(len(X)):
        learner.step(X[row], y[row])


@pytest.mark.parametrize("backend", COMPILED)
def test_a_jitted_row_takes_a_tenth_of_onnx_runtimes(backend):
    tiny = WORKLOADS["tiny"]
    X, y = tiny.data()
    net = fastnet.Network(tiny.sizes, tiny.activation, backend=backend)
    peer, predictor, out = OnnxRuntime(tiny, 1), jit.Predictor(net), np.empty(4, np.float32)
    predict_each(predictor, X, out)
    np.testing.assert_allclose(out, peer.forward(X[-1:])[0], rtol=1e-5)

    run, outputs, feed = peer.run, peer.outputs, {"a0": X[:1]}
    ours, theirs = [], []
    for _ in range(15):  # In turns, because the machine's speed drifts.
        ours.append(timeit.timeit(lambda: predict_each(predictor, X, out), number=1) / len(X))
        theirs.append(timeit.timeit(lambda: run(outputs, feed), number=5000) / 5000)
    ours, theirs = statistics.median(ours), statistics.median(theirs)
    learner = jit.Learner(net)
    step = statistics.median(timeit.repeat(lambda: learn_each(learner, X, y), number=1)) / len(X)
    print(
        f"{backend}: forward {ours * 1e9:.0f} ns, ONNX Runtime {theirs * 1e9:.0f} ns, "
        f"ratio {ours / theirs:.3f}; a one-row Adam step {step * 1e9:.0f} ns"
    )
    assert ours < theirs / 10


# For each line that it reads, it trains for a while on that many threads and prints its rate.
TRAINER = """
import sys, time, fastnet
from dataclasses import replace
from fastnet.benchmark.workloads import WORKLOADS

workload = replace(WORKLOADS[sys.argv[1]], rows=15_000)
X, y = workload.data()
for line in sys.stdin:
    threads, end = map(float, line.split())
    net = fastnet.Network(
        workload.sizes, workload.activation, backend=sys.argv[2], n_threads=int(threads)
    )
    began = time.time()
    history = net.fit(
        X, y, epochs=10**6, batch_size=workload.batch_size,
        callbacks=lambda progress: time.time() > end and progress.stop(),
    )
    print(len(history.loss) * len(X) / (time.time() - began), flush=True)
"""


def rows_a_second(trainers, threads, seconds=1.0):
    end = time.time() + seconds
    for trainer in trainers:
        print(threads, end, file=trainer.stdin, flush=True)
    return sum(float(trainer.stdout.readline()) for trainer in trainers)


@pytest.mark.parametrize("backend", COMPILED)
@pytest.mark.parametrize("workload", ["tabular", "kessler", "mnist", "wide"])
def test_twice_as_many_processes_as_cores(workload, backend):
    """Each crowded process takes the default number of threads, as if it had the machine."""
    cores, command = default_threads(), [sys.executable, "-c", TRAINER, workload, backend]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with ExitStack() as stack:
        trainers = [
            stack.enter_context(subprocess.Popen(command, **pipes)) for _ in range(2 * cores)
        ]
        rows_a_second(trainers, 1, seconds=0)
        ratios = [
            rows_a_second(trainers, cores) / rows_a_second(trainers[:cores], 1) for _ in range(3)
        ]
    ratio = statistics.median(ratios)
    print(f"{workload}, {backend}: {ratio:.2f} of the throughput of one thread a core")
    assert ratio > 0.75
