"""The fonts, as Debian installs them, and which of them train, tune and test the reader."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import numpy as np
from fontTools.pens.basePen import BasePen
from fontTools.svgLib.path import parse_path
from fontTools.ttLib import TTFont

from fastnet.reading.lettering.encoding import ALPHABET
from fastnet.reading.lettering.ragged import Array

FOLDERS = ["fonts", "hershey-fonts", "librecad/fonts", "inkscape/extensions/svg_fonts"]
PLOTTER = Path(__file__).with_name("plotter.txt")

# Each training font has a weight. No design appears in two of the three sets.
TRAINING = {
    "plotter.txt": 9,
    "futural.jhf": 5,
    "romans.lff": 4,
    "iso.lff": 4,
    "standard.lff": 2,
    "iso3098.lff": 3,
    "EMSOsmotron.svg": 1,
    "EMSNixish.svg": 1,
    "EMSTech.svg": 1.5,
    "futuram.jhf": 1,
    "rowmand.jhf": 1,
    "timesr.jhf": 1.5,
    "rowmant.jhf": 0.5,
    "italicc.lff": 0.5,
    "LiberationSans-Regular.ttf": 4,
    "LiberationSans-Bold.ttf": 2,
    "LiberationSerif-Regular.ttf": 1.5,
    "LiberationSerif-Bold.ttf": 0.5,
    "LiberationSerif-Italic.ttf": 0.5,
    "LiberationMono-Regular.ttf": 1,
    "DejaVuSans.ttf": 1.5,
    "DejaVuSans-Bold.ttf": 1,
    "DejaVuSans-ExtraLight.ttf": 0.5,
    "DejaVuSansMono.ttf": 1,
    "DejaVuSerif.ttf": 0.5,
    "Carlito-Regular.ttf": 1.5,
    "Carlito-BoldItalic.ttf": 0.5,
    "OpenSans-Regular.ttf": 1,
    "OpenSans-CondBold.ttf": 0.5,
    "Roboto-Medium.ttf": 1,
    "Quicksand-Regular.ttf": 1,
    "osifont.ttf": 2,
    "routed-gothic.ttf": 1.5,
}
TUNING = ["kst32b.lff", "EMSReadability.svg", "Cantarell-Regular.otf", "Play-Regular.ttf"]
TESTING = [
    "lc_opengost-ar.lff",
    "lc_opengost-br.lff",
    "Lato-Regular.ttf",
    "PTS55F.ttf",
    "Caladea-Regular.ttf",
]
SPELLINGS = {"Ø": "Ø⌀∅", "µ": "µμ", "Ω": "\u03a9\u2126"}


class Glyph(NamedTuple):
    chains: list[Array]  # Complex points. The baseline is at 0, and capitals reach 1.
    advance: float


class Font(NamedTuple):
    glyphs: dict[str, list[Glyph]]  # Each character's forms.
    solid: bool  # Whether the chains are outlines, to be filled.


@cache
def load(name: str) -> Font:
    paths = (path for folder in FOLDERS for path in Path("/usr/share", folder).rglob(name))
    path = PLOTTER if name == PLOTTER.name else next(paths, None)
    if path is None:
        raise FileNotFoundError(f"the font {name} is not installed; see docs/drawings.md")
    read = {".txt": _plotter, ".jhf": _hershey, ".lff": _librecad, ".svg": _svg}.get(path.suffix)
    found: dict[str, list[Glyph]] = {}
    for character, glyph in (read or _outlines)(path):
        found.setdefault(character, []).append(glyph)
    levels = np.concatenate(found["H"][0].chains).imag
    base, height = 1j * levels.min(), np.ptp(levels)
    glyphs = {
        character: [
            Glyph([(chain - base) / height for chain in glyph.chains], glyph.advance / height)
            for spelling in SPELLINGS.get(character, character)
            for glyph in found.get(spelling, [])
            if glyph.chains or character == " "
        ]
        for character in ALPHABET + " "
    }
    return Font({character: forms for character, forms in glyphs.items() if forms}, read is None)


def _spaced(chains: list[Array], gap: float) -> Glyph:
    """Give a glyph of a font without metrics half of a gap on each side."""
    x = np.concatenate(chains).real
    return Glyph([chain - x.min() + gap / 2 for chain in chains], np.ptp(x) + gap)


def _plotter(path: Path) -> Iterator[tuple[str, Glyph]]:
    yield " ", Glyph([], 5)
    for line in path.read_text("utf-8").splitlines():
        for form in [] if line.startswith("//") else line[2:].split("|"):
            digits = [np.array(list(stroke), float) for stroke in form.split()]
            yield line[0], _spaced([stroke.view(complex) for stroke in digits], 2)


def _hershey(path: Path) -> Iterator[tuple[str, Glyph]]:
    for character, line in zip(
        map(chr, range(32, 127)), path.read_text().splitlines(), strict=False
    ):
        left, right = ord(line[8]), ord(line[9])
        strokes = [np.array([*map(ord, s)], float) for s in line[10:].split(" R") if s]
        yield character, Glyph([s.view(complex).conj() - left for s in strokes], right - left)


def _librecad(path: Path) -> Iterator[tuple[str, Glyph]]:
    entries = re.findall(r"^\[#?(\w{4})\].*\n((?:.+\n)*)", path.read_text("utf-8"), re.MULTILINE)
    bodies = {chr(int(code, 16)): body.split() for code, body in entries}

    def chains(character: str) -> Iterator[Array]:
        for line in bodies.get(character, []):
            if line.startswith("C"):
                yield from chains(chr(int(line[1:], 16)))
            elif ";" in line:
                yield _bulging([vertex.split(",") for vertex in line.strip(";").split(";")])

    height = np.ptp(np.concatenate([*chains("H")]).imag)
    yield " ", Glyph([], 0.6 * height)
    for character in {*ALPHABET, *"".join(SPELLINGS.values())}:
        if strokes := [*chains(character)]:
            yield character, _spaced(strokes, 0.28 * height)


def _bulging(vertices: list[list[str]]) -> Array:
    """Flatten a polyline in which a vertex may give the bulge of an arc that ends there."""
    points = [complex(float(vertex[0]), float(vertex[1])) for vertex in vertices]
    result = points[:1]
    for (start, end), vertex in zip(pairwise(points), vertices[1:], strict=True):
        if sweep := 4 * np.arctan(float(vertex[2][1:]) if len(vertex) > 2 else 0):
            turns = np.exp(1j * np.linspace(0, sweep, int(abs(sweep) * 2.5) + 3)) - 1
            result.extend(start + (end - start) * turns[1:-1] / turns[-1])
        result.append(end)
    return np.array(result)


class _Flattener(BasePen):
    def __init__(self, glyphs: object = None) -> None:
        super().__init__(glyphs)
        self.chains: list[list[complex]] = []

    def _moveTo(self, point: tuple[float, float]) -> None:
        self.chains.append([complex(*point)])

    def _lineTo(self, point: tuple[float, float]) -> None:
        self.chains[-1].append(complex(*point))

    def _curveToOne(self, *points: tuple[float, float]) -> None:
        a, (b, c, d) = self.chains[-1][-1], (complex(*point) for point in points)
        t = np.array([1, 2]) / 3
        inner = a * (1 - t) ** 3 + 3 * t * (1 - t) * (b * (1 - t) + c * t) + d * t**3
        self.chains[-1].extend([*inner, d])

    def _closePath(self) -> None:
        if self.chains[-1][-1] != self.chains[-1][0]:
            self.chains[-1].append(self.chains[-1][0])

    def glyph(self, advance: float) -> Glyph:
        return Glyph([np.array(chain) for chain in self.chains if len(chain) > 1], advance)


def _svg(path: Path) -> Iterator[tuple[str, Glyph]]:
    for element in ElementTree.parse(path).iterfind(".//{*}glyph"):
        parse_path(element.get("d", ""), pen := _Flattener())
        yield element.attrib["unicode"], pen.glyph(float(element.attrib["horiz-adv-x"]))


def _outlines(path: Path) -> Iterator[tuple[str, Glyph]]:
    with TTFont(path) as font:
        names, glyphs = font.getBestCmap(), font.getGlyphSet()
        for character in {*ALPHABET, " ", *"".join(SPELLINGS.values())}:
            if name := names.get(ord(character)):
                glyphs[name].draw(pen := _Flattener(glyphs))
                yield character, pen.glyph(glyphs[name].width)
