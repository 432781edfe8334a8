"""Divide one flow into regions of coherent motion."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from sureflow.analysis.potential import lengths
from sureflow.analysis.samples import positive
from sureflow.flow import Bools, Floats, Flow, FlowLike, as_flow

_REACH = 4  # px: how far an estimate smears a motion boundary to each side
_LEAST_CORE = 16  # px
_STRIDE = 0.01  # px of flow that a step of one pixel costs, so that ties go to the nearer region


def segment(flow: FlowLike, jump: float = 0.5) -> NDArray[np.int32]:
    """Label the connected regions within which the flow changes smoothly.

    A surface that turns, zooms or slants is one region. Two objects with the same velocity are
    two, unless they touch. A region narrower than about 12 px joins its neighbour.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
        Its `boundaries`, if it has them, always divide regions.
    jump : float
        The least difference in px between two motions that divides them.

    Returns
    -------
    int32 (H, W) array
        1 for the largest region, 2 for the next, and so on. 0 where the flow is not valid or is
        coherent nowhere within reach, and everywhere across a scene cut.
    """
    flow = as_flow(flow)
    positive("jump", jump)
    if flow.cut:
        return np.zeros(flow.shape, np.int32)
    cores, _ = ndimage.label(flow.valid & ~_near_edges(flow, jump))
    cores[np.bincount(cores.ravel())[cores] < _LEAST_CORE] = 0
    labels = _grown(cores, flow) if cores.any() else cores
    sizes = np.bincount(labels.ravel())[1:]
    ranks = np.argsort(np.argsort(-sizes, kind="stable")) + 1
    ranked: NDArray[np.int32] = np.r_[0, ranks].astype(np.int32)[labels]
    return ranked


def _near_edges(flow: Flow, jump: float) -> Bools:
    """Where the flow's second difference, which no affine motion has, shows a jump."""
    edges = np.zeros(flow.shape, bool) if flow.boundaries is None else flow.boundaries.copy()
    before, here, after = slice(-2 * _REACH), slice(_REACH, -_REACH), slice(2 * _REACH, None)
    sigma = np.zeros(flow.shape) if flow.sigma is None else flow.sigma
    for axis in (0, 1):
        vectors, doubt = flow.vectors.swapaxes(0, axis), sigma.swapaxes(0, axis)
        valid, marked = flow.valid.swapaxes(0, axis), edges.swapaxes(0, axis)
        bend = _lengths(vectors[before] - 2 * vectors[here] + vectors[after])
        # Only the surest of the three counts, since an edge itself raises sigma.
        noise = np.minimum(np.minimum(doubt[before], doubt[after]), doubt[here])
        known = valid[before] & valid[here] & valid[after]
        marked[here] |= known & (bend > np.maximum(jump, noise))
    closed: Bools = ndimage.maximum_filter(edges, 3)  # the middle of a ramp does not bend
    return closed


def _grown(cores: NDArray[np.int32], flow: Flow) -> NDArray[np.int32]:
    """Give each other pixel to the core that the path with the least change of flow leads to."""
    free, valid, width = cores == 0, flow.valid, cores.shape[1]
    down, right = np.zeros((2, *cores.shape), bool)
    down[:-1] = valid[:-1] & valid[1:] & (free[:-1] | free[1:])
    right[:, :-1] = valid[:, :-1] & valid[:, 1:] & (free[:, :-1] | free[:, 1:])
    above, left = np.flatnonzero(down), np.flatnonzero(right)
    if not len(above) + len(left):
        return cores
    # The graph holds only the pixels that these steps touch: a small share of the frame.
    steps = np.array([np.r_[above, left], np.r_[above + width, left + 1]])
    pixels, ends = np.unique(steps, return_inverse=True)
    one, other = flow.vectors.reshape(-1, 2).take(steps, axis=0)
    graph = sparse.csr_array(
        (_lengths(one - other) + _STRIDE, tuple(ends)), shape=(len(pixels),) * 2
    )
    labels = cores.take(pixels)
    *_, sources = sparse.csgraph.dijkstra(
        graph, False, np.flatnonzero(labels), return_predecessors=True, min_only=True
    )
    grown = cores.copy()
    grown.put(pixels, np.where(sources < 0, 0, labels[np.maximum(sources, 0)]))
    return grown


def _lengths(vectors: Floats) -> Floats:
    return lengths(np.moveaxis(vectors, -1, 0))
