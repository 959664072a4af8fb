"""What `--report` adds to a whole command: importing, recording, experiments and drawing."""

import subprocess
import sys

import pytest

COMMANDS = {
    "digits": "train",
    "mnist": "train mnist",
    "best": "train mnist --preset best --epochs 2",
    "kessler": "reproduce kessler",
}


@pytest.mark.parametrize("report", [False, True], ids=["plain", "report"])
@pytest.mark.parametrize("name", COMMANDS)
def test_command(benchmark, name, report, tmp_path):
    page = tmp_path / "page.html"
    command = [sys.executable, "-m", "fastnet", *COMMANDS[name].split()]
    command += ["--report", page] if report else []
    benchmark.group = f"fastnet {COMMANDS[name]}"
    benchmark.pedantic(subprocess.run, [command], {"check": True}, rounds=1)
    if report:
        benchmark.extra_info["bytes"] = page.stat().st_size
        assert page.stat().st_size < 5e6
