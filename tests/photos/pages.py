"""Synthetic photos of handwriting, and the score of a reading."""

import io
from collections import Counter

import cv2
import numpy as np
from PIL import Image

from fastnet.reading.digits import glyphs, pen

LINES = ["01234", "56789"]
INKS = [(20, 20, 25), (30, 45, 150), (190, 35, 40), (20, 115, 60), (125, 125, 130)]
PAPERS = [(250, 250, 250), (245, 240, 220), (250, 235, 130), (220, 228, 240)]
KINDS = "plain", "ruled", "squared", "desk", "board", "touching", "broken", "single", "dense"


def by_pen(digit, rng, height, width):
    forms = pen.FORMS[digit]
    return pen.draw(pen.strokes(forms[rng.integers(len(forms))], rng, care=1.5), height, width)


def by_mnist(X, y):
    """Return a hand that traces these images with a pen of any width."""

    def hand(digit, rng, height, width):
        image = X[rng.choice(np.flatnonzero(y == digit))].reshape(28, 28)
        ink = cv2.GaussianBlur(cv2.resize(image, (168, 168)), (0, 0), 3)
        ink = (ink > 0.88 * np.maximum(cv2.dilate(ink, glyphs.disc(9)), 110)).astype("u1") * 255
        if (growth := int(120 * width / height) - 6) > 1:
            ink = cv2.dilate(ink, glyphs.disc(growth))
        return glyphs.resized(glyphs.trimmed(ink), height / 120)

    return hand


def smooth_noise(rng, shape, cells):
    noise = rng.normal(size=cells if isinstance(cells, tuple) else (cells, cells)).astype("f4")
    return cv2.resize(noise, shape[::-1], interpolation=cv2.INTER_CUBIC)


def written(lines, rng, size=(900, 600), height=60, width=4, hand=by_pen, touch=0, breaks=0):
    """Return how much ink covers each pixel, with the lines centred on the page."""
    cover = np.zeros(size[::-1], np.uint8)
    pitch = min(2 * height, 0.75 * size[1] / len(lines))
    for row, line in enumerate(lines):
        groups = []
        for digit in line:
            ink = hand(int(digit), rng, height * rng.uniform(0.85, 1.1), width)
            if rng.random() < breaks:
                ink[int(len(ink) * rng.uniform(0.2, 0.8)) :][: max(2, int(height / 14))] = 0
            if groups and rng.random() < touch:
                ink = glyphs.trimmed(pen.side_by_side([groups.pop(), ink], rng))
            groups.append(ink)
        gaps = height * rng.uniform(0.15, 0.5, len(groups))
        x = (size[0] - sum(ink.shape[1] for ink in groups) - gaps[:-1].sum()) / 2
        for ink, gap in zip(groups, gaps, strict=True):
            y = size[1] / 2 + (row - (len(lines) - 1) / 2) * pitch + height * rng.normal(0, 0.04)
            patch = cover[max(0, int(y - len(ink) / 2)) :, max(0, int(x)) :]
            patch = patch[: len(ink), : ink.shape[1]]
            np.maximum(patch, ink[: len(patch), : patch.shape[1]], out=patch)
            x += ink.shape[1] + gap
    return cover


