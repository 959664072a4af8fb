"""A page's real text, if it is visible. An invisible layer, as OCR leaves, is never read."""

from collections.abc import Iterator
from contextlib import closing
from ctypes import c_double, c_uint

import pypdfium2 as pdfium
from pypdfium2 import raw

from fastnet.reading.lettering.paths import View
from fastnet.reading.lettering.strings import Found, Span

CAPITAL = 0.72  # A usual height, as a share of the font's size.
FILLING = {
    raw.FPDF_TEXTRENDERMODE_FILL,
    raw.FPDF_TEXTRENDERMODE_FILL_CLIP,
    raw.FPDF_TEXTRENDERMODE_FILL_STROKE,
    raw.FPDF_TEXTRENDERMODE_FILL_STROKE_CLIP,
}
UNSTROKED = {raw.FPDF_TEXTRENDERMODE_FILL, raw.FPDF_TEXTRENDERMODE_FILL_CLIP}
UNPAINTED = {raw.FPDF_TEXTRENDERMODE_INVISIBLE, raw.FPDF_TEXTRENDERMODE_CLIP}


def is_visible(text: raw.FPDF_PAGEOBJECT) -> bool:
    mode = raw.FPDFTextObj_GetTextRenderMode(text)
    unused, fill, stroke = c_uint(), c_uint(), c_uint()
    if mode in FILLING:
        raw.FPDFPageObj_GetFillColor(text, unused, unused, unused, fill)
    if mode not in UNSTROKED | UNPAINTED:
        raw.FPDFPageObj_GetStrokeColor(text, unused, unused, unused, stroke)
    return bool(fill or stroke)


def visible_text(page: pdfium.PdfPage, view: View) -> list[Found]:
    lines: list[list[Span]] = []
    for character, spaced in _characters(page, view):
        if lines:
            last = lines[-1][-1]
            place = (character.origin - last.origin) / last.unit
            scale = character.unit / last.unit
            gap, right = place.real - last.box[2], place.real + character.box[2] * abs(scale)
            if abs(place.imag) < 0.3 and -1 < gap < 1.6 and abs(scale - 1) < 0.3:
                if spaced:
                    box = place.real, last.box[1], right, last.box[3]
                    lines[-1].append(last._replace(text=character.text, box=box))
                else:
                    box = *last.box[:2], right, last.box[3]
                    lines[-1][-1] = last._replace(text=last.text + character.text, box=box)
                continue
        lines.append([character])
    return [Found([*map(_paired, words)], source="text") for words in lines]


def _paired(word: Span) -> Span:
    """Join the halves of characters beyond U+FFFF, which PDFium may give one at a time."""
    text = word.text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return word._replace(text=text)


def _characters(page: pdfium.PdfPage, view: View) -> Iterator[tuple[Span, bool]]:
    """Yield each visible character, and whether a space comes before it."""
    x, y, matrix, spaced = c_double(), c_double(), raw.FS_MATRIX(), False
    with closing(page.get_textpage()) as text:
        for index in range(text.count_chars()):
            character = chr(min(raw.FPDFText_GetUnicode(text, index), 0x10FFFF))
            if character.isspace():
                spaced |= character not in "\r\n"
                continue
            if character == "\0" or not is_visible(raw.FPDFText_GetTextObject(text, index)):
                continue
            raw.FPDFText_GetCharOrigin(text, index, x, y)
            raw.FPDFText_GetMatrix(text, index, matrix)
            origin, along = view.shown(complex(x.value, y.value)), complex(matrix.a, matrix.b)
            height = (
                CAPITAL * raw.FPDFText_GetFontSize(text, index) * abs(complex(matrix.c, matrix.d))
            )
            if along and height and view.holds(origin):
                unit = along / abs(along) * view.turn * height
                left, bottom, right, top = text.get_charbox(index, loose=True)
                middle = view.shown(complex(left + right, bottom + top) / 2)
                width = 2 * ((middle - origin) / unit).real
                if raw.FPDFText_IsHyphen(text, index):  # PDFium marks one that ends a line.
                    character = "-"
                yield Span(character, origin, unit, (0, -0.25, width, 1)), spaced
                spaced = False
