import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image

from fastnet import cli
from fastnet.reading.digits import teaching

from .pages import LINES


@pytest.fixture
def run(capsys, monkeypatch, tmp_path, page):
    monkeypatch.chdir(tmp_path)
    page.save("page.png", compress_level=1)
    Image.new("RGB", (60, 40), "white").save("blank.png")
    Path("notes.jpg").write_text("no picture")

    def run(line):
        with pytest.raises(SystemExit) as exit:
            cli.main(["read-digits", *line.split()])
        out, err = capsys.readouterr()
        return SimpleNamespace(status=exit.value.code, out=out, err=err)

    return run


def test_one_image_prints_only_its_digits(run):
    assert vars(run("page.png")) == {"status": 0, "out": "01234\n56789\n", "err": ""}


def test_a_blank_page_says_so(run):
    done = run("blank.png --annotate seen.png")
    assert (done.status, done.out) == (0, "")
    assert "no digits in blank.png" in done.err


def test_bad_files_are_named_and_the_rest_are_read(run):
    done = run("notes.jpg missing.png . page.png")
    assert (done.status, done.out) == (1, "page.png: 01234\npage.png: 56789\n")
    assert "notes.jpg is not an image" in done.err
    assert "missing.png: No such file" in done.err
    assert len(done.err.splitlines()) == 3


def test_json(run):
    good, bad = json.loads(run("page.png notes.jpg --json").out)
    assert (good["image"], good["lines"]) == ("page.png", LINES)
    assert [(d["row"], d["digit"]) for d in good["digits"]] == [(n // 5, n) for n in range(10)]
    assert {"box", "confidence", "runner_up"} < set(good["digits"][0])
    assert "not an image" in bad["error"]


def test_annotate_draws_boxes_above_the_glyphs(run, page):
    assert run("page.png --annotate seen.png").out.split() == LINES
    with Image.open("seen.png") as picture:
        above, below = np.split(np.asarray(picture), [picture.width * page.height // page.width])
    assert (above == (0, 0x7A, 0x4D)).all(axis=2).sum() > 5000
    assert (below == 0).all(axis=2).sum() > 10 * 56 * 56 / 2


def test_teach_saves_a_model_that_model_takes(run, monkeypatch):
    monkeypatch.setattr(teaching, "WRITTEN", 100)
    monkeypatch.setattr(teaching, "EPOCHS", 20)
    assert run("page.png --teach 10234/56789 --out me.safetensors").status == 0
    assert run("page.png --model me.safetensors").out == "10234\n56789\n"


def test_a_wrong_count_gives_both_and_saves_nothing(run):
    done = run("page.png --teach 012 --out me.safetensors")
    assert done.status == 1
    assert "10 found in page.png, but 3 given" in done.err
    assert not Path("me.safetensors").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("page.png --annotate ./page.png", "would overwrite page.png"),
        ("page.png --teach 1 --out page.png", "would overwrite page.png"),
        ("page.png --teach 1 --model notes.jpg --out notes.jpg", "would overwrite notes.jpg"),
        ("page.png --annotate seen.jpg", "ends in .png"),
        ("page.png blank.png --annotate seen.png", "one image at a time"),
        ("page.png --teach 1", "go together"),
    ],
)
def test_misuse(run, line, message):
    done = run(line)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
