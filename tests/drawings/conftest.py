import sys
from pathlib import Path

import pytest

sys.path.append(str(Path(__file__).parents[2]))  # The generators live in scripts/.

from fastnet.reading import read_drawing
from scripts.lettering import drawings, fonts


@pytest.fixture
def save(tmp_path):
    """Write a PDF, given its bytes or a page's contents."""

    def save(content, *details):
        path = tmp_path / "drawing.pdf"
        path.write_bytes(
            content if isinstance(content, bytes) else drawings.pdf([content], *details)
        )
        return path

    return save


@pytest.fixture
def read(save):
    return lambda *page: [string.text for string in read_drawing(save(*page))]


@pytest.fixture
def installed():
    def installed(font):
        try:
            return fonts.load(font)
        except FileNotFoundError as error:
            pytest.skip(str(error))

    return installed
