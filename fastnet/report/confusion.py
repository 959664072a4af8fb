"""The confusion matrix: as numbers, as squares, and as a movie."""

from typing import Any

import numpy as np
from matplotlib.animation import FuncAnimation
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array

from fastnet.architecture import Array
from fastnet.report import style
from fastnet.report.recorder import MOVIE_STEPS
from fastnet.report.study import Study

MOST_NUMBERED, MOST_SQUARED, MOST_RULED = 10, 100, 30  # Classes.
FRAME_MILLISECONDS = 90
SLANT: dict[str, Any] = {"rotation": 50, "ha": "right", "va": "center", "rotation_mode": "anchor"}
CORNERS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2


def counts(truth: Array, guesses: Array, shown: Array) -> Array:
    """Count the rows of each shown class (down) that were taken for each (across)."""
    kept, size = np.isin(truth, shown) & np.isin(guesses, shown), len(shown)
    cells = np.searchsorted(shown, truth[kept]) * size + np.searchsorted(shown, guesses[kept])
    return np.bincount(cells, minlength=size * size).reshape(size, size)


def sides(matrices: Array) -> Array:
    """Return each square's side. Its area is the count, and the largest nearly fills its cell."""
    return 0.92 * np.sqrt(matrices / max(1, matrices.max()))


def frames(study: Study) -> tuple[Array, Array, Array, Array]:
    """Return the classes in the movie, and each frame's step, accuracy and sides of squares."""
    looks, truth, guesses = study.recording()
    shown, early = study.hardest(MOST_SQUARED), guesses[looks <= MOVIE_STEPS]
    matrices = np.array([counts(truth, guess, shown) for guess in early])
    return shown, looks[: len(early)], (early == truth).mean(axis=1), sides(matrices)


def ticks(study: Study, shown: Array) -> dict[int, str]:
    """Return the names that there is room for, by their place along a side of the matrix."""
    names = np.array(study.names)[shown].tolist()
    room = 26 if max(map(len, names)) == 1 else 12
    return dict(list(enumerate(names))[:: -(-len(names) // room)])


def confusion_numbers(study: Study, ax: Axes | None = None) -> Axes:
    """Count how each class was classified. Of more than ten, show the ten most confused."""
    shown = study.hardest(MOST_NUMBERED)
    matrix, ax = counts(study.truth, study.guesses(), shown), _grid(study, shown, ax)
    right = np.eye(len(shown), dtype=bool)
    shades = to_rgba_array(np.where(right, style.BLUE, style.ORANGE).ravel()).reshape(-1, 4)
    shades[:, 3] = np.where(right, 0.12, 0.55 * matrix / max(1, matrix[~right].max())).ravel()
    ax.add_collection(PolyCollection(_squares(np.ones(matrix.shape)), color=shades, linewidth=0))
    size = min(style.TEXT, 35 / len(str(matrix.max())))
    for (row, column), count in np.ndenumerate(matrix):
        colour = style.FAINT if not count else style.BLUE if row == column else style.INK
        ax.text(column, row, str(count), color=colour, size=size, ha="center", va="center_baseline")
    return ax


def confusion_squares(study: Study, ax: Axes | None = None) -> Axes:
    """Draw each count as a square of that area. Of over 100 classes, show the most confused."""
    shown = study.hardest(MOST_SQUARED)
    ax = _grid(study, shown, ax)
    _add_squares(ax, sides(counts(study.truth, study.guesses(), shown)))
    return ax


def confusion_movie(study: Study, ax: Axes | None = None) -> FuncAnimation:
    """Return the squares over the first 300 recorded steps, as a Matplotlib animation on `ax`."""
    shown, steps, accuracies, movie = frames(study)
    axes = _grid(study, shown, ax)
    squares = _add_squares(axes, movie[0])

    def show(frame: int) -> None:
        squares.set_verts(_squares(movie[frame]))
        title = f"Step {steps[frame]}: {accuracies[frame]:.0%} correct"
        axes.set_title(title, loc="left", size=style.TEXT, color=style.INK)

    return FuncAnimation(axes.figure.figure, show, len(steps), interval=FRAME_MILLISECONDS)


def _grid(study: Study, shown: Array, ax: Axes | None) -> Axes:
    ax, end = style.axes(ax), len(shown) - 0.5
    ax.set(xlim=(-0.5, end), ylim=(end, -0.5), aspect="equal", xlabel="Taken for", ylabel="Truth")
    named = ticks(study, shown)
    labels = [style.label(name) for name in named.values()]
    crowded = len(labels) * max(map(len, labels)) > 36
    ax.set_xticks(list(named), labels, **(SLANT if crowded else {}))
    ax.set_yticks(list(named), labels)
    edges = np.linspace(-0.5, end, len(shown) + 1 if len(shown) <= MOST_RULED else 2)
    for draw in ax.hlines, ax.vlines:
        draw(edges, -0.5, end, color=style.PAPER, linewidth=1, clip_on=False)
    return ax


def _squares(sides: Array) -> list[Array]:
    """Return the corners of a square in each cell."""
    centres = np.indices(sides.shape)[::-1].reshape(2, -1).T
    return list(centres[:, None] + sides.reshape(-1, 1, 1) * CORNERS)


def _add_squares(ax: Axes, sides: Array) -> PolyCollection:
    colours = to_rgba_array([style.ORANGE, style.BLUE])[np.eye(len(sides), dtype=int).ravel()]
    squares = PolyCollection(_squares(sides), facecolor=colours, linewidth=0, snap=False)
    squares.set_rasterized(len(sides) > MOST_RULED)  # Or a vector file would hold thousands.
    ax.add_collection(squares)
    return squares
