"""Fuzz the IDX reader: it returns an array, or raises a ValueError that names the file.

python fuzz/idx_reader.py -max_total_time=600 -rss_limit_mb=1024
"""

import gzip
import io
import struct
import sys

import atheris

with atheris.instrument_imports(include=["fastnet.io"]):
    from fastnet.io import idx

for function in gzip._read_gzip_header, gzip._GzipReader.read, gzip._GzipReader._read_eof:
    atheris.instrument_func(function)

WHOLE = struct.pack(">HBBII6h", 0, 0x0B, 2, 2, 3, *range(6))


def one_input(data):
    # The first byte chooses the wrapping, since no mutation would get past gzip's checksum.
    mode, rest = data[:1], data[1:]
    packed = gzip.compress(WHOLE, mtime=0)
    contents = {b"p": gzip.compress(rest, 1), b"t": packed[:10] + rest, b"m": packed + rest}
    try:
        array = idx.parse_idx(io.BufferedReader(io.BytesIO(contents.get(mode, rest))), "input")
    except ValueError as error:
        if not str(error).startswith("input is not a valid IDX file: ") or "\n" in str(error):
            raise
    else:
        assert array.dtype.isnative
        if mode not in contents and not rest.startswith(b"\x1f\x8b"):
            assert array.astype(array.dtype.newbyteorder(">")).tobytes() == rest[4 + 4 * rest[3] :]


if __name__ == "__main__":
    atheris.Setup(sys.argv, one_input)
    atheris.Fuzz()
