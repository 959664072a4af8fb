"""Show what was read: on a picture of the page, or as an invisible layer in a copy of it."""

import cmath
import math
from ctypes import c_ubyte, c_ushort
from functools import reduce

import pypdfium2 as pdfium
from PIL import Image, ImageChops, ImageDraw
from pypdfium2 import raw

from fastnet.reading.lettering.paths import View
from fastnet.reading.lettering.real_text import CAPITAL
from fastnet.reading.lettering.strings import Found, Span

SURE, UNSURE, REAL = (0, 90, 200), (220, 70, 0), (0, 130, 60)
PIXELS, MOST_PIXELS = 12_000_000, 60_000_000  # For a page, and for all the pages together.


def _write(page: pdfium.PdfPage, view: View, span: Span, colour: tuple[int, ...] | None) -> None:
    """Write in Helvetica: in a colour, or else invisibly and stretched over the span's box."""
    text = raw.FPDFPageObj_NewTextObj(page.pdf, b"Helvetica", 1)
    # Helvetica has no omega, and pdftotext breaks up a slanting word; ActualText mends both.
    letters = span.text.replace("Ω", "O").encode("cp1252", "replace").decode("cp1252")
    raw.FPDFText_SetText(text, (c_ushort * (len(letters) + 1))(*map(ord, letters)))
    item = pdfium.PdfObject(text, pdf=page.pdf)
    page.insert_obj(item)
    left, _, right, _ = item.get_bounds()
    unit, origin = span.unit / view.turn, view.stored(span.origin)
    along, up = unit / CAPITAL, unit * 1j / CAPITAL
    if not colour:
        along = unit * max(span.box[2] - span.box[0], 0.1) / max(right - left, 0.05)
        origin += unit * span.box[0] - along * left
    parts = (part for point in (along, up, origin) for part in (point.real, point.imag))
    item.set_matrix(pdfium.PdfMatrix(*parts))
    if colour:
        raw.FPDFPageObj_SetFillColor(text, *colour, 255)
    else:
        raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
        if letters != span.text or abs(math.sin(2 * cmath.phase(unit))) > 1e-3:
            actual = span.text.encode("utf-16-be")
            blob = (c_ubyte * (len(actual) + 2))(0xFE, 0xFF, *actual)
            mark = raw.FPDFPageObj_AddMark(text, b"Span")
            raw.FPDFPageObjMark_SetBlobParam(page.pdf, text, mark, b"ActualText", blob, len(blob))


def add_text_layer(page: pdfium.PdfPage, strings: list[Found]) -> None:
    view = View.of(page)
    words = [word for found in strings if found.source == "line_art" for word in found.words]
    for word in words:
        _write(page, view, word, None)
    if words:
        page.gen_content()


def annotated(page: pdfium.PdfPage, strings: list[Found], pages: int) -> Image.Image:
    """Return the page, faded, with a box around each string and its reading above it."""
    view = View.of(page)
    pixels = min(PIXELS, MOST_PIXELS / pages)
    scale = min(math.sqrt(pixels / view.size.real / view.size.imag), 8000 / abs(view.size))
    # The darkest channel, so that yellow lettering does not vanish.
    channels = page.render(scale, draw_annots=False).to_pil().split()
    picture = reduce(ImageChops.darker, channels)
    picture = picture.point(lambda grey: 135 + grey * 120 // 255).convert("RGB")
    pen = ImageDraw.Draw(picture)
    with pdfium.PdfDocument.new() as document:
        overlay = document.new_page(view.size.real, view.size.imag)
        plain = View.of(overlay)
        for found in strings:
            colour = REAL if found.source == "text" else SURE if found.confidence > 0.9 else UNSURE
            whole = found.whole
            left, bottom, right, top = whole.box
            frame = whole._replace(box=(left - 0.15, bottom - 0.15, right + 0.15, top + 0.15))
            corners = [(p.real * scale, (view.size.imag - p.imag) * scale) for p in frame.corners]
            pen.line([*corners, corners[0]], colour, 1 + int(abs(whole.unit) * scale / 40))
            if found.source == "line_art":
                above = whole.origin + whole.unit * complex(left, top + 0.2)
                _write(overlay, plain, Span(whole.text, above, whole.unit / 2, whole.box), colour)
        readings = overlay.render(scale, fill_color=(255, 255, 255, 0)).to_pil()
        picture.paste(readings, mask=readings)
    return picture


def stacked(pictures: list[Image.Image]) -> Image.Image:
    gap = 16
    size = max(p.width for p in pictures), sum(p.height + gap for p in pictures) - gap
    sheet, top = Image.new("RGB", size, "grey"), 0
    for picture in pictures:
        sheet.paste(picture, (0, top))
        top += picture.height + gap
    return sheet
