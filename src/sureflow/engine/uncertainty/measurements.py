"""What the nodes measured, before it was mixed with their neighbours' flow."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sureflow.engine.layout import ENERGY, FLOW, MEAN, RESIDUAL, SHAPE, USABLE, Grid
from sureflow.flow import Bools, Doubles, Floats, Measurements

_FINEST = 0.002  # px²: the variance that is left when a patch matches exactly


def measurements_near(
    nodes: Grid, size: int, points: Doubles, vectors: Floats
) -> Measurements | None:
    """From each node, of `size` px, that holds one of the (x, y) points.

    Nodes are left out where `vectors` no longer follow from them, and all if that is most.
    """
    column, row = (points // size).astype(np.intp).T
    y, x = np.divmod(np.unique(row * nodes.columns + column), nodes.columns)
    kept = _unedited(nodes, size, x, y, vectors)
    if not 2 * np.count_nonzero(kept) > len(kept):
        return None
    x, y = x[kept], y[kept]
    (xx, xy), scale = nodes.read(SHAPE, 2)[y, x].astype(float).T, size / nodes.step
    energy, residual, usable = (nodes.read(k)[y, x, 0] for k in (ENERGY, RESIDUAL, USABLE))
    # One patch's own residual can be small by chance.
    variance = (residual + np.median(residual) + 1e-3) / (energy * usable + 1e-6) + _FINEST
    shapes = np.column_stack([1 - xx, -xy, -xy, xx]) / (xx * (1 - xx) - xy * xy)[:, None]
    return Measurements(
        np.column_stack([x, y]) * size + (size - 1) / 2,
        nodes.read(MEAN, 2)[y, x].astype(float) * scale,
        (shapes * variance[:, None] * scale**2).reshape(-1, 2, 2),
        size,
    )


def _unedited(
    nodes: Grid, size: int, x: NDArray[np.intp], y: NDArray[np.intp], vectors: Floats
) -> Bools:
    """Whether the pixel in each node's middle still holds what was interpolated there."""
    column = np.minimum(x * size + size // 2, vectors.shape[1] - 1)
    row = np.minimum(y * size + size // 2, len(vectors) - 1)
    written = nodes.interpolate(FLOW, 2, (column + 0.5) / size - 0.5, (row + 0.5) / size - 0.5)
    same: Bools = np.isclose(vectors[row, column], written * size / nodes.step, 1e-4, 1e-5).all(1)
    return same
