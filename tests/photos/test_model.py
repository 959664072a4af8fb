"""The shipped model, other models, and teaching."""

import numpy as np
import pytest

import fastnet
from fastnet.reading import read_digits, teach_digits
from fastnet.reading.digits import model, pen

from . import pages

# A 3 that faces the other way, and a 4 like a bolt of lightning.
STYLE = {3: "81 50 11 23 64 64 25 07 39 79 98", 4: "60 15 15 85 85 49"}


def in_style(lines, seed):
    def hand(digit, rng, height, width):
        form = STYLE.get(digit, pen.FORMS[digit][0])
        return pen.draw(pen.strokes(form, rng, care=1.5), height, width)

    rng = np.random.default_rng(seed)
    return pages.photographed(pages.written(lines, rng, hand=hand), rng)


def accuracy(network, mnist):
    return np.mean(network.predict(mnist.X_test) == mnist.y_test)


@pytest.fixture(scope="module")
def taught():
    return teach_digits(in_style(["0123456789"] * 3, seed=0), "0123456789 / " * 3)


def test_the_shipped_model_is_small_and_scores_99_percent(mnist):
    assert model.SHIPPED.stat().st_size < 2_000_000
    assert accuracy(fastnet.load(model.SHIPPED), mnist) >= 0.99


def test_teaching_fixes_fresh_samples(taught, tmp_path):
    lines = ["3434343434"] * 3
    fresh = in_style(lines, seed=1)
    taught.save(tmp_path / "me.safetensors")
    assert pages.score(read_digits(fresh).lines, lines) < 0.7
    assert pages.score(read_digits(fresh, tmp_path / "me.safetensors").lines, lines) > 0.95


def test_teaching_forgets_little(mnist, taught):
    assert accuracy(taught, mnist) > accuracy(fastnet.load(model.SHIPPED), mnist) - 0.003


@pytest.mark.parametrize("digits", ["", "12x", "/", 123])
def test_only_digits_can_be_taught(page, digits):
    with pytest.raises(ValueError, match="must be text such as"):
        teach_digits(page, digits)


@pytest.mark.parametrize("scale", [1, 1 / 255])
def test_a_model_of_ten_classes_names_the_digits(page, scale):
    glyphs = np.array([digit.glyph.ravel() for digit in read_digits(page).digits])
    network = fastnet.Network([784, 10], input_scale=scale)
    network.fit(glyphs / (255 * scale), np.arange(10)[::-1], epochs=100)
    assert read_digits(page, network).lines == ["98765", "43210"]


@pytest.mark.parametrize("sizes", [[64, 10], [784, 26]])
def test_other_models_are_refused(page, sizes):
    with pytest.raises(ValueError, match="cannot read digits"):
        read_digits(page, fastnet.Network(sizes))
