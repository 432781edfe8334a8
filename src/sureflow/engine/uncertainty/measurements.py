"""What the nodes measured, before it was mixed with their neighbours' flow."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from sureflow.engine.layout import ENERGY, MEAN, RESIDUAL, SHAPE, USABLE, Grid
from sureflow.flow import Measurements

_FINEST = 0.002  # px²: the variance that is left when a patch matches exactly


def measurements_near(nodes: Grid, size: int, points: NDArray[np.float64]) -> Measurements:
    """From each node, of `size` px, that holds one of the (x, y) points."""
    column, row = (points // size).astype(np.intp).T
    y, x = np.divmod(np.unique(row * nodes.columns + column), nodes.columns)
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
