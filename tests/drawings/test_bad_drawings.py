import random
import zlib

import pytest

from fastnet.reading import read_drawing
from fastnet.reading.lettering import DrawingError, reader
from scripts.lettering import drawings

from .pages import HELVETICA, SIZE, strokes, typed

IMAGE = "q 600 0 0 400 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q\n"
GOOD = drawings.pdf([strokes("BRACKET")])
LOCK = f"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>/ID[(a)(a)]/Root"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"0\nSECTION\n2\nHEADER\n", "not a PDF"),
        (GOOD[: len(GOOD) // 2], "is damaged"),
        (GOOD.replace(b"/Root", LOCK.encode()), "is encrypted"),
        (drawings.pdf([IMAGE]), "is a scan"),
        (drawings.pdf([IMAGE + typed("OCR", 3), ""], SIZE, HELVETICA), "is a scan"),
        (drawings.pdf([""]), "draws nothing"),
        (drawings.pdf([""] * 1001), "1,001 pages; the limit is 1,000"),
    ],
    ids=["empty", "dxf", "truncated", "encrypted", "scan", "scan-with-ocr", "blank", "pages"],
)
def test_the_cause_is_named_and_nothing_is_written(save, tmp_path, data, cause):
    path, old = save(data), tmp_path / "old.pdf"
    old.write_text("kept")
    with pytest.raises(DrawingError, match=cause):
        read_drawing(path, annotate=tmp_path / "new.png", searchable=old)
    assert sorted(tmp_path.iterdir()) == [path, old]
    assert (path.read_bytes(), old.read_text()) == (data, "kept")


def test_a_scanned_page_among_others_is_named(save):
    with pytest.warns(UserWarning, match="page 2 of .* is a scan"):
        [string] = read_drawing(save(drawings.pdf([strokes("BRACKET"), IMAGE])))
    assert string.text == "BRACKET"


def test_too_many_segments(save, monkeypatch):
    monkeypatch.setattr(reader, "MOST_SEGMENTS", 20)
    with pytest.raises(DrawingError, match=r"page 1 of .* than 20 segments"):
        read_drawing(save(GOOD))


def test_damage_inside_a_compressed_page_is_not_read_as_fewer_words(save):
    page = "".join(strokes(f"ROW {row}", 50 + 30j * row) for row in range(2, 12))
    packed = bytearray(zlib.compress(page.encode()))

    def file():
        contents = drawings.stream(packed.decode("latin-1"), "/Filter/FlateDecode")
        return save(drawings.pdf([""], SIZE, "", contents).replace(b"Contents 5", b"Contents 3"))

    assert len(read_drawing(file())) == 10
    packed[len(packed) // 2 :] = bytes(len(packed) - len(packed) // 2)
    with pytest.raises(DrawingError, match="is damaged"):
        read_drawing(file())


def test_the_input_is_never_an_output(save, tmp_path):
    path, link = save(GOOD), tmp_path / "link.pdf"
    link.symlink_to(path)
    for outputs in ({"searchable": path}, {"searchable": link}, {"annotate": path}):
        with pytest.raises(ValueError, match="never overwritten"):
            read_drawing(path, **outputs)
    with pytest.raises(ValueError, match="cannot both be"):
        read_drawing(path, annotate=tmp_path / "a", searchable=tmp_path / "a")
    assert path.read_bytes() == GOOD


@pytest.mark.parametrize("seed", range(40))
def test_degenerate_scribbles_do_not_disturb_the_reader(read, seed):
    rng = random.Random(seed)

    def points(count):
        return " ".join(str(rng.choice([0, 1, 1, 2, 3, 5, 5, -1e9])) for _ in range(2 * count))

    def scribble():
        steps = [f"{points(1)} l", f"{points(3)} c", f"{points(1)} m", "h", f"{points(2)} re"]
        moves = " ".join(rng.choices(steps, k=rng.randrange(4)))
        return f"{points(1)} m {moves} {rng.choice('SSSfBsn')}\n"

    scribbles = "".join(scribble() for _ in range(rng.choice([1, 2, 5, 30])))
    assert "BRACKET" in read(scribbles + strokes("BRACKET"))
    assert "BRACKET" not in read(scribbles + "0 0 m 1 0 l S")
