"""The IDX format, in which MNIST is published."""

import gzip
import math
import os
import zlib
from collections.abc import Sequence
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import Any

import numpy as np

from fastnet.architecture import Array

ELEMENT_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
MAX_BYTES = 2**33
CHUNK_BYTES = 2**20


def read_idx(path: str | os.PathLike[str]) -> Array:
    """Return the array in an IDX file, which may be gzipped. It may hold up to 8 GiB."""
    with Path(path).open("rb") as file:
        return parse_idx(file, path)


def parse_idx(raw: BufferedReader, name: object) -> Array:
    """Read a file that is already open, such as a member of a zip."""
    # By content, not by name: browsers unpack a download and leave it called .gz.
    file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
    try:
        magic = file.read(4)
        if len(magic) < 4 or magic[:2] != b"\0\0" or magic[2] not in ELEMENT_TYPES:
            page = ", but as a web page: download it again" if b"<" in magic else ""
            raise ValueError(f"it does not start as one{page}")
        lengths = file.read(4 * magic[3])
        if len(lengths) < 4 * magic[3]:
            raise ValueError("its header is cut short")
        shape, dtype = np.frombuffer(lengths, ">u4").tolist(), np.dtype(ELEMENT_TYPES[magic[2]])
        return read_array(file, shape, dtype)
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"{name} is not a valid IDX file: {error}") from None


def read_array(file: BufferedIOBase, shape: Sequence[int], dtype: np.dtype[Any]) -> Array:
    """Return the rest of a file, which must be exactly the array that its header claims."""
    size = math.prod(shape) * dtype.itemsize
    if size > MAX_BYTES:
        raise ValueError(f"its shape, {shape}, is past the limit of 8 GiB")
    contents = bytearray()  # Grown as data arrives, since a header can claim any size.
    while len(contents) <= size and (chunk := file.read(CHUNK_BYTES)):
        contents += chunk
    if len(contents) != size:
        raise ValueError(f"its length does not match its shape, {shape}")
    return np.frombuffer(contents, dtype).reshape(shape).astype(dtype.newbyteorder("="), copy=False)
