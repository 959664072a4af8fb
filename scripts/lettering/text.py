"""Random strings with the look of notes, labels and dimensions, and their layout in a font."""

import random
import string

import numpy as np

from scripts.lettering.fonts import Font, Glyph

LETTERS = string.ascii_lowercase + 3 * "etaoinsr" + "hldcum"
FORMS = {  # A is a run of capitals, a of small letters, 9 of digits; C and c are one letter.
    "A": 12,
    "a": 5,
    "Ca": 5,
    "9": 4,
    "9.9": 3,
    "C9": 3,
    "A9": 1,
    "9cc": 1,
    "9.9cC": 0.5,
    "9,9": 0.5,
    "A_A": 0.7,
    "a_a9": 0.5,
    "A-9": 0.7,
    "9-9-9": 0.6,
    "a.a/a": 0.5,
    "9/9": 0.3,
    "C.C.": 0.3,
    "9.": 0.3,
    "A:": 0.7,
    "Ca:": 0.5,
    "A.": 0.7,
    "a,": 0.5,
    "(A)": 0.5,
    "(9)": 0.3,
    "a[9]": 0.3,
    "Ø9": 0.6,
    "9°": 0.4,
    "±9.9": 0.4,
    "9%": 0.2,
    "+9C": 0.3,
    "A=9": 0.3,
    "9'-9\"": 0.3,
    "#9": 0.2,
    "C": 0.7,
    "-": 0.5,
    "&": 0.1,
    "=": 0.2,
    "/": 0.1,
}


def word(rng: random.Random) -> str:
    def expand(code: str) -> str:
        if code == "9":
            return "".join(rng.choices(string.digits + "0011", k=rng.choice([1, 1, 2, 2, 3, 4])))
        if code not in "AaCc":
            return code
        letters = "".join(rng.choices(LETTERS, k=rng.randint(2, 7) if code in "Aa" else 1))
        return letters.upper() if code.isupper() else letters

    return "".join(map(expand, rng.choices([*FORMS], [*FORMS.values()])[0]))


def phrase(rng: random.Random, font: Font) -> str:
    """Return up to six words that the font can set."""
    while True:
        text = " ".join(word(rng) for _ in range(rng.choice([1, 1, 1, 2, 2, 3, 4, 6])))
        if font.glyphs.keys() >= set(text) and any(map(str.isalnum, text)):
            return text


def typeset(text: str, font: Font) -> list[Glyph]:
    """Return the glyphs of a string, each moved to its place."""
    glyphs = [font.glyphs[character][0] for character in text]
    origins = np.cumsum([0, *(glyph.advance for glyph in glyphs)])
    return [
        glyph._replace(chains=[chain + x for chain in glyph.chains])
        for glyph, x in zip(glyphs, origins, strict=False)
    ]
