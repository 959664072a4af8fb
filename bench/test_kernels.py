"""The kernels against the core's peak, and each workload on each build. Run it with -s."""

import statistics
import timeit

import numba
import numpy as np
import pytest

import fastnet
from fastnet._loops.primitives import LANES, fma, nonzero_lanes, registers, splat
from fastnet.backends import compilers
from fastnet.backends.compiled import CompiledBackend
from fastnet.backends.team import default_threads
from fastnet.benchmark.workloads import WORKLOADS

CHAINS, TURNS = 12, 7
BUILDS = [name for name in compilers.cython_instruction_sets() if name != "baseline"]


@numba.njit
def only_multiply_adds(count, factor):
    sums = registers()
    for i in range(CHAINS):
        sums[i] = splat(factor * i)
    for _ in range(count):
        for i in range(CHAINS):
            sums[i] = fma(sums[i], splat(factor), splat(factor))
    for i in range(1, CHAINS):
        sums[0] = sums[0] + sums[i]
    return nonzero_lanes(sums[0])


def network(build, sizes, activation, threads):
    net = fastnet.Network(sizes, activation, n_threads=threads)
    net._backend = net._predictor.backend = CompiledBackend("cython", *compilers.cython(build))
    return net


def medians(*calls):
    turns = [[timeit.timeit(call, number=1) for call in calls] for _ in range(TURNS)]
    return [statistics.median(times) for times in zip(*turns, strict=True)]


@pytest.mark.parametrize("density", [1, 0.2])
@pytest.mark.parametrize("width", [30, 100, 512])
@pytest.mark.parametrize("build", BUILDS)
def test_share_of_peak(build, width, density):
    """Zeros count as work here, so skipping them can pass the peak."""
    random, rows, count = np.random.default_rng(0), 4096, 10**6
    X = random.random((rows, 512), np.float32) * (random.random((rows, 512)) < density)
    net, y = network(build, [512, width, 2], "identity", 1), np.arange(rows) % 2
    peak, forward, step = medians(
        lambda: only_multiply_adds(count, 0.5),
        lambda: net.forward(X),
        lambda: net.fit(X, y, optimizer=fastnet.SGD(1e-3), epochs=4, batch_size=256),
    )
    rate, work = count * CHAINS * LANES / peak, rows * 512 * width
    print(
        f"{build}, 512-{width}, density {density}: forward {work / forward / rate:.0%}, "
        f"training {8 * work / step / rate:.0%} of {2 * rate / 1e9:.0f} GFLOP/s"
    )
    assert work * density / forward < rate


@pytest.mark.parametrize("name", WORKLOADS)
def test_builds_and_threads(name):
    workload, epochs = WORKLOADS[name], 1 if name == "wide" else 3
    X, y = workload.data()
    optimizer = fastnet.optimizers.OPTIMIZERS[workload.optimizer](workload.rate)
    options = {"optimizer": optimizer, "epochs": epochs, "batch_size": workload.batch_size}
    cases = [(build, threads) for build in BUILDS for threads in sorted({1, default_threads()})]
    nets = [network(build, workload.sizes, workload.activation, n) for build, n in cases]
    times = medians(*(lambda net=net: net.fit(X, y, **options) for net in nets))
    for (build, threads), seconds in zip(cases, times, strict=True):
        print(f"{name}, {build}, {threads} threads: {seconds / epochs * 1e3:.1f} ms an epoch")
    assert all(np.mean(net.predict(X) == y) > 0.8 for net in nets)
