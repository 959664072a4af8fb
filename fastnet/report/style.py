"""The look that the pictures share. It is set on each axes, and never on Matplotlib's defaults."""

from collections.abc import Sequence

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.ticker import FuncFormatter

from fastnet.text import printable

INK, MUTED, FAINT, PAPER = "#1c2430", "#5d6878", "#c9ced6", "#eef0f3"
BLUE, ORANGE = "#0b5cad", "#d4500f"  # Right and wrong, or positive and negative.
COLOURS = [BLUE, ORANGE, "#12866b", "#8e4bb5", "#b08a00"]
SIGNED = LinearSegmentedColormap.from_list("signed", [ORANGE, PAPER, BLUE], N=255)
PIXELS = LinearSegmentedColormap.from_list("pixels", [PAPER, INK])
SIZE = 4.8, 4.0  # Inches: at a phone's width, a point is then about a pixel.
TEXT, SMALL = 10.5, 9.5


def shortened(name: str, length: int = 14) -> str:
    """Cut from the middle, since names that start alike often differ at the end."""
    text = printable(name)
    return text if len(text) <= length else f"{text[: length - 4]}…{text[-3:]}"


def label(name: str, length: int = 14) -> str:
    """Return a name that fits, and that Matplotlib will not read as mathematics."""
    return shortened(name, length).replace("$", r"\$")


def axes(ax: Axes | None) -> Axes:
    """Return these axes or new ones, without a frame."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
    ax.spines[:].set_visible(False)
    ax.tick_params(which="both", length=0, pad=5, labelsize=TEXT, labelcolor=MUTED)
    for axis in ax.xaxis, ax.yaxis:
        axis.label.set(size=TEXT, color=MUTED)
    return ax


def canvas(ax: Axes | None, width: float, height: float) -> Axes:
    """Return blank axes with square units, counted from the top left."""
    ax = axes(ax)
    ax.set(xlim=(0, width), ylim=(height, 0), aspect="equal", anchor="N", xticks=[], yticks=[])
    return ax


def accuracy_chart(ax: Axes | None, xlabel: str, xscale: str = "linear") -> Axes:
    ax = axes(ax)
    ax.set(xlabel=xlabel, xscale=xscale, axisbelow=True)
    ax.grid(color=PAPER, linewidth=1)
    ax.locator_params(axis="y", nbins=6, steps=[1, 2, 5, 10])
    ax.yaxis.set_major_formatter(
        FuncFormatter(lambda y, _: f"{round(100 * y, 4):g}%" if 0 <= y < 1.00001 else "")
    )
    ax.xaxis.set_major_formatter(FuncFormatter(lambda x, _: f"{x:,.0f}"))
    ax.tick_params(which="minor", labelbottom=False)
    return ax


def legend(ax: Axes, entries: Sequence[tuple[Artist, str]]) -> None:
    """Put a key above the axes, where it can hide no data."""
    key = ax.legend(
        [artist for artist, _ in entries],
        [""] * len(entries),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=2 if len(entries) == 4 else 3,
        borderaxespad=0.2,
        borderpad=0,
        columnspacing=1.2,
        handlelength=1.1,
        handletextpad=0.5,
        frameon=False,
        fontsize=TEXT,
    )
    for text, (_, name) in zip(key.texts, entries, strict=True):
        text.set(text=name, color=INK)  # Set afterwards, or a leading underscore would hide it.
