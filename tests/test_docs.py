"""The manual's Python examples run. The blocks of one page share their variables."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"^```python\n(.*?)^```", re.MULTILINE | re.DOTALL)
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=lambda p: p.name
)
def test_examples_run(page, monkeypatch, tmp_path):
    monkeypatch.setattr("fastnet.io.datasets.MNIST_MIRRORS", [])  # No example may download.
    monkeypatch.chdir(tmp_path)
    text, variables = page.read_text("utf-8"), {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        padding = "\n" * text.count("\n", 0, block.start(1))  # So tracebacks give the page's lines.
        exec(compile(padding + block[1], page, "exec"), variables)
