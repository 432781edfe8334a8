"""Fit a flow's vectors to what a format can hold."""

import math

import numpy as np

from sureflow.errors import InputError
from sureflow.flow import Floats, Flow


def filled(flow: Flow, unknown: float = math.nan) -> Floats:
    """The vectors, with a format's marker in the place of those that are unknown."""
    if flow.valid.all():
        return flow.vectors
    return np.where(flow.valid[..., None], flow.vectors, np.float32(unknown))


def adopted(vectors: Floats, sigma: Floats | None = None) -> Flow:
    """As `Flow(vectors, sigma=sigma)`, without copying arrays that nobody else holds."""
    valid = np.isfinite(vectors).view(np.uint16)[..., 0] == 0x0101  # both components at once
    if not valid.all():
        np.copyto(vectors.view(np.int64)[..., 0], 0, where=~valid)
    return Flow.deferred(vectors, {"valid": valid, "sigma": sigma}.get)


def check_range(vectors: Floats, low: float, high: float) -> None:
    """Refuse vectors that a format cannot hold. NaN, which stands for unknown, passes."""
    outside = vectors[(vectors < low) | (vectors > high)]
    if outside.size:
        raise InputError(
            f"the format holds {low:g} to {high:g} px, and this flow has {outside[0]:g}; use .npz"
        )
