"""Redraw docs/images/digits.png, from a synthetic page."""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

from fastnet.reading import read_digits

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT / "tests"))
from photos import pages  # noqa: E402

rng = np.random.default_rng(3)
cover = pages.written(["3141592653", "2718281"], rng, (1200, 480), height=82, width=5, touch=0.15)
photo = pages.photographed(cover, rng, "squared", paper=pages.PAPERS[1], pitch=52, turn=3)
path = ROOT / "docs/images/digits.png"
read_digits(photo).annotate(path)
with Image.open(path) as picture:
    picture.quantize(64, Image.Quantize.MAXCOVERAGE, kmeans=2).save(path, optimize=True)
