"""Black bars and burnt-in overlays: the parts of a frame that do not show the scene."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow.analysis.samples import Doubles, Indices, Window
from sureflow.flow import Bools, Flow
from sureflow.frames import FramePair

CELL = 8  # px

_LINES, _STRIDE = 16, 4  # bars are sought along so many lines, at steps of so many px
_BLANK = 30.0  # px² of a measurement's variance: its patch shows nothing
_DRIFT = 0.5  # px that a bar's vectors may stray across it
_RIM = 8  # px of the picture that a bar's edge holds back
_PINNED, _PINNED_SHARE = 0.1, 0.05  # an overlay's motion at most: px, and of the picture's
_LEAST_MOTION, _MOST = 0.25, 0.75  # px that this share of the picture must move by
_UNCHANGED, _UNCHANGED_SHARE = 0.005, 0.3  # of a cell's contrast, and of its pixels


class Overlays(NamedTuple):
    """The result of `find_overlays`."""

    picture: Window
    """What lies between any bars."""
    cells: Bools
    """True for each square of `CELL` px that an overlay touches."""

    def cover(self, points: Doubles | Indices) -> Bools:
        """For each (x, y) of the frame, whether a bar or an overlay is there."""
        (rows, columns), (x, y) = self.picture, points.astype(np.intp).T
        inside = (rows.start <= y) & (y < rows.stop) & (columns.start <= x) & (x < columns.stop)
        covered: Bools = ~inside | self.cells[y // CELL, x // CELL]
        return covered

    def scene(self, shape: tuple[int, int]) -> Bools | None:
        """bool (H, W): the pixels that show the scene; None if all do."""
        if self.picture == whole(shape) and not self.cells.any():
            return None
        shown = np.zeros(shape, bool)
        shown[self.picture] = ~self.cells.repeat(CELL, axis=1).repeat(CELL, axis=0)[self.picture]
        return shown


def whole(shape: tuple[int, ...]) -> Window:
    return slice(0, shape[0]), slice(0, shape[1])


def find_overlays(flow: Flow, pair: FramePair | None = None) -> Overlays:
    """The bars, and whatever is pinned to the frame while most of the picture moves.

    A thing in the scene can keep its place too. Given the `pair`, the camera's noise tells it
    from an overlay, which has none.
    """
    picture, (height, width) = picture_window(flow), flow.shape
    cells = np.zeros((-(-height // CELL), -(-width // CELL)), bool)
    inner = tuple(slice(-(-side.start // CELL), side.stop // CELL) for side in picture)
    middles = np.s_[CELL // 2 :: CELL, CELL // 2 :: CELL]
    vectors, valid = flow.vectors[middles][inner], flow.valid[middles][inner]
    speeds = np.maximum(abs(vectors[..., 0]), abs(vectors[..., 1]))
    some = speeds[::2, ::2][valid[::2, ::2]]
    motion = float(np.sort(some)[int(len(some) * (1 - _MOST))]) if len(some) else 0.0
    if motion > _LEAST_MOTION:
        cells[inner] = valid & (speeds < min(_PINNED, _PINNED_SHARE * motion))
        if pair is not None and cells.any():
            cells[cells] = _unchanged(pair, *np.nonzero(cells))
    for lines in (cells, cells.T):  # the cells around hold its edge
        lines[1:] |= lines[:-1]
        lines[:-1] |= lines[1:]
    return Overlays(picture, cells)


def picture_window(flow: Flow) -> Window:
    """The rows and columns between a letterbox's or a pillarbox's bars, less their rims."""
    rows, columns = whole(flow.shape)
    for _ in range(2):  # bars on one axis can hide the edges of those on the other
        columns = _between_bars(flow, rows, axis=1)
        before, rows = rows, _between_bars(flow, columns, axis=0)
        if rows == before:
            break
    return rows, columns


def _between_bars(flow: Flow, span: slice, axis: int) -> slice:
    """Bars come in pairs, equally wide, and each ends in an edge that is as long as the picture."""
    length = flow.shape[axis]
    places, everything = np.arange(0, length, _STRIDE), slice(0, length)
    lines = np.linspace(span.start, span.stop, 2 * _LINES + 1)[1::2].astype(np.intp)
    if len(places) < 8:
        return everything
    outer = flow.vectors.swapaxes(0, axis)[places[[1, -2], None], lines, 1 - axis]
    if (abs(outer) > _DRIFT).mean() > 0.25 or not _barlike(
        flow, places[[1, -2]], lines, axis
    ).all():
        return everything
    if not len(edges := np.flatnonzero(~_barlike(flow, places, lines, axis))):
        return everything
    before, after = edges[0], len(places) - 1 - edges[-1]
    start, stop = int(places[before]) + _RIM, int(places[edges[-1]]) + _STRIDE - _RIM
    paired = abs(before - after) <= 2 + 0.05 * before
    return slice(start, stop) if paired and start < stop else everything


def _barlike(flow: Flow, places: Indices, lines: Indices, axis: int) -> Bools:
    """For each place along `axis`, whether most of the lines are blank there.

    Where only vectors are known, standing still has to do. Since a fixed camera's background
    does that too, what moves must then reach across nearly all of the lines to end a bar.
    """
    along, across = np.meshgrid(places, lines)
    x, y = (along, across) if axis else (across, along)
    measured = flow.measured_near(np.column_stack([x.ravel(), y.ravel()]).astype(float))
    if measured is None:
        moving = abs(flow.vectors[y, x]).max(axis=-1) > 2 * _PINNED
        return np.asarray(moving.mean(axis=0) < 0.9)
    blank = measured.covariance[:, 0, 0] + measured.covariance[:, 1, 1] > _BLANK
    ends = measured.points + measured.vectors
    blank &= ((ends >= 0) & (ends < flow.shape[::-1])).all(axis=1)  # or else it has left the view
    nodes, own = measured.points[:, 1 - axis].astype(np.intp), places // measured.step
    counts = np.bincount(nodes // measured.step, blank, own[-1] + 1)[own]
    return np.asarray(counts > len(lines) / 2)


def _unchanged(pair: FramePair, rows: Indices, columns: Indices) -> Bools:
    """For each of some whole cells, whether a good part of it is the same in both frames."""
    y, x = np.indices((CELL, CELL)).reshape(2, -1)
    at = rows[:, None] * CELL + y, columns[:, None] * CELL + x, min(1, pair.first.shape[2] - 1)
    first, second = pair.first[at].astype(float), pair.second[at].astype(float)
    same = abs(second - first) < _UNCHANGED * np.ptp(first, axis=1, keepdims=True)
    unchanged: Bools = same.mean(axis=1) >= _UNCHANGED_SHARE
    return unchanged
