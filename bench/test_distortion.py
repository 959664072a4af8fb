"""What distorting the images adds to an epoch."""

import statistics

import pytest

import fastnet
from fastnet.benchmark.workloads import WORKLOADS

DISTORTION = fastnet.Distortion((28, 28), rotation=11, scale=0.13, shear=0.1, shift=1, elastic=0.7)


@pytest.mark.parametrize("backend", ["cython", "numba"])
def test_distortion_of_wide(backend):
    wide = WORKLOADS["wide"]
    X, y = wide.data()
    nets = {choice: fastnet.Network(wide.sizes, backend=backend) for choice in (None, DISTORTION)}
    seconds = {choice: [] for choice in nets}
    for _ in range(7):
        for choice, net in nets.items():
            history = net.fit(X, y, epochs=1, batch_size=wide.batch_size, distortion=choice)
            seconds[choice] += history.seconds
    plain, distorted = map(statistics.median, seconds.values())
    print(
        f"{backend}: {plain * 1e3:.0f} ms an epoch, and {distorted / plain - 1:.0%} more distorted"
    )
    assert distorted < 1.25 * plain
