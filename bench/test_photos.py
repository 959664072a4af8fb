"""`fastnet read-digits` against Tesseract: time and memory from the shell, and accuracy."""

import os
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fastnet.reading import read_digits

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from photos import pages, real

needs_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="needs Tesseract")
needs_photos = pytest.mark.skipif(not os.environ.get("FASTNET_DATA"), reason="needs $FASTNET_DATA")
LAYOUTS = 6, 7, 10, 11, 13  # A block, a line, a character, scattered text and a raw line.
ROUNDS = 3
# A child's peak memory starts from its parent's, so a small process must launch it.
LAUNCHER = """import os, sys, time
began = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - began, usage.ru_maxrss / 1024)
sys.exit(status != 0)"""


def tesseract(path, layout, threads=1):
    digits_only = "tessedit_char_whitelist=0123456789"
    limit = f"OMP_THREAD_LIMIT={threads}"
    return ["env", limit, "tesseract", str(path), "-", "--psm", str(layout), "-c", digits_only]


def run(command):
    """Return a command's lines, its seconds and its peak megabytes."""
    launch = [sys.executable, "-S", "-c", LAUNCHER, *command]
    done = subprocess.run(launch, capture_output=True, text=True, check=True)
    *lines, seconds, megabytes = done.stdout.split()
    return lines, float(seconds), float(megabytes)


@needs_tesseract
@pytest.mark.parametrize("kind", ["plain", "squared", "desk"])
def test_twelve_megapixels_from_the_shell(kind, tmp_path):
    rng, path = np.random.default_rng(7), tmp_path / "page.jpg"
    lines = ["".join(map(str, rng.integers(10, size=10))) for _ in range(4)]
    cover = pages.written(lines, rng, (4000, 3000), height=220, width=14)
    pages.photographed(cover, rng, kind, pitch=160, turn=3).save(path, quality=92)
    commands = {"fastnet": [sys.executable, "-m", "fastnet", "read-digits", str(path)]}
    dark_ink = "-c", "tessedit_do_invert=0"  # It saves Tesseract a second pass.
    for layout, threads in (6, 1), (6, 2), (11, 1):
        name = f"tesseract --psm {layout}, threads {threads}"
        commands[name] = [*tesseract(path, layout, threads), *dark_ink]
    runs = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            runs[name].append(run(command))
    seconds = {name: statistics.median(r[1] for r in runs[name]) for name in runs}
    for name, ((read, _, megabytes), *_) in runs.items():
        right = pages.score(read, lines)
        print(f"\n{kind}, {name}: {seconds[name]:.2f} s, {megabytes:.0f} MB, {right:.0%}", end="")
    assert max(megabytes for *_, megabytes in runs["fastnet"]) < 500
    assert seconds.pop("fastnet") < min(1.5, *seconds.values())


@pytest.mark.parametrize("kind", ["single", "squared", "dense"])
def test_from_python(benchmark, kind):
    image, lines = pages.random_page(kind, seed=200)
    assert pages.score(benchmark(read_digits, image).lines, lines) > 0.9


def summary(name, readings):
    """Print the mean score of the photos, and of each part; return the first."""
    cases = real.cases()
    pairs = zip(readings, cases, strict=True)
    scores = np.array([pages.score(lines, case.lines, case.ordered) for lines, case in pairs])
    aside = np.array([case.set_aside for case in cases])
    parts = f"development {scores[~aside].mean():.1%}, set aside {scores[aside].mean():.1%}"
    print(f"\n{name}: all {scores.mean():.1%}, {parts}", end="")
    return scores.mean()


@needs_photos
def test_accuracy_survives_changes():
    usual = summary("fastnet", [read_digits(case.path).lines for case in real.cases()])
    changed = [
        summary(name, [read_digits(change(case.image())).lines for case in real.cases()])
        for name, change in real.CHANGES.items()
    ]
    assert usual >= 0.96
    assert np.abs(np.subtract(changed, usual)).max() < 0.02


@needs_photos
@needs_tesseract
def test_accuracy_of_tesseract(tmp_path):
    """It gets upright copies, and the best layout for each photo, chosen with hindsight."""
    readings = []
    for case in real.cases():
        (image := case.image()).thumbnail((1000, 1000))  # Paper's grain stalls it at full size.
        image.save(path := tmp_path / "upright.png", compress_level=1)
        tries = [run(tesseract(path, layout))[0] for layout in LAYOUTS]
        readings.append(max(tries, key=lambda lines: pages.score(lines, case.lines, case.ordered)))
    ours = summary("fastnet", [read_digits(case.path).lines for case in real.cases()])
    assert summary("Tesseract", readings) < ours
