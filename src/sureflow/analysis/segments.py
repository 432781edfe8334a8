"""Divide one flow into regions of coherent motion."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage, sparse

from sureflow.analysis.merging import merged
from sureflow.analysis.overlays import picture_window, whole
from sureflow.analysis.potential import lengths
from sureflow.flow import Bools, Floats, Flow, FlowLike, as_flow
from sureflow.options import positive

_REACH = 4  # px: how far an estimate smears a motion boundary to each side
_LEAST_CORE = 16  # px
_STRIDE = 0.01  # px of flow that a step of one pixel costs, so that ties go to the nearer region
_TILE = 24  # px: the side of the fragments from which regions are built
_STEEP = 0.25  # of `jump`: a change from one pixel to the next that divides them fully...
_AWAY = 0.2  # ...and the share of that which counts away from any edge
_DIVIDING = 0.6  # the mean along a border that keeps two regions apart
_LEAST_PART = 1500  # px: a smaller region needs an outline with no gap


def segment(flow: FlowLike, jump: float = 0.5) -> NDArray[np.int32]:
    """Label the connected regions within which the flow changes smoothly.

    A surface that turns, zooms or slants is one region. Two objects with the same velocity are
    two, unless they touch. A region narrower than about 12 px joins its neighbour, as does one
    whose border with it is smooth for much of its length.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
        Its `boundaries`, if it has them, count as jumps.
    jump : float
        The least difference in px between two motions that divides them.

    Returns
    -------
    int32 (H, W) array
        1 for the largest region, 2 for the next, and so on. 0 in black bars and where the flow is
        not valid, and everywhere across a scene cut or if no part of the flow is smooth.
    """
    flow = as_flow(flow)
    positive("jump", jump)
    if (picture := picture_window(flow)) != whole(flow.shape):
        valid = np.zeros(flow.shape, bool)
        valid[picture] = flow.valid[picture]
        flow = Flow(flow.vectors, valid=valid, boundaries=flow.boundaries, cut=flow.cut)
    if flow.cut or not flow.valid.any():
        return np.zeros(flow.shape, np.int32)
    return _ranked(_regions(flow if flow.valid.all() else _filled(flow), jump) * flow.valid)


def _regions(flow: Flow, jump: float) -> NDArray[np.int32]:
    """Cut what is smooth into fragments, grow those over the edges, and join them up again."""
    edges = _near_edges(flow, jump)
    cores, _ = ndimage.label(~edges)
    cores[np.bincount(cores.ravel())[cores] < _LEAST_CORE] = 0
    fragments, count = _fragments(cores > 0)
    core_of = np.zeros(count + 1, np.int32)
    core_of[fragments] = cores
    fragments = _grown(fragments, flow) if count else fragments
    steps = _steps(fragments[:-1] != fragments[1:], fragments[:, :-1] != fragments[:, 1:])
    steps = steps[:, np.equal(*core_of[fragments.take(steps)])]  # a closed outline always divides
    change = np.minimum(_change(flow, steps) / (_STEEP * jump), 1)
    strengths = change * np.where(edges.take(steps).any(axis=0), np.float32(1), _AWAY)
    areas = np.bincount(fragments.ravel())
    return merged(areas, fragments.take(steps), strengths, _DIVIDING, _LEAST_PART).take(fragments)


def _filled(flow: Flow) -> Flow:
    """With the nearest valid pixel's values in each hole, so that a jump across one still shows."""
    nearest = tuple(
        ndimage.distance_transform_edt(~flow.valid, return_distances=False, return_indices=True)
    )
    sigma = None if flow.sigma is None else flow.sigma[nearest]
    boundaries = None if flow.boundaries is None else flow.boundaries & flow.valid
    return Flow(flow.vectors[nearest], sigma=sigma, boundaries=boundaries)


def _fragments(smooth: Bools) -> tuple[NDArray[np.int32], int]:
    """Label the parts that are connected within each tile."""
    height, width = smooth.shape
    padded = np.pad(smooth, [(0, -height % _TILE), (0, -width % _TILE)])
    tiles = padded.reshape(-1, _TILE, padded.shape[1] // _TILE, _TILE)
    within = np.zeros((3, 3, 3, 3), bool)
    within[1, :, 1, 1] = within[1, 1, 1, :] = True
    labels, count = ndimage.label(tiles, within)
    return labels.reshape(padded.shape)[:height, :width].copy(), count


def _ranked(labels: NDArray[np.int32]) -> NDArray[np.int32]:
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
        bend = _lengths(vectors[before] - 2 * vectors[here] + vectors[after])
        # Only the surest of the three counts, since an edge itself raises sigma.
        noise = np.minimum(np.minimum(doubt[before], doubt[after]), doubt[here])
        if bend.size:  # the frame's rim goes with the pixels next to it
            bent = np.pad(bend > np.maximum(jump, noise), [(_REACH, _REACH), (0, 0)], "edge")
            edges |= bent.swapaxes(0, axis)
    closed: Bools = ndimage.maximum_filter(edges, 3)  # the middle of a ramp does not bend
    return closed


def _grown(cores: NDArray[np.int32], flow: Flow) -> NDArray[np.int32]:
    """Give each other pixel to the core that the path with the least change of flow leads to."""
    free = cores == 0
    steps = _steps(free[:-1] | free[1:], free[:, :-1] | free[:, 1:])
    if not steps.size:
        return cores
    # The graph holds only the pixels that these steps touch: a small share of the frame.
    pixels, ends = np.unique(steps, return_inverse=True)
    graph = sparse.csr_array(
        (_change(flow, steps) + _STRIDE, tuple(ends)), shape=(len(pixels),) * 2
    )
    labels = cores.take(pixels)
    *_, sources = sparse.csgraph.dijkstra(
        graph, False, np.flatnonzero(labels), return_predecessors=True, min_only=True
    )
    grown = cores.copy()
    grown.put(pixels, np.where(sources < 0, 0, labels.take(sources, mode="clip")))
    return grown


def _steps(down: Bools, right: Bools) -> NDArray[np.intp]:
    """(2, N): the flat indices of each chosen pixel, and of its lower or right neighbour."""
    above, left = np.flatnonzero(down), np.flatnonzero(np.pad(right, [(0, 0), (0, 1)]))
    return np.array([np.r_[above, left], np.r_[above + down.shape[1], left + 1]])


def _change(flow: Flow, steps: NDArray[np.intp]) -> Floats:
    one, other = flow.vectors.reshape(-1, 2).take(steps, axis=0)
    return _lengths(one - other)


def _lengths(vectors: Floats) -> Floats:
    return lengths(np.moveaxis(vectors, -1, 0))
