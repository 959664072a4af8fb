import cmath
import json
import shutil
import subprocess
from types import SimpleNamespace

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image

from fastnet import cli
from fastnet.reading import read_drawing
from scripts.lettering import drawings

from .pages import HELVETICA, SIZE, strokes, typed

WORDS = ["BRACKET", "Ø12.5", "±0.2", "UPRIGHT", "SLANTING"]


@pytest.fixture(params=["", "/Rotate 90/CropBox[10 20 590 390]"], ids=["plain", "turned"])
def drawing(save, request):
    page = strokes("BRACKET Ø12.5 ±0.2") + strokes("UPRIGHT", 50 + 100j, 10j)
    page += strokes("SLANTING", 400 + 100j, cmath.rect(10, 0.6)) + typed("Typed")
    # The contents leave a transform in force, which must not move the new layer.
    return save(page + "2 0 0 2 9 9 cm 0 0 m 9 9 l S", SIZE, HELVETICA + request.param)


@pytest.fixture
def run(capsys):
    def run(*arguments):
        with pytest.raises(SystemExit) as exit:
            cli.main(["read-drawing", *map(str, arguments)])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=exit.value.code, out=out, err=err)

    return run


def rendered(path):
    with pdfium.PdfDocument(path) as document:
        return np.array(document[0].render(2).to_pil())


def test_the_searchable_copy_looks_and_reads_the_same(drawing, tmp_path):
    before, copy = drawing.read_bytes(), tmp_path / "copy.pdf"
    strings = read_drawing(drawing, searchable=copy)
    assert drawing.read_bytes() == before
    assert copy.read_bytes().startswith(before)
    assert np.array_equal(rendered(copy), rendered(drawing))
    assert read_drawing(copy) == strings


def test_the_text_layer_lies_on_the_lettering(drawing, tmp_path):
    read_drawing(drawing, searchable=tmp_path / "copy.pdf")
    with pdfium.PdfDocument(tmp_path / "copy.pdf") as document:
        assert "BRACKET" in document[0].get_textpage().get_text_bounded(100, 199, 170, 211)


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="needs Poppler's pdftotext")
def test_pdftotext_finds_each_word_once(drawing, tmp_path):
    read_drawing(drawing, searchable=tmp_path / "copy.pdf")
    found = subprocess.check_output(["pdftotext", tmp_path / "copy.pdf", "-"], encoding="utf-8")
    assert sorted(found.split()) == sorted([*WORDS, "Typed"])


def test_the_picture_marks_each_page(save, tmp_path):
    path = save(drawings.pdf([strokes("FIRST"), "", strokes("THIRD")]))
    read_drawing(path, annotate=tmp_path / "out.png")
    with Image.open(tmp_path / "out.png") as picture:
        red, _, blue = (np.asarray(band) for band in picture.reduce(4).split())
    assert [page.any() for page in np.array_split(blue > red, 3)] == [True, False, True]


def test_the_command_prints_lines_or_json(run, save):
    path = save(strokes("HEAD", 100 + 300j, 12) + typed("Typed"), SIZE, HELVETICA)
    assert run(path).out == "HEAD\nTyped\n"
    drawn, real = json.loads(run(path, "--json").out)["strings"]
    assert drawn.keys() == {"text", "page", "box", "angle", "confidence", "source"}
    assert (drawn["box"], real["source"]) == ([102, 88, 146, 100], "text")


def test_the_command_writes_both_files(run, save, tmp_path):
    picture, copy = tmp_path / "a.png", tmp_path / "a.pdf"
    assert run(save(strokes("HEAD")), "--annotate", picture, "--searchable", copy).status == 0
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert copy.read_bytes().startswith(b"%PDF")


def test_the_command_says_when_there_is_no_lettering(run, save):
    done = run(save("0 0 m 50 50 l S"))
    assert (done.status, done.out) == (0, "")
    assert "no lettering was found" in done.err


def test_the_command_reports_errors_in_a_line(run, save, tmp_path):
    assert "No such file" in run(tmp_path / "missing.pdf").err
    done = run(save(strokes("HEAD")), "--annotate", tmp_path / "out.jpg")
    assert done.status == 2
    assert "ends in .png" in done.err
