"""Other people's drawings, as they are and turned, scaled or shuffled."""

import os
import random
from contextlib import closing
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
import pytest

from fastnet.reading import read_drawing
from fastnet.reading.lettering.paths import Contents
from scripts.lettering import drawings

DATA = os.environ.get("FASTNET_DATA")
pytestmark = pytest.mark.skipif(not DATA, reason="needs the PDFs in $FASTNET_DATA/drawings")
COMPLETE = {"d1", "d6"}  # The truth of d4 omits its dimensions.


def transformed(source, target, matrix):
    with pdfium.PdfDocument(source) as old, pdfium.PdfDocument.new() as new:
        left, bottom, right, top = matrix.on_rect(*old[0].get_bbox())
        page = new.new_page(right - left, top - bottom)
        form = old.page_as_xobject(0, new).as_pageobject()
        form.transform(matrix.translate(-left, -bottom))
        page.insert_obj(form)
        page.gen_content()
        new.save(target)


def shuffled(source, target):
    """Draw each polyline or fill again, in a random order, and half of the polylines backwards."""
    with pdfium.PdfDocument(source) as document, closing(document[0]) as page:
        art, size = Contents(page).line_art(), page.get_size()
    rng, paths, cuts = random.Random(0), [], np.flatnonzero(np.diff(art.subpaths)) + 1
    for segments, pen in zip(np.split(art.segments, cuts), art.pens[[0, *cuts]], strict=True):
        colour, width = art.styles[pen]
        rgb = " ".join(f"{part / 255:.4f}" for part in int(colour).to_bytes(3))
        points = np.append(segments[0, 0], segments[:, 1])[:: rng.choice([1, -1])]
        style = f"{rgb} rg " if width < 0 else f"{rgb} RG {width:.4f} w "
        paths.append(style + drawings.path([points], "f" if width < 0 else "S"))
    rng.shuffle(paths)
    target.write_bytes(drawings.pdf(["".join(paths)], size))


CHANGES = {
    "original": lambda source, target: target.write_bytes(source.read_bytes()),
    "turned": lambda *paths: transformed(*paths, pdfium.PdfMatrix(0, -1, 1, 0)),
    "scaled": lambda *paths: transformed(*paths, pdfium.PdfMatrix().scale(0.37, 0.37)),
    "shuffled": shuffled,
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("name", ["d1", "d4", "d6"])
def test_words_are_recovered(tmp_path, name, change):
    source, path = Path(DATA, "drawings", f"{name}.pdf"), tmp_path / "changed.pdf"
    CHANGES[change](source, path)
    truth = source.with_suffix(".txt").read_text("utf-8").split()
    found, true = drawings.word_scores((string.text for string in read_drawing(path)), truth)
    print(f"{name}, {change}: {found:.1%} found, {true:.1%} true")
    assert found >= 0.9
    assert true >= 0.85 or name not in COMPLETE
