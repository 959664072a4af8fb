"""CSV and its kin, a block at a time.

Polars parses a regular block. The first block, and any that is irregular, goes to the csv module,
which allows a stray quote and can name the row at fault.
"""

import csv
import gzip
import io
import warnings
from collections import Counter, deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from itertools import islice

import polars as pl

from fastnet.io.folders import DAMAGE, File
from fastnet.tables.header import HEAD_ROWS, Header, find_header
from fastnet.tables.rows import Dialect

SEPARATORS = ",|;\t"  # The last wins a tie: a comma is the likeliest to be inside a cell.
FIRST_BLOCK, BLOCK = 2**17, 2**23  # Characters.
MAX_LINE = 2**24
LOOKAHEAD = 2  # Blocks that are parsed while the caller works on an earlier one.


class Delimited:
    def __init__(self, path: File, dialect: Dialect, wanted: Collection[str]) -> None:
        self.title, self._blocks, self._short = str(path), _blocks(path, dialect.encoding), 0
        text = next(self._blocks, "")
        if text.lstrip()[:14].lower().startswith(("<!doctype html", "<html")):
            raise ValueError(f"{path} is a web page, not a table: download it again")
        trials = [_trial(text, each, wanted, dialect) for each in dialect.separator or SEPARATORS]
        _, self.separator, header = max(reversed(trials), key=lambda trial: trial[0])
        body = self._records(text, 1)[header.body :]
        self.width = len(header.cells)
        usual = Counter(len(row) for row in body if row).most_common(1)
        if usual and not any(cell.strip() for row in body for cell in row[self.width :]):
            self.width = max(self.width, usual[0][0])  # Each row ends in a separator.
        self.header = header._replace(cells=[*header.cells, *[""] * self.width][: self.width])
        self.sample = self._frame(body, header.body + 1)

    def frames(self, numbers: Collection[int]) -> Iterator[pl.DataFrame]:
        """Yield the rows. The columns at these places may come as numbers, and not as text."""
        yield self.sample
        line = self.header.body + 1 + len(self.sample)
        pending: deque[tuple[str, Future[pl.DataFrame | None]]] = deque()
        with ThreadPoolExecutor(LOOKAHEAD) as pool:
            while True:
                for text in islice(self._blocks, LOOKAHEAD + 1 - len(pending)):
                    pending.append((text, pool.submit(self._regular, text, numbers)))
                if not pending:
                    return
                text, parsed = pending.popleft()
                if (frame := parsed.result()) is None:
                    frame = self._frame(self._records(text, line), line)
                line += len(frame)
                yield frame

    def _regular(self, text: str, numbers: Collection[int]) -> pl.DataFrame | None:
        if '"' in text and f'{self.separator} "' in text:  # Polars would keep these quotes.
            return None
        # Polars judges a file by its start: without a header, "x^" would pass for compression.
        names = list(map(str, range(self.width)))
        contents = f"{self.separator.join(names)}\n{text}".encode()
        for typed in [numbers, ()] if numbers else [()]:
            schema = {name: pl.Float64 if i in typed else pl.String for i, name in enumerate(names)}
            with suppress(pl.exceptions.PolarsError):
                frame = pl.read_csv(contents, separator=self.separator, schema=schema)
                if frame[names[-1]].has_nulls():  # Polars pads a short row in silence.
                    blank = frame.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
                    if text.count(self.separator) < (self.width - 1) * (len(frame) - blank):
                        return None
                return frame
        return None

    def _records(self, text: str, line: int) -> list[list[str]]:
        records: list[list[str]] = []
        try:
            records.extend(_reader(text, self.separator, strict=True))
        except csv.Error as error:
            raise ValueError(
                f"{self.title}, row {line + len(records)}: a cell's quotes do not match, or it is "
                f"too long ({error})"
            ) from None
        return records

    def _frame(self, records: list[list[str]], line: int) -> pl.DataFrame:
        width = self.width
        for number, row in enumerate(records, line):
            if len(row) != width and any(map(str.strip, row)):
                problem = f"{self.title}, row {number}: it has {len(row)} cells, not {width}"
                if len(row) > width:
                    raise ValueError(
                        f"{problem}. Put quotes round any that hold {self.separator!r}"
                    )
                self._short += 1
                if self._short == 1:
                    warnings.warn(f"{problem}. Short rows are read as ending in gaps", stacklevel=1)
            row[:] = row[:width] + [""] * (width - len(row))
        columns = zip(*records, strict=True) if records else [()] * width
        return pl.DataFrame([pl.Series(str(i), c, pl.String) for i, c in enumerate(columns)])


def _reader(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _trial(
    text: str, separator: str, wanted: Collection[str], dialect: Dialect
) -> tuple[tuple[int, bool, int], str, Header]:
    """Return how well a separator suits the start of a file, and the header that it gives."""
    head: list[list[str]] = []
    with suppress(csv.Error):
        head.extend(islice(_reader(text, separator), max(HEAD_ROWS, dialect.header_row or 0)))
    header = find_header(head, wanted, dialect.header_row)
    width = len(header.cells)
    regular = sum(len(row) == width for row in head[max(0, header.body - 1) :])
    return (header.matches, width > 1, regular), separator, header


def _blocks(path: File, encoding: str | None) -> Iterator[str]:
    """Yield the text in pieces that end between rows."""
    try:
        with path.open("rb") as raw:
            packed = path.name.lower().endswith(".gz")
            with io.TextIOWrapper(
                gzip.GzipFile(fileobj=raw) if packed else raw, encoding or "utf-8-sig"
            ) as file:
                size, lines = FIRST_BLOCK, 3
                while text := file.read(size):
                    yield text + _rest_of_row(file, text, lines, path)
                    size, lines = BLOCK, 1
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding or 'UTF-8'} text: name its encoding, as in --encoding cp1252 "
            f"or --encoding utf-16"
        ) from None
    except DAMAGE as error:
        raise ValueError(f"{path} is damaged: {error}") from None


def _rest_of_row(file: io.TextIOBase, text: str, least: int, path: File) -> str:
    """Read `least` more lines, and on to the end of any quoted cell that is open."""
    quotes, lines, length = text.count('"') if '"' in text else 0, [], 0
    # A quote that is still open after the longest cell allowed is a stray one, as in 5" nail.
    while len(lines) < least or (quotes % 2 and length < csv.field_size_limit()):
        if not (line := file.readline(MAX_LINE)):
            break
        if len(line) == MAX_LINE:
            raise ValueError(f"{path} has a line past the limit of {MAX_LINE:,} characters")
        lines.append(line)
        quotes, length = quotes + line.count('"'), length + len(line)
    return "".join(lines)
