"""Generate drawings whose lettering is known, and score what is read from them."""

import random
from collections import Counter
from collections.abc import Iterable

import numpy as np

from fastnet.reading.lettering.ragged import Array
from scripts.lettering import fonts, text

CELL = 260


def pdf(
    pages: list[str], size: tuple[float, float] = (600, 400), extra: str = "", *objects: str
) -> bytes:
    """Return a PDF with these contents. `extra` goes in each page, and `objects` count from 3."""
    first = 3 + len(objects)
    kids = " ".join(f"{first + 2 * page} 0 R" for page in range(len(pages)))
    bodies = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    bodies += objects
    for content in pages:
        head = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 {size[0]} {size[1]}]"
        bodies += [f"<<{head}/Contents {len(bodies) + 2} 0 R{extra}>>", stream(content)]
    data, table = bytearray(b"%PDF-1.7\n"), "0000000000 65535 f \n"
    for number, body in enumerate(bodies, 1):
        table += f"{len(data):010} 00000 n \n"
        data += f"{number} 0 obj\n{body}\nendobj\n".encode("latin-1")
    trailer = f"trailer\n<</Size {len(bodies) + 1}/Root 1 0 R>>\nstartxref\n{len(data)}\n%%EOF\n"
    return bytes(data) + f"xref\n0 {len(bodies) + 1}\n{table}{trailer}".encode()


def stream(content: str, entries: str = "") -> str:
    return f"<<{entries}/Length {len(content)}>>\nstream\n{content}\nendstream"


def path(chains: Iterable[Array], paint: str = "S") -> str:
    moves = (
        f"{point.real:.3f} {point.imag:.3f} {'l' if index else 'm'}"
        for chain in chains
        for index, point in enumerate(chain.tolist())
    )
    return f"{' '.join(moves)} {paint}\n"


def lettered(string: str, font_name: str, origin: complex, unit: complex) -> str:
    """Draw a string. `unit` points along the baseline, and is as long as a capital is high."""
    font = fonts.load(font_name)
    return "".join(
        path((origin + chain * unit for chain in glyph.chains), "f" if font.solid else "S")
        for glyph in text.typeset(string, font)
        if glyph.chains
    )


def _clutter(rng: random.Random, length: float) -> list[Array]:
    """Return what lies around a string in a drawing, in units of its height."""
    circle = np.exp(2j * np.pi * np.linspace(0, 1, 25))
    arrow = np.array([0, 1 + 0.2j, 1 - 0.2j, 0])
    x, end = rng.uniform(0, length), length + 0.6
    frame = np.array([-0.6 - 0.6j, end - 0.6j, end + 1.6j, -0.6 + 1.6j, -0.6 - 0.6j])
    return rng.choice(
        [
            [frame],
            [np.array([-2, length + 3]) + 1j * rng.choice([0, -0.2, -0.4])],
            [np.array([x - 1 - 3j, x + 1 + 4j])],
            [np.array([-2, length + 2]) - 0.7j, arrow - 2 - 0.7j, length + 2 - 0.7j - arrow],
            [circle * rng.uniform(0.3, 1.2) + x + 3j, np.array([x - 2 + 3j, x + 2 + 3j])],
            [np.array([step - 2j, step + 1 - 1j]) for step in np.arange(0, 5, 0.5)],
            [np.array([step, step + 0.7]) + 1.7j for step in np.arange(0.0, 9)],
            [np.array([-0.5 + 0.5j, -4 + 0.5j]), circle * 0.25 - 4.25 + 0.5j],
        ]
    )


def sheet(font_name: str, side: int, seed: int = 0, plain: bool = False) -> tuple[bytes, list[str]]:
    """Return a page of `side` by `side` random strings, and the strings.

    Unless it is plain, they come at any angle, among lines that are drawn with the same pen.
    """
    rng, font = random.Random(seed), fonts.load(font_name)
    content, strings = ["0.3 w 1 J\n"], []
    for cell in range(side * side):
        strings.append(string := text.phrase(rng, font))
        length = sum(glyph.advance for glyph in text.typeset(string, font))
        turn = 0 if plain else rng.choice([0, 0, 0, 1, rng.uniform(-1, 1)])
        unit = min(rng.choice([4, 5, 7]), 0.8 * CELL / length) * 1j**turn
        origin = (complex(*divmod(cell, side)) + 0.5 + 0.5j) * CELL - unit * length / 2
        content.append(lettered(string, font_name, origin, unit))
        if not plain:
            content.append(path(origin + chain * unit for chain in _clutter(rng, length)))
    return pdf(["".join(content)], (side * CELL, side * CELL)), strings


def word_scores(read: Iterable[str], truth: Iterable[str]) -> tuple[float, float]:
    """Return the share of true words that were read exactly, and of words read that are true."""
    found, wanted = (Counter(" ".join(strings).split()) for strings in (read, truth))
    right = (found & wanted).total()
    return right / wanted.total(), right / max(found.total(), 1)
