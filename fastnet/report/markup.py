"""One HTML file of pictures, which needs nothing else to open. Users' text in it stays text."""

import base64
import hashlib
import html
import io
import os
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from importlib import resources

import matplotlib.style
from matplotlib.figure import Figure

from fastnet import files
from fastnet.report import style
from fastnet.text import printable

# The browser sets the pictures' text, so it can show any script.
SVG_STYLE = {
    "svg.fonttype": "none",
    "svg.hashsalt": "fastnet",
    "font.sans-serif": ["Helvetica", "Arial", "Liberation Sans", "DejaVu Sans"],
}
RASTER_DPI = 200

PAGE = """<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline';
    script-src 'sha256-{hash}'">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{css}</style>
</head>
<body>
<header>
<p class="kicker">fastnet report</p>
<h1>{title}</h1>
{table}
{notes}
<dl class="facts">{facts}</dl>
</header>
<main>
{panels}
<section><h2>Settings</h2><dl class="settings">{settings}</dl></section>
</main>
<script>{script}</script>
</body>
</html>
"""


def write(
    path: str | os.PathLike[str],
    title: str,
    facts: Mapping[str, object],
    panels: Iterable[str],
    settings: Mapping[str, object],
    table: Sequence[Sequence[object]] = (),
    notes: Sequence[str] = (),
) -> None:
    """Write the page. `panels` must be lazy, so that they are drawn in the page's style."""
    with matplotlib.style.context(["default", SVG_STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        drawn = "\n".join(panels)
    script = _asset("movie.js")
    page = PAGE.format(
        title=_text(title),
        css=_asset("page.css"),
        table=_table(table),
        notes="".join(f"<p>{_text(note)}</p>" for note in notes),
        facts=_definitions(facts),
        panels=drawn,
        settings=_definitions(settings),
        script=script,
        hash=as_base64(hashlib.sha256(script.encode()).digest()),
    )
    with files.replacing(path) as file:
        file.write(page.encode())


def picture(title: str, draw: Callable[..., object], caption: str) -> str:
    """Return a panel with what `draw` puts on the axes that it is given."""
    return panel(title, f'<img alt="{title}" src="{_svg(draw)}">', caption)


def _svg(draw: Callable[..., object]) -> str:
    figure, file = Figure(style.SIZE, layout="constrained"), io.BytesIO()
    draw(figure.add_subplot())
    figure.savefig(file, format="svg", dpi=RASTER_DPI, metadata={"Date": None})
    return f"data:image/svg+xml;base64,{as_base64(file.getvalue())}"


def panel(title: str, content: str, caption: str) -> str:
    return f"<section><h2>{title}</h2><p>{caption}</p>\n{content}</section>"


def _table(rows: Sequence[Sequence[object]]) -> str:
    lines = [
        "".join(f"<{tag}>{_text(cell)}</{tag}>" for cell in row)
        for index, row in enumerate(rows)
        for tag in ["td" if index else "th"]
    ]
    return "<table>" + "".join(f"<tr>{line}</tr>" for line in lines) + "</table>" if rows else ""


def _definitions(terms: Mapping[str, object]) -> str:
    return "".join(f"<div><dt>{_text(k)}</dt><dd>{_text(v)}</dd></div>" for k, v in terms.items())


def _text(value: object) -> str:
    return html.escape(printable(str(value)))


def as_base64(content: bytes) -> str:
    return base64.b64encode(content).decode()


def _asset(name: str) -> str:
    return resources.files("fastnet.report").joinpath(name).read_text("utf-8")
