"""Reading drawings: against Tesseract, and as the number of segments grows."""

import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import pytest

from fastnet.reading import read_drawing

sys.path.append(str(Path(__file__).parents[1]))
from scripts.lettering import drawings

# Tesseract's best resolution and mode on each, by words found, of 150 to 600 dpi and modes 3, 6,
# 11 and 12.
BEST = {"d1": (300, 3), "d4": (300, 6), "d6": (300, 12)}


def in_turns(benchmark, jobs, rounds=3):
    """Time the jobs in turns. Return each one's median time, and its result."""
    times, results = {name: [] for name in jobs}, {}

    def turn():
        for name, job in jobs.items():
            start = time.perf_counter()
            results[name] = job()
            times[name].append(time.perf_counter() - start)

    benchmark.pedantic(turn, rounds=rounds)
    seconds = {name: statistics.median(samples) for name, samples in times.items()}
    benchmark.extra_info.update(seconds)
    print({name: round(value, 3) for name, value in seconds.items()})
    return seconds, results


def output(*command):
    # Tesseract is fastest on one thread.
    environment = {**os.environ, "OMP_THREAD_LIMIT": "1"}
    done = subprocess.run(command, capture_output=True, check=True, env=environment)
    return done.stdout.decode().splitlines()


@pytest.mark.skipif(not os.environ.get("FASTNET_DATA"), reason="needs $FASTNET_DATA/drawings")
@pytest.mark.skipif(
    not all(map(shutil.which, ["tesseract", "pdftoppm"])), reason="needs Tesseract and Poppler"
)
@pytest.mark.parametrize("name", BEST)
def test_against_tesseract(benchmark, name, tmp_path):
    path = Path(os.environ["FASTNET_DATA"], "drawings", f"{name}.pdf")
    dpi, mode = map(str, BEST[name])

    def tesseract():
        output("pdftoppm", "-r", dpi, "-gray", "-singlefile", path, tmp_path / "page")
        return output("tesseract", tmp_path / "page.pgm", "-", "--dpi", dpi, "--psm", mode)

    jobs = {
        "call": lambda: [string.text for string in read_drawing(path)],
        "command": lambda: output(sys.executable, "-m", "fastnet", "read-drawing", path),
        "tesseract": tesseract,
    }
    seconds, results = in_turns(benchmark, jobs)
    truth = path.with_suffix(".txt").read_text("utf-8").split()
    print({reader: drawings.word_scores(lines, truth) for reader, lines in results.items()})
    assert seconds["command"] < 3
    assert seconds["call"] < seconds["tesseract"] / 2


def test_ten_times_the_segments(benchmark, tmp_path):
    small, large = tmp_path / "small.pdf", tmp_path / "large.pdf"
    small.write_bytes(drawings.sheet("plotter.txt", 12)[0])
    large.write_bytes(drawings.sheet("plotter.txt", 38)[0])
    jobs = {"small": lambda: read_drawing(small), "large": lambda: read_drawing(large)}
    seconds, _ = in_turns(benchmark, jobs)
    assert seconds["large"] < 13 * seconds["small"]
