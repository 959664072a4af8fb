import pytest

import fastnet
from fastnet.io import load_digits
from fastnet.report import Study


@pytest.fixture(scope="session")
def digits():
    return load_digits()


@pytest.fixture(scope="session")
def recorded(digits):
    """A study of a fit of 360 steps, whose classes have awkward names."""
    names = ["</script><b>", "$x^$", "_under", "猫", "a\n\x1b\udc80", "&amp;", *"wxyz"]
    network = fastnet.Network([64, 12, 9, 10], input_scale=digits.input_scale)
    study = Study(network, digits.X_test, digits.y_test, shape=(8, 8), names=names)
    network.fit(
        *digits[:2], optimizer=fastnet.Adam(0.01), epochs=8, batch_size=32, callbacks=study.recorder
    )
    return study