def photographed(cover, rng, kind="plain", ink=INKS[1], paper=PAPERS[0], pitch=50, turn=0):
    """Return a picture of this ink on paper, seen askew, in uneven light, with noise."""
    shape, size = cover.shape, np.array(cover.shape[::-1])
    rules = np.zeros(shape, np.float32)
    if kind in ("ruled", "squared"):
        rules[np.arange(shape[0]) % pitch < 1 + shape[1] // 800] = 1
    if kind == "squared":
        rules[:, np.arange(shape[1]) % pitch < 1 + shape[1] // 800] = 1
    pressure = np.clip(0.9 + 0.1 * smooth_noise(rng, shape, 40), 0, 1)
    page = np.float32(paper) * (
        1 - rules[..., None] * np.float32([1, 0.9, 0.6]) * rng.uniform(0.15, 0.5)
    )
    page *= 1 - (cover * pressure / 255)[..., None] * (1 - np.float32(ink) / 255)
    if kind == "board":
        page = 290 - page

    corners = np.float32([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    rotation = cv2.getRotationMatrix2D(size / 2, turn, 0.75 if kind == "desk" else 1)
    moved = cv2.transform(corners[None], rotation)[0] + rng.normal(0, 0.012, (4, 2)) * size
    view = cv2.getPerspectiveTransform(corners.astype("f4"), moved.astype("f4"))
    page = cv2.warpPerspective(page, view, size, borderMode=cv2.BORDER_REPLICATE)
    if kind == "desk":
        on_page = cv2.warpPerspective(np.ones(shape, "f4"), view, size)[..., None]
        page = page * on_page + _desk(rng, shape) * (1 - on_page)

    shadow = 1 / (1 + np.exp(np.clip(smooth_noise(rng, shape, 3) * rng.uniform(3, 40), -30, 30)))
    light = rng.uniform(0.7, 0.95) + 0.05 * smooth_noise(rng, shape, 3)
    page *= (light * (1 - rng.uniform(0, 0.45) * shadow))[..., None]
    page = cv2.GaussianBlur(page, (0, 0), rng.uniform(0.5, 1.1))
    page += rng.standard_normal((*shape, 1), "f4") * rng.uniform(1, 5)
    return recompressed(Image.fromarray(page.clip(0, 255).astype(np.uint8)), 85)


def _desk(rng, shape):
    cells = [(150, 6), (6, 150), (120, 160), (25, 30)][rng.integers(4)]
    grain = 1 + rng.uniform(0.05, 0.25) * smooth_noise(rng, shape, cells)
    desk = grain[..., None] * np.float32(
        [(150, 105, 65), (60, 60, 65), (190, 175, 140)][rng.integers(3)]
    )
    for _ in range(6):
        ends = (rng.random((2, 2)) * shape[::-1]).astype(int).tolist()
        cv2.line(desk, *ends, rng.uniform(0, 220, 3).tolist(), int(rng.integers(2, 30)))
    return desk


def random_page(kind, seed, hand=by_pen):
    """Return a picture of one of the KINDS, with all else drawn at random, and its lines."""
    rng = np.random.default_rng([seed, KINDS.index(kind)])
    size, height = (1000, 750), rng.uniform(28, 95)
    rows, columns = rng.integers(1, 4), rng.integers(3, int(700 / height) + 1)
    if kind == "single":
        size, height, rows, columns = (400, 400), rng.uniform(150, 300), 1, 1
    if kind == "dense":
        height, rows, columns = 24, 15, 25
    lines = ["".join(map(str, rng.integers(10, size=columns))) for _ in range(rows)]
    width = max(2, height * rng.uniform(0.03, 0.14))
    flaws = {"touch": 0.3 * (kind == "touching"), "breaks": 0.5 * (kind == "broken")}
    cover = written(lines, rng, size, height, width, hand, **flaws)
    ink, paper = INKS[rng.integers(len(INKS))], PAPERS[rng.integers(len(PAPERS))]
    pitch, turn = int(height * rng.uniform(0.6, 1.6)), rng.uniform(-8, 8)
    return photographed(cover, rng, kind, ink, paper, pitch, turn), lines


def recompressed(image, quality):
    file = io.BytesIO()
    image.save(file, "JPEG", quality=quality)
    return Image.open(file).convert("RGB")


def score(read, truth, ordered=True):
    """Return one minus the edit distance over the true length, and at least 0."""
    read, truth = "".join(read), "".join(truth)
    if not ordered:
        distance = max(len(read), len(truth)) - (Counter(read) & Counter(truth)).total()
        return max(0, 1 - distance / len(truth))
    costs = list(range(len(truth) + 1))
    for i, seen in enumerate(read, 1):
        before, costs = costs, [i]
        for j, true in enumerate(truth):
            costs.append(min(before[j] + (seen != true), before[j + 1] + 1, costs[j] + 1))
    return max(0, 1 - costs[-1] / len(truth))
