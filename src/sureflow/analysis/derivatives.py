"""Divergence and vorticity."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from sureflow.analysis.samples import Doubles, positive
from sureflow.flow import Floats, FlowLike, as_flow


def divergence(flow: FlowLike, radius: float = 4.0) -> Floats:
    """du/dx + dv/dy for each frame: the rate at which areas grow.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
    radius : float
        The deviation in px of the Gaussian window in which a plane is fitted to the flow. Vectors
        weigh by their certainty, and a linear flow comes out exactly, even at a hole or an edge.

    Returns
    -------
    float32 (H, W) array
        NaN where the flow is not valid or the window holds too little.
    """
    (u_x, _), (_, v_y) = _slopes(flow, radius)
    return np.asarray(u_x + v_y, np.float32)


def vorticity(flow: FlowLike, radius: float = 4.0) -> Floats:
    """dv/dx - du/dy for each frame: twice the turn in radians, positive if clockwise on screen.

    The parameters and the result are as for `divergence`.
    """
    (_, u_y), (v_x, _) = _slopes(flow, radius)
    return np.asarray(v_x - u_y, np.float32)


def _slopes(flow: FlowLike, radius: float) -> list[tuple[Doubles, Doubles]]:
    """The x and y slopes of u, then of v."""
    flow = as_flow(flow)
    positive("radius", radius)
    known = flow.valid & (not flow.cut)
    weights = known / (1.0 if flow.sigma is None else flow.sigma.astype(float) ** 2 + 1e-4)
    y, x = np.indices(flow.shape, float, sparse=True)

    def total(values: Doubles | float) -> Doubles:
        sums: Doubles = ndimage.gaussian_filter(weights * values, radius, mode="constant")
        return sums

    mass = np.where(known, total(1.0), np.nan)
    mean_x, mean_y = total(x) / mass, total(y) / mass

    def spread(values: Doubles, mean: Doubles) -> tuple[Doubles, Doubles]:
        return total(values * x) / mass - mean * mean_x, total(values * y) / mass - mean * mean_y

    (xx, xy), (_, yy) = spread(x, mean_x), spread(y, mean_y)
    determinant = xx * yy - xy**2
    determinant[determinant < 1e-4] = np.nan
    moments = (spread(part, total(part) / mass) for part in np.moveaxis(flow.vectors, -1, 0))
    return [((yy * a - xy * b) / determinant, (xx * b - xy * a) / determinant) for a, b in moments]
