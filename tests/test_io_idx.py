import gzip
import io
import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastnet.io import read_idx
from fastnet.io.idx import parse_idx

SAMPLE = b"\0\0\x08\x02" + struct.pack(">II", 2, 3) + bytes([0, 1, 2, 253, 254, 255])


@pytest.fixture
def read(tmp_path):
    def read(contents, name="sample"):
        (tmp_path / name).write_bytes(contents)
        return read_idx(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("code", "letter", "dtype", "values"),
    [
        (0x08, "B", np.uint8, [0, 255]),
        (0x09, "b", np.int8, [-128, 127]),
        (0x0B, "h", np.int16, [-2, 258]),
        (0x0C, "i", np.int32, [-2, 66051]),
        (0x0D, "f", np.float32, [-1.5, 1024.25]),
        (0x0E, "d", np.float64, [-0.1, 1e300]),
    ],
)
def test_every_element_type_is_read_in_native_order(read, code, letter, dtype, values):
    array = read(struct.pack(f">HBBI2{letter}", 0, code, 1, 2, *values))
    assert array.tolist() == values
    assert array.dtype == dtype
    assert array.flags.writeable


@pytest.mark.parametrize("name", ["sample", "sample.gz"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_packing_is_told_by_content_not_by_name(read, pack, name):
    assert read(pack(SAMPLE), name).tolist() == [[0, 1, 2], [253, 254, 255]]


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        (b"", "does not start as one"),
        (b"<!DOCTYPE html><title>404</title>", "does not start as one"),
        (b"\0\0\x07\x01\0\0\0\0", "does not start as one"),
        (SAMPLE[:9], "header is cut short"),
        (SAMPLE[:-1], r"length does not match its shape, \[2, 3\]"),
        (SAMPLE + b"\0", "length does not match"),
        (b"\0\0\x08\x03" + b"\xff" * 12, "past the limit of 8 GiB"),
        (b"\0\0\x08\xff" + b"\0" * 1020, "dimension"),
        (gzip.compress(SAMPLE)[:-8] + b"\0" * 8, "CRC"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_the_cause(read, contents, cause):
    with pytest.raises(ValueError, match=f"sample is not a valid IDX file: .*{cause}"):
        read(contents)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_file_cut_anywhere_is_refused(read, pack):
    whole = pack(SAMPLE)
    for length in range(len(whole)):
        with pytest.raises(ValueError, match="not a valid IDX file"):
            read(whole[:length])


def test_a_header_cannot_claim_memory(read):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match="length does not match"):
            read(b"\0\0\x08\x01\xff\xff\xff\xff")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 10_000_000


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from([SAMPLE, gzip.compress(SAMPLE, mtime=0)]), st.data())
def test_a_changed_file_is_read_or_refused(whole, data):
    start = data.draw(st.integers(0, len(whole)))
    end = data.draw(st.integers(start, start + 4))
    changed = whole[:start] + data.draw(st.binary(max_size=4)) + whole[end:]
    try:
        outcome = parse_idx(io.BufferedReader(io.BytesIO(changed)), "sample")
    except ValueError as error:
        outcome = str(error)
    if isinstance(outcome, str):
        assert outcome.startswith("sample is not a valid IDX file")
    elif whole == SAMPLE:
        assert changed.endswith(outcome.astype(outcome.dtype.newbyteorder(">")).tobytes())
    else:  # The checksum allows no other contents.
        assert outcome.tobytes() == SAMPLE[12:]
