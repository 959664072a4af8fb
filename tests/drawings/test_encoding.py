from pathlib import Path

import numpy as np
import pytest

from fastnet.reading.lettering import encode_glyph, encoding, networks
from scripts.lettering import fonts


def kessler(chains):
    points = np.concatenate(chains)
    numbers = np.repeat(np.arange(len(chains)), [len(chain) for chain in chains])
    return np.array([points.real, points.imag, numbers])


def chains_of(character):
    return fonts.load("plotter.txt").glyphs[character][0].chains


@pytest.mark.parametrize("character", "ABEKR48&i%")
def test_order_direction_place_and_size_do_not_matter(character):
    rng, chains = np.random.default_rng(0), chains_of(character)
    redrawn = [chains[i][:: rng.choice([1, -1])] for i in rng.permutation(len(chains))]
    redrawn = [chain[::-1] * 37 + (5 - 900j) for chain in redrawn]
    assert encode_glyph(kessler(redrawn)) == pytest.approx(encode_glyph(kessler(chains)), abs=5e-3)


def test_chain_numbers_say_what_is_joined():
    x, y = [0, 0, 1, 1], [0, 1, 1, 0]
    arch, posts = encode_glyph([x, y, [0, 0, 0, 0]]), encode_glyph([x, y, [7, 7, 2, 2]])
    ink = [(vector.reshape(6, 64) ** 2).sum(1) for vector in (arch, posts)]
    assert ink[0] == pytest.approx([7, 0, 0, 14, 0, 0], abs=1e-3)
    assert ink[1] == pytest.approx([0, 0, 0, 14, 0, 0], abs=1e-3)


def test_a_lone_point_is_a_dot():
    assert encode_glyph([[3], [4], [0]]).sum() > 0


@pytest.mark.parametrize("glyph", [[], [[1, 2], [3, 4]], np.zeros((3, 0)), [[0], [np.nan], [0]]])
def test_bad_glyphs_are_refused(glyph):
    with pytest.raises(ValueError, match="a glyph"):
        encode_glyph(glyph)


def test_the_shipped_networks_are_small():
    files = Path(networks.__file__).parent.glob("*.safetensors")
    assert 0 < sum(file.stat().st_size for file in files) < 2e6


def test_the_shipped_network_reads_the_public_encoding():
    shape = encode_glyph(kessler(chains_of("R")))[None]
    chances, _ = networks.classify(shape, *np.array([[0.67], [0], [1]]))
    assert encoding.ALPHABET[chances.argmax()] == "R"
