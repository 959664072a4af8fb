"""A sheet of a workbook, with no digit lost."""

import re
import zipfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from io import BytesIO

import fastexcel
import polars as pl

from fastnet.io.folders import DAMAGE, File, check_unpacked_size
from fastnet.tables.header import HEAD_ROWS, find_header
from fastnet.tables.rows import Dialect

MAX_CELLS = 2**28  # Up to a sheet's farthest cell. The reader holds them all, even the empty ones.
EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})([0-9]{1,9})"')
SAMPLE_CELLS = 2**15
DOUBTFUL = r"^-?[1-9][0-9]{0,2}\.[0-9]{3}$"


class Workbook:
    separator = None

    def __init__(self, path: File, dialect: Dialect, wanted: Collection[str]) -> None:
        contents = path.read_bytes()
        with _reporting_damage(path):
            _check_size(contents, path)
            self._book = fastexcel.read_excel(contents)
            names = self._book.sheet_names
            if dialect.sheet is not None:
                names = [name for name in names if name.casefold() == dialect.sheet.casefold()]
            found = []
            for name in names:
                sheet = self._sheet(name, "string")
                text = sheet.to_polars()
                head = text.head(max(HEAD_ROWS, dialect.header_row or 0)).fill_null("").rows()
                header = find_header(head, wanted, dialect.header_row)
                merit = header.matches, sheet.visible == "visible", min(2, len(header.cells))
                found.append((merit, name, header, text))
            best = [each for each in found if each[0] == max(merit for merit, *_ in found)]
            if len(best) != 1:
                listed = [name for _, name, *_ in best] or self._book.sheet_names
                raise ValueError(
                    f"{path} has the sheets {', '.join(map(repr, listed))}: choose one with --sheet"
                )
            [(_, name, self.header, text)] = best
            self._cells = self._exact(name, text)
        self.title = f"{path}, sheet {name!r}" if len(self._book.sheet_names) > 1 else str(path)
        self.sample = self._cells.head(HEAD_ROWS + SAMPLE_CELLS // max(1, text.width))

    def frames(self, numbers: Collection[int]) -> Iterator[pl.DataFrame]:
        yield self._cells

    def _sheet(self, name: str, dtype: fastexcel.DType) -> fastexcel.ExcelSheet:
        return self._book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)

    def _exact(self, name: str, text: pl.DataFrame) -> pl.DataFrame:
        """Return the body with its own numbers: as text, the reader rounds them to nine places."""
        floats, truths = (self._sheet(name, dtype).to_polars() for dtype in ("float", "boolean"))
        columns, body = [], slice(self.header.body, None)
        for cells, values, truth in zip(text[body], floats[body], truths[body], strict=True):
            # Of the cells that look like numbers, only the real ones also have a truth value.
            real = truth.is_not_null() & cells.cast(pl.Float64, strict=False).is_not_null()
            if real.sum() == cells.count():
                columns.append(values)
            else:  # A fourth decimal shows that 1.234 has no thousands.
                exact = values.cast(pl.String).str.strip_suffix(".0").str.replace(DOUBTFUL, "${0}0")
                columns.append(exact.zip_with(real, cells.str.strip_suffix(" 00:00:00")))
        return pl.DataFrame(columns)


@contextmanager
def _reporting_damage(path: File) -> Iterator[None]:
    try:
        yield
    except (fastexcel.FastExcelError, *DAMAGE) as error:
        cause = str(error).partition("\n")[0]
        raise ValueError(f"{path} is damaged, or is not a workbook: {cause}") from None


def _check_size(contents: bytes, path: File) -> None:
    with zipfile.ZipFile(BytesIO(contents)) as archive:
        check_unpacked_size(archive, path)
        for name in archive.namelist():
            with archive.open(name) as member:
                extent = EXTENT.search(member.read(4096))
            if extent:
                columns = sum((c - 64) * 26**i for i, c in enumerate(reversed(extent[1])))
                if columns * int(extent[2]) > MAX_CELLS:
                    corner = (extent[1] + extent[2]).decode()
                    raise ValueError(
                        f"{path} has a sheet that reaches {corner}, past the limit of "
                        f"{MAX_CELLS:,} cells: delete what lies outside the table"
                    )
