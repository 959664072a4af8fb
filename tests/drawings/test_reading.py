import cmath
import math
import random
from itertools import pairwise

import numpy as np
import pytest

from fastnet.reading import read_drawing
from scripts.lettering import drawings, evaluate, fonts, text

from .pages import HELVETICA, SIZE, strokes, typed

NOTE = "BEND 45° Ø12.5 ±0.2"


@pytest.mark.parametrize(
    "line",
    [
        NOTE,
        "THE QUICK BROWN FOX JUMPS OVER A LAZY DOG",
        "Pack my box with five dozen liquor jugs",
        "0123456789 (A/B) x=3, y: 50% #7",
        "ROOM 100 Cocoa Illegal 1011",
        "bus_data[7]",
    ],
)
def test_a_line_is_read(read, line):
    assert read(strokes(line, 20 + 200j)) == [line]


@pytest.mark.parametrize("degrees", [0, 2, 30, 90, 137, 180, 270, 333])
def test_any_angle(save, degrees):
    [string] = read_drawing(save(strokes(NOTE, 300 + 200j, cmath.rect(8, math.radians(degrees)))))
    assert string.text == NOTE
    assert string.angle == pytest.approx(degrees, abs=0.3)


@pytest.mark.parametrize("height", [0.3, 25])
def test_any_size(read, height):
    assert read(strokes(NOTE, 10 + 200j, height)) == [NOTE]


def test_other_lettering_vouches_for_a_plain_character(read):
    assert read(strokes("7")) == []
    assert read(strokes("7") + strokes("SHEET 25", 50 + 50j)) == ["7", "SHEET 25"]


def test_a_lone_digit_along_a_slanting_dimension(read):
    turn = cmath.rect(10, 0.7)
    rule = drawings.path([300 + 200j + np.array([-5 - 0.4j, 6 - 0.4j]) * turn])
    assert read(strokes("5", 300 + 200j, turn) + rule + strokes("BRACKET", 50 + 50j)) == [
        "5",
        "BRACKET",
    ]


def test_the_box_is_measured_from_the_top_left(save):
    [string] = read_drawing(save(strokes("HEAD", 100 + 300j, 12)))
    assert string.box == pytest.approx((102, 88, 146, 100), abs=0.1)
    assert (string.page, string.angle, string.source) == (1, 0, "line_art")
    assert 0.9 < string.confidence <= 1


@pytest.mark.parametrize(
    ("rotation", "box"),
    [(90, (280, 92, 292, 136)), (180, (454, 280, 498, 292)), (270, (88, 454, 100, 498))],
)
def test_page_rotation_and_cropping(save, rotation, box):
    extra = f"/Rotate {rotation}/CropBox[10 20 600 400]"
    page = strokes("HEAD", 100 + 300j, 12) + strokes("CROPPED", 100 + 2j)
    [string] = read_drawing(save(page, SIZE, extra))
    assert (string.text, string.angle) == ("HEAD", 360 - rotation)
    assert string.box == pytest.approx(box, abs=0.1)


def test_nested_forms_and_transforms(save):
    form = "/Subtype/Form/BBox[0 0 600 400]"
    inner = drawings.stream(strokes("HEAD", 0, 6), form + "/Matrix[2 0 0 2 0 0]")
    outer = drawings.stream(
        "1 0 0 1 30 0 cm /A Do", form + "/Matrix[1 0 0 1 70 0]/Resources<</XObject<</A 3 0 R>>>>"
    )
    path = save("0 1 -1 0 300 0 cm /B Do", SIZE, "/Resources<</XObject<</B 4 0 R>>>>", inner, outer)
    [string] = read_drawing(path)
    assert (string.text, string.angle) == ("HEAD", 90)
    assert string.box == pytest.approx((288, 254, 300, 298), abs=0.1)


def test_pages_come_in_order_and_strings_from_the_top_down(save):
    pages = [strokes("LOWER", 50 + 50j) + strokes("UPPER", 90 + 300j), "", strokes("LAST")]
    strings = read_drawing(save(drawings.pdf(pages)))
    assert [(s.page, s.text) for s in strings] == [(1, "UPPER"), (1, "LOWER"), (3, "LAST")]


def test_loose_shuffled_and_repeated_segments(read):
    rng, glyphs = random.Random(0), text.typeset(NOTE, fonts.load("plotter.txt"))
    segments = [np.array(ends) for g in glyphs for chain in g.chains for ends in pairwise(chain)]
    paths = [drawings.path([50 + 50j + 9 * s[:: rng.choice([1, -1])]]) for s in segments * 2]
    rng.shuffle(paths)
    assert read("".join(paths)) == [NOTE]


def test_curves(read):
    ring = "131 200 m 137 200 137 210 131 210 c 125 210 125 200 131 200 c S\n"
    assert read(strokes("MP", 105 + 200j) + ring + strokes("RT", 137 + 200j)) == ["MPORT"]


