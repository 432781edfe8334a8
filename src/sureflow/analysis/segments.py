"""Divide one flow into regions of coherent motion."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from sureflow.analysis.samples import positive
from sureflow.flow import Bools, Flow, FlowLike, as_flow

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
        bend = np.linalg.norm(vectors[before] - 2 * vectors[here] + vectors[after], axis=-1)
        # Only the surest of the three counts, since an edge itself raises sigma.
        noise = np.minimum(np.minimum(doubt[before], doubt[after]), doubt[here])
        known = valid[before] & valid[here] & valid[after]
        marked[here] |= known & (bend > np.maximum(jump, noise))
    closed: Bools = ndimage.maximum_filter(edges, 3)  # the middle of a ramp does not bend
    return closed


def _grown(cores: NDArray[np.int32], flow: Flow) -> NDArray[np.int32]:
    """Give each other pixel to the core that the path with the least change of flow leads to."""
    index = np.arange(cores.size).reshape(cores.shape)
    one = np.r_[index[:-1].ravel(), index[:, :-1].ravel()]
    other = np.r_[index[1:].ravel(), index[:, 1:].ravel()]
    labels, valid, vectors = cores.ravel(), flow.valid.ravel(), flow.vectors.reshape(-1, 2)
    needed = valid[one] & valid[other] & ((labels[one] == 0) | (labels[other] == 0))
    one, other = one[needed], other[needed]
    if not len(one):
        return cores
    costs = np.linalg.norm(vectors[one] - vectors[other], axis=-1) + _STRIDE
    graph = sparse.csr_array((costs, (one, other)), shape=(cores.size, cores.size))
    *_, sources = sparse.csgraph.dijkstra(
        graph, False, np.flatnonzero(labels), return_predecessors=True, min_only=True
    )
    return np.where(sources < 0, 0, labels[np.maximum(sources, 0)]).reshape(cores.shape)
