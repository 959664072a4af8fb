"""A PDF page's visible paths, as straight segments on the page as it is displayed."""

import math
from array import array
from collections.abc import Iterator
from ctypes import byref, c_float, c_int, c_uint
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from fastnet.reading.lettering.ragged import Array, spans

CURVE_STEPS = np.linspace(0, 1, 5)[1:, None]


class LineArt(NamedTuple):
    """Segments as pairs of complex points, from the page's bottom left corner."""

    segments: Array
    subpaths: Array  # Which polygon or polyline each segment came from.
    pens: Array  # Each segment's row in `styles`.
    styles: Array  # A colour, and a line width or, for a fill, -1.


class View(NamedTuple):
    """Takes a page's own coordinates to those of the page as displayed, and back."""

    turn: complex
    shift: complex
    size: complex

    @classmethod
    def of(cls, page: pdfium.PdfPage) -> "View":
        left, bottom, right, top = page.get_bbox()
        turn = (-1j) ** (page.get_rotation() // 90)
        corners = np.array([complex(left, bottom), complex(right, top)]) * turn
        shift = -complex(corners.real.min(), corners.imag.min())
        return cls(turn, shift, complex(np.ptp(corners.real), np.ptp(corners.imag)))

    def shown(self, points: Any) -> Any:
        return points * self.turn + self.shift

    def stored(self, points: Any) -> Any:
        return (points - self.shift) / self.turn

    def holds(self, points: Any) -> Any:
        offset = points - self.size / 2
        return (abs(offset.real) <= self.size.real / 2) & (abs(offset.imag) <= self.size.imag / 2)


class Contents:
    """What a page draws, forms included. Annotations are not part of it."""

    def __init__(self, page: pdfium.PdfPage, most_segments: float = math.inf) -> None:
        self.view = View.of(page)
        self.kinds: set[int] = set()
        self._forms = [pdfium.PdfMatrix()]
        self._paths, self.size = [], 0
        for path in self._walk(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, 0):
            self._paths.append(path)
            self.size += path[1] - 1
            if self.size > most_segments:
                break

    def _walk(self, parent: Any, count: Any, get: Any, form: int) -> Iterator[tuple[Any, int, int]]:
        for index in range(count(parent)):
            child = get(parent, index)
            self.kinds.add(kind := raw.FPDFPageObj_GetType(child))
            if kind == raw.FPDF_PAGEOBJ_PATH:
                yield child, raw.FPDFPath_CountSegments(child), form
            elif kind == raw.FPDF_PAGEOBJ_FORM:
                raw.FPDFPageObj_GetMatrix(child, matrix := raw.FS_MATRIX())
                self._forms.append(pdfium.PdfMatrix.from_raw(matrix).multiply(self._forms[form]))
                inner = len(self._forms) - 1
                yield from self._walk(
                    child, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, inner
                )

    def line_art(self) -> LineArt:
        points, verbs, details, matrices = self._read()
        forms, counts, colours, widths = details.T
        matrices = matrices.astype(float)
        outer = np.array([form.get() for form in self._forms])[forms.astype(int)]
        paths = np.repeat(np.arange(len(counts)), counts.astype(int))
        for a, b, c, d, e, f in (matrices.T, outer.T):
            across, up, shift = a + 1j * b, c + 1j * d, e + 1j * f
            points = points.real * across[paths] + points.imag * up[paths] + shift[paths]
            widths = np.where(widths < 0, -1, widths * np.sqrt(abs(a * d - b * c)))
        # Widths within about 4% are one pen, as transforms round them differently.
        steps = np.where(widths < 0, 0, np.log(np.maximum(widths, 1e-6)) * 25 + 400).round()
        _, first, pens = np.unique(colours + 1j * steps, return_index=True, return_inverse=True)

        points, sources = _flatten(self.view.shown(points), verbs)
        segments, subpaths, sources = _connect(points, sources, verbs, widths[paths] < 0)
        seen = self.view.holds(segments).any(1) & np.isfinite(segments).all(1)
        styles = np.column_stack([colours, widths])[first]
        return LineArt(segments[seen], subpaths[seen], pens[paths[sources[seen]]], styles)

    def _read(self) -> tuple[Array, Array, Array, Array]:
        """Copy the paths out of PDFium, which gives them up one number at a time."""
        points, verbs, details, matrices = array("d"), bytearray(), array("d"), bytearray()
        x, y, width, filled, stroked = c_float(), c_float(), c_float(), c_int(), c_int()
        red, green, blue, alpha, matrix = c_uint(), c_uint(), c_uint(), c_uint(), raw.FS_MATRIX()
        # ctypes would make each reference again on every call.
        to_x, to_y, to_width, to_matrix = map(byref, (x, y, width, matrix))
        to_mode, to_colour = (
            (byref(filled), byref(stroked)),
            [*map(byref, (red, green, blue, alpha))],
        )
        get_segment, get_point = raw.FPDFPath_GetPathSegment, raw.FPDFPathSegment_GetPoint
        get_verb = raw.FPDFPathSegment_GetType
        for path, count, form in self._paths:
            raw.FPDFPath_GetDrawMode(path, *to_mode)
            alpha.value, width.value = 0, -1
            if filled and (count > 2 or not stroked):
                raw.FPDFPageObj_GetFillColor(path, *to_colour)
            if stroked and not alpha:
                raw.FPDFPageObj_GetStrokeColor(path, *to_colour)
                raw.FPDFPageObj_GetStrokeWidth(path, to_width)
            if not alpha or not math.isfinite(width.value):
                continue
            raw.FPDFPageObj_GetMatrix(path, to_matrix)
            matrices += matrix
            colour = red.value << 16 | green.value << 8 | blue.value
            details.fromlist([form, count, colour, width.value])
            for index in range(count):
                segment = get_segment(path, index)
                get_point(segment, to_x, to_y)
                points.append(x.value)
                points.append(y.value)
                verbs.append(get_verb(segment) if index else raw.FPDF_SEGMENT_MOVETO)
        return (
            np.frombuffer(points, complex),
            np.frombuffer(verbs, np.uint8),
            np.frombuffer(details).reshape(-1, 4),
            np.frombuffer(matrices, np.float32).reshape(-1, 6),
        )


def _flatten(points: Array, verbs: Array) -> tuple[Array, Array]:
    """Replace each curve's three points with points along it, and say where each came from."""
    curved = verbs == raw.FPDF_SEGMENT_BEZIERTO
    ends = np.flatnonzero(curved)[2::3]
    counts = (~curved).astype(int)
    counts[ends] = len(CURVE_STEPS)
    sources = np.repeat(np.arange(len(points)), counts)
    a, b, c, d = (points[ends - back] for back in (3, 2, 1, 0))
    t = CURVE_STEPS
    along = a * (1 - t) ** 3 + 3 * t * (1 - t) * (b * (1 - t) + c * t) + d * t**3
    flat = points[sources]
    flat[curved[sources]] = along.T.ravel()
    return flat, sources


def _connect(points: Array, sources: Array, verbs: Array, filled: Array) -> tuple[Array, ...]:
    """Join each subpath's points. PDFium closes a closed one itself, but a fill need not be."""
    starts = np.flatnonzero(verbs[sources] == raw.FPDF_SEGMENT_MOVETO)
    lengths = np.diff(starts, append=len(points))
    step, subpaths = spans(np.zeros_like(starts), lengths - 1 + filled[sources[starts]])
    start = starts[subpaths]
    ends = np.column_stack([start + step, start + (step + 1) % lengths[subpaths]])
    return points[ends], subpaths, sources[start]