@pytest.mark.parametrize(
    "lines",
    [
        "50 200 m 400 200 l S",
        "50 205 m 400 205 l S",
        "120 100 m 150 300 l S",
        "98 197 135 16 re S",
        "".join(f"{x} 170 m {x + 70} 240 l S " for x in range(20, 250, 6)),
    ],
    ids=["underlined", "struck", "crossed", "framed", "hatched"],
)
def test_lines_in_the_same_pen_do_not_hide_lettering(read, lines):
    assert read(strokes("SECTION B-25") + lines) == ["SECTION B-25"]


def test_close_rows_are_not_read_as_columns(read):
    rows = [f"{name}{number}" for number, name in enumerate(["GND", "ANS", "ENA", "INH"] * 2, 2)]
    assert read("".join(strokes(row, 100 + 300j - 14j * i) for i, row in enumerate(rows))) == rows


def test_plain_geometry_is_not_lettering(read):
    ring = np.exp(2j * np.pi * np.linspace(0, 1, 25))
    holes = drawings.path(5 * ring + x + 100j for x in range(100, 300, 14))
    ticks = "".join(f"{x} 200 m {x} 210 l S {x} 300 8 10 re S " for x in range(100, 300, 12))
    assert read(holes + ticks) == []


def slabs(chains):
    """Cut a filled shape into horizontal trapezoids, as plot drivers do."""
    edges = [(a, b) for chain in chains for a, b in pairwise(chain) if a.imag != b.imag]
    for low, high in pairwise(sorted({point.imag for chain in chains for point in chain})):
        sides = [
            [a + (b - a) * (y - a.imag) / (b.imag - a.imag) for y in (low, high)]
            for a, b in edges
            if min(a.imag, b.imag) <= low and high <= max(a.imag, b.imag)
        ]
        sides.sort(key=lambda side: sum(side).real)
        for left, right in zip(sides[::2], sides[1::2], strict=True):
            yield np.array([*left, *right[::-1]])


@pytest.mark.parametrize("cut", ["whole", "trapezoids", "triangles"])
def test_filled_outlines(read, installed, cut):
    line, page = "Gearbox 86 BRACKET", ""
    for glyph in text.typeset(line, installed("DejaVuSans.ttf")):
        chains = [50 + 50j + 12 * chain for chain in glyph.chains]
        shapes = {
            "whole": [chains],
            "trapezoids": [[slab] for slab in slabs(chains)],
            "triangles": [[s[half]] for s in slabs(chains) for half in ([0, 1, 2], [0, 2, 3])],
        }
        page += "".join(drawings.path(shape, "f") for shape in shapes[cut])
    assert read(page) == [line]


def test_visible_text_is_passed_through_and_marked(save):
    strings = read_drawing(save(strokes("DRAWN") + typed("Typed here"), SIZE, HELVETICA))
    assert [(s.text, s.source) for s in strings] == [("DRAWN", "line_art"), ("Typed here", "text")]
    assert strings[1].box == pytest.approx((100, 291.4, 160, 302.2), abs=1)


def test_what_cannot_be_seen_is_never_read(read):
    note = "<</Subtype/Square/Rect[0 0 600 400]/Contents(NOTED)/AP<</N 3 0 R>>>>"
    extra = HELVETICA[:-2] + f"/ExtGState<</Clear<</ca 0/CA 0>>>> >>/Annots[{note}]"
    stamp = drawings.stream(strokes("STAMPED", 50 + 350j), "/Subtype/Form/BBox[0 0 600 400]")
    page = strokes("DRAWN") + typed("HIDDEN", 3) + "/Clear gs " + typed("CLEAR", 0, 50)
    assert read(page + strokes("GHOST", 50 + 300j), SIZE, extra, stamp) == ["DRAWN"]


def test_hidden_layers_and_clipped_or_covered_ink_are_not_read(read):
    page = strokes("DRAWN") + "/OC /Off BDC " + strokes("HIDDEN", 50 + 300j) + "EMC "
    page += "q 0 0 9 9 re W n " + strokes("CLIPPED", 300 + 300j) + "Q "
    page += strokes("COVERED", 300 + 100j) + "1 g 290 90 200 30 re f"
    data = drawings.pdf(
        [page], SIZE, "/Resources<</Properties<</Off 3 0 R>>>>", "<</Type/OCG/Name(a)>>"
    )
    layers = b"/Catalog/OCProperties<</OCGs[3 0 R]/D<</OFF[3 0 R]>>>>"
    assert read(data.replace(b"/Catalog", layers)) == ["DRAWN"]


def test_fonts_held_out_from_training(save, installed):
    counts = []
    for seed, font in enumerate(fonts.TESTING):
        installed(font)
        data, truth = drawings.sheet(font, 7, seed, plain=True)
        counts.append(evaluate.characters_right(read_drawing(save(data)), truth, 7))
    right, total = np.sum(counts, 0)
    assert right >= 0.97 * total
