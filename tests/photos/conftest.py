import os

import numpy as np
import pytest

from fastnet.io import load_mnist

from . import pages


@pytest.fixture(scope="session")
def shared_data():
    if not os.environ.get("FASTNET_DATA"):
        pytest.skip("needs MNIST and the photos in $FASTNET_DATA")


@pytest.fixture(scope="session")
def mnist(shared_data):
    return load_mnist()


@pytest.fixture(scope="session")
def page():
    """A small photo of pages.LINES."""
    rng = np.random.default_rng(0)
    return pages.photographed(pages.written(pages.LINES, rng, (560, 360)), rng)
