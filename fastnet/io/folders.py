"""The files in a folder or a zip, and what their names say they hold."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePath

from fastnet.io.idx import MAX_BYTES

File = Path | zipfile.Path
DAMAGE = zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError
TABLES = ".csv", ".tsv", ".parquet", ".pq", ".xlsx", ".xlsm"
DEPTH = 4  # As in data/MNIST/raw/, with one to spare.
SPLITS = {"train": "train|trn", "test": "test|t10k|tst", "validation": "val|valid|validation"}


def suffix(path: File) -> str:
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def is_idx(path: File) -> bool:
    return bool(re.search(r"[-._]idx[0-9]*([-._]|$)", path.name.lower())) and suffix(path) != ".zip"


def has_word(path: File, words: str) -> bool:
    name = re.sub("(train|test)(ing)?", r" \1 ", path.name.lower())  # As in trainX.
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", name))


def split_of(path: File) -> str | None:
    return next((split for split, words in SPLITS.items() if has_word(path, words)), None)


def members(path: Path) -> list[File]:
    """Return the files in a folder, a zip or an .npz, or else the file itself."""
    if path.is_dir():
        return list(_walk(path, DEPTH))
    if suffix(path) not in (".zip", ".npz"):
        path.stat()  # For the usual error, which names the file.
        return [path]
    try:
        archive = zipfile.ZipFile(path)
    except (*DAMAGE, ValueError) as error:
        raise ValueError(f"{path} is damaged, or is not a zip: {error}") from None
    check_unpacked_size(archive, path)
    return list(_walk(zipfile.Path(archive), DEPTH))


def check_unpacked_size(archive: zipfile.ZipFile, path: File) -> None:
    """Refuse what could not be unpacked. No member is ever read beyond its stated size."""
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise ValueError(f"{path} unpacks to more than the limit of 8 GiB")
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise ValueError(f"{path} has a password: unpack it first")


def _walk(folder: File, depth: int) -> Iterator[File]:
    paths: list[File] = list(folder.iterdir())
    for path in sorted(paths, key=str):
        if path.name.startswith((".", "__MACOSX", "~$")):  # What macOS and Excel leave behind.
            continue
        if path.is_file():
            yield path
        elif path.is_dir() and depth:
            yield from _walk(path, depth - 1)
