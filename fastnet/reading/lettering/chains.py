"""Join loose segments into chains. The result does not depend on how the file ordered them."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from fastnet.reading.lettering.paths import LineArt
from fastnet.reading.lettering.ragged import Array, bounds, firsts, spans

SNAP = 1e-6  # Points closer than this share of the page are one. PDFium's floats have 7 digits.
SCRAMBLER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Chains:
    """Runs of segments in one pen, each of which ends where the ink ends or forks."""

    segments: Array
    starts: Array
    counts: Array
    pens: Array
    colours: Array
    solid: Array  # Whether a chain is the edge of a fill.
    closed: Array
    centres: Array
    extents: Array  # Width and height, as one complex number.

    def __len__(self) -> int:
        return len(self.starts)

    def take(self, chains: Array) -> tuple[Array, Array]:
        """Return these chains' segments, and which of them each belongs to."""
        index, owners = spans(self.starts[chains], self.counts[chains])
        return self.segments[index], owners


def components(count: int, first: Array, second: Array) -> Array:
    """Label the nodes of a graph, given its edges, so that connected ones share a label."""
    graph = coo_array((np.ones(len(first), bool), (first, second)), (count, count))
    return connected_components(graph, directed=False)[1].astype(int)


def by_pen(points: Array, pens: Array) -> Array:
    """Return coordinates for a k-d tree, in which each pen has a distant layer of its own."""
    return np.column_stack([points.real, points.imag, pens * 1e9])


def join(art: LineArt, page_size: float) -> Chains | None:
    """Drop what is drawn twice, weld fills that share edges, and chain the rest."""
    snap = SNAP * page_size
    # An odd offset keeps round coordinates away from the edges of the cells.
    cells = np.floor((art.segments / snap).view(float).clip(-1e6, 3e6) + 0.382).astype(int) + 2**20
    keys = (art.pens[:, None] << 44) + (cells[:, ::2] << 22) + cells[:, 1::2]
    keys, first, edges = np.unique(keys.ravel(), return_index=True, return_inverse=True)
    points, pens, edges = art.segments.ravel()[first], keys >> 44, edges.reshape(-1, 2)
    filled = art.styles[art.pens, 1] < 0
    edges = np.vstack(
        [_strokes(edges[~filled]), _rims(edges[filled], art.subpaths[filled], points, pens, snap)]
    )
    if not len(edges):
        return None

    # Two segments are of one chain if they alone meet at a point.
    ends = edges.ravel()
    degrees = np.bincount(ends)
    order = np.argsort(ends, kind="stable")
    labels = components(len(edges), *(order[degrees[ends[order]] == 2] // 2).reshape(-1, 2).T)
    order = np.argsort(labels, kind="stable")
    edges, labels = edges[order], labels[order]
    starts, segments = firsts(labels), points[edges]
    left, bottom, right, top = bounds(segments, labels)
    pens = pens[edges[starts, 0]]
    return Chains(
        segments,
        starts,
        np.bincount(labels),
        pens,
        colours=art.styles[pens, 0],
        solid=art.styles[pens, 1] < 0,
        closed=np.logical_and.reduceat((degrees[edges] == 2).all(1), starts),
        centres=(left + right + 1j * (bottom + top)) / 2,
        extents=right - left + 1j * (top - bottom),
    )


def _tally(edges: Array) -> tuple[Array, Array]:
    """Return each edge once, whichever way it runs, and how often it occurs."""
    keys, counts = np.unique(edges.min(1) << 32 | edges.max(1), return_counts=True)
    return np.column_stack(np.divmod(keys, 2**32)), counts


def _strokes(edges: Array) -> Array:
    """Return each stroke once. One of no length is a dot, unless it lies on another."""
    edges = _tally(edges)[0]
    long = edges[:, 0] != edges[:, 1]
    return edges[long | ~np.isin(edges[:, 0], edges[long])]


def _rims(edges: Array, polygons: Array, points: Array, pens: Array, snap: float) -> Array:
    """Return the outline of some polygons, which may be the triangles of one shape."""
    long = edges[:, 0] != edges[:, 1]
    edges, polygons = edges[long], polygons[long]
    if not len(edges):
        return edges
    # A polygon that is drawn twice has the same sum of scrambled edges both times.
    scrambled = (edges.min(1) << 32 | edges.max(1)).astype(np.uint64) * SCRAMBLER
    scrambled = (scrambled ^ scrambled >> 29) * SCRAMBLER
    starts = firsts(polygons)
    kept = np.unique(np.add.reduceat(scrambled, starts), return_index=True)[1]
    counts = np.diff(starts, append=len(edges))[kept]
    index, owners = spans(starts[kept], counts)
    edges, tile = edges[index], counts[owners] <= 4
    tiles = _split(_unshared(edges[tile]), points, pens, snap)
    return _unshared(np.vstack([edges[~tile], tiles]))


def _unshared(edges: Array) -> Array:
    edges, counts = _tally(edges)
    return edges[counts % 2 == 1]


def _split(edges: Array, points: Array, pens: Array, snap: float) -> Array:
    """Cut edges where other tiles' corners lie on them, so that the parts can cancel."""
    corners = np.unique(edges)
    if len(corners) < 4:
        return edges
    start, end = points[edges].T
    tree = KDTree(by_pen(points[corners], pens[corners]))
    middles = by_pen((start + end) / 2, pens[edges[:, 0]])
    near = corners[tree.query(middles, min(16, len(corners)))[1]]
    offset = (points[near] - start[:, None]) / (end - start)[:, None]
    inside = (abs(offset.imag) * abs(end - start)[:, None] < snap) & (abs(offset.real - 0.5) < 0.5)
    inside &= (near != edges[:, 1:]) & (pens[near] == pens[edges[:, :1]])
    order = np.argsort(np.where(inside, offset.real, 1))
    stops = np.take_along_axis(np.where(inside, near, edges[:, 1:]), order, 1)
    stops = np.hstack([edges[:, :1], stops, edges[:, 1:]])
    moves = stops[:, :-1] != stops[:, 1:]
    return np.column_stack([stops[:, :-1][moves], stops[:, 1:][moves]])
