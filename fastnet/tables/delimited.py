"""CSV and its kin, a block at a time.

Polars parses a regular block. The first block, and any that is irregular, goes to the csv module,
which allows a stray quote and can name the row at fault.
"""

import codecs
import csv
import gzip
import io
import warnings
from collections import Counter, deque
from collections.abc import Collection, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice

import polars as pl

from fastnet.io.folders import DAMAGE, File
from fastnet.tables.header import HEAD_ROWS, Header, find_header
from fastnet.tables.rows import Dialect

SEPARATORS = ",|;\t"  # The last wins a tie: a comma is the likeliest to be inside a cell.
FIRST_BLOCK, BLOCK = 2**17, 2**22  # Bytes.
FIRST_LINES = 4  # At least, however long they are.
MAX_LINE = 2**25
LOOKAHEAD = 2  # Blocks that are parsed while the caller works on an earlier one.


class Delimited:
    def __init__(self, path: File, dialect: Dialect, wanted: Collection[str]) -> None:
        self.title, self._blocks, self._short = str(path), _blocks(path, dialect.encoding), 0
        text = self._text(next(self._blocks, b""))
        if text.lstrip()[:14].lower().startswith(("<!doctype html", "<html")):
            raise ValueError(f"{path} is a web page, not a table: download it again")
        if "\0" in text[:4]:
            raise ValueError(
                f"{path} is not UTF-8 text: if it is a table, try --encoding utf-16-le"
            )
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
        pending: deque[tuple[bytes, Future[pl.DataFrame | None]]] = deque()
        with ThreadPoolExecutor(LOOKAHEAD) as pool:
            while True:
                for block in islice(self._blocks, LOOKAHEAD + 1 - len(pending)):
                    pending.append((block, pool.submit(self._regular, block, numbers)))
                if not pending:
                    return
                block, parsed = pending.popleft()
                if (frame := parsed.result()) is None:
                    frame = self._frame(self._records(self._text(block), line), line)
                line += len(frame)
                yield frame

    def _regular(self, block: bytes, numbers: Collection[int]) -> pl.DataFrame | None:
        separator = self.separator.encode()
        if b'"' in block and separator + b' "' in block:  # Polars would keep these quotes.
            return None
        if block.startswith((b"x^", b"x\x01", codecs.BOM_UTF8)):  # It takes the first two for zlib.
            return None
        for typed in [numbers, ()] if numbers else [()]:
            schema = {str(i): pl.Float64 if i in typed else pl.String for i in range(self.width)}
            with suppress(pl.exceptions.PolarsError):
                frame = pl.read_csv(
                    block,
                    has_header=False,
                    separator=self.separator,
                    schema=schema,
                    missing_columns="insert",
                )
                return None if self._has_short_rows(block, frame) else frame.rechunk()
        return None

    def _has_short_rows(self, block: bytes, frame: pl.DataFrame) -> bool:
        """Polars pads them in silence, so count the separators."""
        if not frame.to_series(-1).has_nulls():
            return False
        blank = frame.select(pl.all_horizontal(pl.all().is_null()).sum()).item()
        quoted = pl.col(pl.String).str.count_matches(self.separator, literal=True).sum()
        inside = frame.select(quoted).to_numpy().sum() if b'"' in block else 0
        between = block.count(self.separator.encode()) - inside
        return bool(between < (self.width - 1) * (len(frame) - blank))

    def _text(self, block: bytes) -> str:
        with _reporting_damage(self.title, None):
            return block.decode("utf-8-sig")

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


def _blocks(path: File, encoding: str | None) -> Iterator[bytes]:
    """Yield the file as UTF-8 with Unix line ends, in pieces that end between rows."""
    with path.open("rb") as raw, _reporting_damage(path, encoding):
        file = gzip.GzipFile(fileobj=raw) if path.name.lower().endswith(".gz") else raw
        size, rest, carriage = FIRST_BLOCK, b"", False
        chunks: Iterator[bytes] = iter(lambda: file.read(size), b"")
        if encoding is not None:
            chunks = codecs.iterencode(codecs.iterdecode(chunks, encoding), "utf-8")
        for chunk in chunks:
            chunk, carriage = chunk.removeprefix(b"\n" * carriage), chunk.endswith(b"\r")
            if b"\r" in chunk:
                chunk = chunk.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            end = _end_of_rows(rest, chunk)
            if end and (size == BLOCK or (rest + chunk).count(b"\n") >= FIRST_LINES):
                yield b"".join([rest, memoryview(chunk)[:end]])
                size, rest = BLOCK, chunk[end:]
            elif len(rest := rest + chunk) > MAX_LINE:
                raise ValueError(f"{path} has a line past the limit of {MAX_LINE // 2**20} MiB")
        if rest:
            yield rest


def _end_of_rows(before: bytes, chunk: bytes) -> int:
    """Return the end of the last line that is not inside a quoted cell."""
    end = last = chunk.rfind(b"\n") + 1
    quotes = before.count(b'"') + (chunk.count(b'"', 0, end) if b'"' in chunk else 0)
    while end and quotes % 2 and last - end <= csv.field_size_limit():
        start = chunk.rfind(b"\n", 0, end - 1) + 1
        quotes, end = quotes - chunk.count(b'"', start, end), start
    # A quote that stays open for longer than any cell is a stray one, as in 5" nail.
    return last if last - end + (0 if end else len(before)) > csv.field_size_limit() else end


@contextmanager
def _reporting_damage(path: object, encoding: str | None) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise ValueError(
            f"{path} is not {encoding or 'UTF-8'} text: name its encoding, as in --encoding cp1252 "
            f"or --encoding utf-16"
        ) from None
    except DAMAGE as error:
        raise ValueError(f"{path} is damaged: {error}") from None
