"""Rebuild the model that `fastnet read-digits` ships. docs/photos.md describes its data."""

import argparse
from pathlib import Path

import cv2
import numpy as np

import fastnet
from fastnet.io import load_mnist
from fastnet.reading.digits import glyphs, pen
from fastnet.reading.digits.model import SHIPPED, without_optimizer

SIZES = 784, 400, 256, 256, 11
SYNTHETIC_ROWS, TOUCHING_ROWS, VALIDATION_ROWS = 80_000, 10_000, 10_000
DISTORTION = fastnet.Distortion((28, 28), rotation=12, scale=0.12, shear=0.15, shift=1, elastic=0.6)


def in_another_pen(row, rng):
    """Return an MNIST digit as ink: larger, wider or narrower, and with thinner or fatter lines."""
    size = round(84 * rng.uniform(0.75, 1.3)), 84
    ink = cv2.resize(row.reshape(28, 28), size, interpolation=cv2.INTER_CUBIC)
    ink = cv2.GaussianBlur(ink, (0, 0), 1.2)
    # Cutting at a share of the nearby peak thins a stroke without breaking it.
    peak = np.maximum(cv2.dilate(ink, glyphs.disc(7)), ink.max() // 2)
    return (ink > peak * rng.uniform(0.2, 0.9)).astype(np.uint8) * 255


def training_rows(X, y, rng):
    inks = (pen.worn(in_another_pen(row, rng), rng) for row in X)
    repenned = [glyphs.glyph(ink, rng.uniform(0.05, 0.14)) for ink in inks]
    touching = [
        glyphs.glyph(pen.side_by_side([glyphs.trimmed(in_another_pen(r, rng)) for r in pair], rng))
        for pair in X[rng.integers(len(X), size=(TOUCHING_ROWS, 2))]
    ]
    written, labels = pen.samples(SYNTHETIC_ROWS, rng)
    return (
        np.concatenate([X, np.reshape(repenned + touching, (-1, 784)), written]),
        np.concatenate([y, y, np.full(TOUCHING_ROWS, pen.NO_DIGIT), labels]),
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--epochs", type=int, default=80)
    parser.add_argument("--out", type=Path, default=SHIPPED)
    parser.add_argument(
        "--validate",
        action="store_true",
        help="hold out the last 10,000 training images, and score them instead of the test set",
    )
    arguments = parser.parse_args()

    X, y, X_scored, y_scored, scale = load_mnist()
    if arguments.validate:
        (X, X_scored), (y, y_scored) = (np.split(a, [-VALIDATION_ROWS]) for a in (X, y))
    network = fastnet.Network(SIZES, input_scale=scale, seed=arguments.seed)
    network.fit(
        *training_rows(X, y, np.random.default_rng(arguments.seed)),
        optimizer=fastnet.AdamW(0.003, weight_decay=0.05),
        epochs=arguments.epochs,
        batch_size=256,
        schedule="one_cycle",
        label_smoothing=0.03,
        distortion=DISTORTION,
    )
    without_optimizer(network).save(arguments.out)
    accuracy = np.mean(network.predict(X_scored) == y_scored)
    print(f"{'Validation' if arguments.validate else 'Test'} accuracy: {accuracy:.2%}")


if __name__ == "__main__":
    main()
