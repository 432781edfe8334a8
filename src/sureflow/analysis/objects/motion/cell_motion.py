"""From a pair's flow to the motion of the camera, the scenery and each cell."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow._runtime.threads import run
from sureflow.analysis.objects.cells import CELL, at_centres, grid_shape, quantile
from sureflow.analysis.objects.motion.camera import (
    Lattice,
    fit_camera,
    fixed_camera,
    scenery_lattice,
)
from sureflow.analysis.objects.motion.cues import Cues, Mismatches, cue_steps
from sureflow.analysis.objects.motion.mismatch import Matcher
from sureflow.analysis.objects.motion.scenery import Scenery, fixed_scenery, moving_scenery
from sureflow.analysis.objects.picture import (
    BLANK,
    Exposure,
    Picture,
    exposure_change,
)
from sureflow.analysis.overlays import find_overlays
from sureflow.analysis.samples import Window
from sureflow.flow import Bools, Floats, Flow
from sureflow.frames import FramePair
from sureflow.imaging.planes import Planes, as_planes, new_planes

_LEAST_NOISE = 0.7  # grey levels; compression leaves still parts of a frame exactly as they were
_MATCHED = 3.0  # times the noise


class CellMotion(NamedTuple):
    """How the cells came from the last frame."""

    flow: Planes
    """Back to it, in px."""
    scenery: Scenery
    cues: Cues
    seen: Bools
    """The cells that show the scene in both frames."""
    lattice: Lattice
    """Some that hold no object."""
    exposure: Exposure
    noise: float
    """Grey levels of mismatch that a right vector leaves."""


def cell_motion(
    pair: FramePair,
    back: Flow,
    pictures: tuple[Picture, Picture],
    before: Scenery | None,
    taken: Bools,
    threads: int,
) -> CellMotion | None:
    """From this frame's picture and the last one's, and the cells that objects had `taken`.

    None if the flow is lost.
    """
    flow, shape = as_planes(at_centres(back.vectors).transpose(2, 0, 1)), grid_shape(pair.shape)
    seen = np.ones(shape, bool) if pair.valid is None else _wholly(pair.valid)
    lattice = scenery_lattice(seen, taken)
    exposure = _exposure(*pictures, flow, lattice.sparse())
    by_flow, by_scenery = new_planes(1, shape), new_planes(1, shape)
    matcher = Matcher(*pictures, exposure, threads)
    run(matcher.steps(flow, by_flow), threads)
    noise = max(quantile(lattice.read(by_flow.inside[0]), 0.5), _LEAST_NOISE)
    mismatches = Mismatches(by_flow, by_scenery, pictures[0].texture, noise)

    vectors, vagueness = lattice.read(flow.inside), _vagueness(mismatches, lattice)
    if (camera := fixed_camera(vectors, vagueness)) is None:
        if (scene := find_overlays(back, pair).scene(pair.shape)) is not None:
            seen &= at_centres(scene) | taken
        kept, last = lattice.read(seen), before.camera if before else None
        crowded = bool(2 * np.count_nonzero(taken) > np.count_nonzero(seen))
        camera = fit_camera(lattice.only(kept), vectors[:, kept], vagueness[kept], last, crowded)
    if camera is None:
        return None
    window = _extent(seen)
    if camera.fixed:
        scenery = fixed_scenery(camera, window, shape)
    else:
        scenery = moving_scenery(camera, window, flow, seen & _matched(mismatches), taken, before)
    cues, steps = cue_steps(flow, scenery, seen, mismatches)
    run(matcher.steps(scenery.likely, by_scenery, camera.least_speed) + steps, threads)
    return CellMotion(flow, scenery, cues, seen, lattice, exposure, noise)


def _vagueness(mismatches: Mismatches, lattice: Lattice) -> Floats:
    """Mismatch over texture; infinite where the texture is mere noise, which has less."""
    mismatch, texture = (
        lattice.read(each.inside[0]) for each in (mismatches.by_flow, mismatches.texture)
    )
    return np.where(texture > mismatch, (mismatch + BLANK) / (texture + 1e-3), np.inf)


def _matched(mismatches: Mismatches) -> Bools:
    by_flow, _, texture, noise = mismatches
    matched: Bools = (by_flow.inside[0] < _MATCHED * noise) & (texture.inside[0] > noise)
    return matched


def _extent(seen: Bools) -> Window:
    """What lies within any bars, or any masked margin."""
    lines = np.atleast_1d(seen.any(axis=1), seen.any(axis=0))
    rows, columns = (slice(int(at.argmax()), len(at) - int(at[::-1].argmax())) for at in lines)
    return rows, columns


def _wholly(valid: Bools) -> Bools:
    """The cells of which every pixel is valid."""
    cells = np.ones(shape := grid_shape(valid.shape), bool)
    for y, x in np.ndindex(min(CELL, valid.shape[0]), min(CELL, valid.shape[1])):
        cells &= valid[y::CELL, x::CELL][: shape[0], : shape[1]]
    return cells


def _exposure(now: Picture, last: Picture, flow: Planes, lattice: Lattice) -> Exposure:
    u, v = np.rint(lattice.read(flow.inside) / CELL).astype(np.intp)
    rows = np.minimum(np.maximum(lattice.rows + v, 0), flow.shape[0] - 1)
    columns = np.minimum(np.maximum(lattice.columns + u, 0), flow.width - 1)
    before = last.colour.inside[:, rows, columns]
    return exposure_change(before, last.levels, lattice.read(now.colour.inside), now.levels)
