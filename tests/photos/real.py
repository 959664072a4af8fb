"""The real photos in $FASTNET_DATA/photos, and changes that should not alter their reading."""

import csv
import os
from pathlib import Path
from typing import NamedTuple

from PIL import Image, ImageOps

from .pages import recompressed


class Case(NamedTuple):
    path: Path
    lines: list[str]
    ordered: bool
    set_aside: bool  # Every third photo was kept unseen while the reader was developed.

    def image(self):
        with Image.open(self.path) as image:
            upright = ImageOps.exif_transpose(image).convert("RGBA")
        return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert(
            "RGB"
        )


def cases():
    folder = Path(os.environ["FASTNET_DATA"]).expanduser() / "photos"
    rows = csv.DictReader((folder / "truth.tsv").read_text("utf-8").splitlines(), delimiter="\t")
    return [
        Case(folder / row["file"], row["truth"].split("/"), row["order"] != "any", index % 3 == 2)
        for index, row in enumerate(rows)
    ]


def turned(image, degrees):
    corner = image.getpixel((0, 0))
    return image.rotate(degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=corner)


CHANGES = {
    "halved": lambda image: ImageOps.scale(image, 0.5),
    "doubled": lambda image: ImageOps.scale(image, 2),
    "turned left": lambda image: turned(image, 5),
    "turned right": lambda image: turned(image, -5),
    "inverted": ImageOps.invert,
    "recompressed": lambda image: recompressed(image, 40),
}
