"""The background model: a Gaussian for each cell's colour, kept in step with the camera."""

from __future__ import annotations

from typing import NamedTuple

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, maximum, minimum, where
from sureflow._runtime.threads import Crew, Step, run
from sureflow.analysis.lookup import between, interpolated, within
from sureflow.analysis.objects.cells import (
    CELL,
    contrast,
    quantile,
    rows_of,
    share,
    source,
    sum_around,
)
from sureflow.analysis.objects.motion.cell_motion import CellMotion
from sureflow.analysis.objects.motion.cues import Cues, is_known, speeds
from sureflow.analysis.objects.picture import BLANK, Exposure, Levels, Picture, exposure_change
from sureflow.imaging.planes import Planes, columns, get, new_planes, put, seal, zero_planes

_VARIANCE, _SIGHTINGS, _COUNT = 3, 4, 5  # the planes after red, green and blue
_RATE, _MOVING_RATE = 0.05, 0.3  # of learning, for a fixed and a moving camera
_MOVING_KEPT = 0.95  # of the sightings, each time that the background is moved
_LEARNT = 3  # sightings after which the background counts in full
_NOISE, _FLICKER = 3.0, 0.03  # the least deviation: in grey levels, and as a share of the grey
_SLIP = 0.25  # cells by which a moving background may be out of place
_CHANGE = 2.0  # deviations from the background, above which a colour speaks for an object
_MOVING_CHANGE = 0.4  # the most that it says if the camera moves, since parallax changes it too
_BUSY = 0.15  # support with which a stirring cell is not learnt


class Background(NamedTuple):
    """Each cell's mean colour, the variance about it, and how often it has been seen."""

    planes: Planes
    levels: Levels


def empty_background(picture: Picture) -> Background:
    return Background(zero_planes(_COUNT, picture.colour.shape), picture.levels)


def compare_background(
    background: Background, picture: Picture, motion: CellMotion, belief: Planes, threads: int
) -> tuple[Background, Planes]:
    """The background moved and lit like this frame, and each cell's change from it: -1 to 1."""
    moved, change = new_planes(_COUNT, belief.shape), new_planes(1, belief.shape)
    scenery, fixed = motion.scenery, motion.scenery.camera.fixed
    moving = _move, background.planes, scenery.plane, scenery.likely, belief, fixed, moved
    run([moving], 1 if fixed else threads)
    aligned = background.planes if fixed else moved
    lattice = motion.lattice.sparse()
    some = lattice.read(aligned.inside)
    known = some[_SIGHTINGS] > 0.5
    before, now = some[:3, known], lattice.read(picture.colour.inside)[:, known]
    light = exposure_change(before, background.levels, now, picture.levels)
    # If much of the scenery differs from it, the background is what is wrong.
    misses = before * light.gain[:, None] + light.offset[:, None] - now
    common = quantile((misses**2).sum(axis=0), 0.75) / 3
    comparing = _compare, aligned, light, common, picture.colour, _mobility(motion), moved, change
    run([comparing], threads)
    return Background(moved, picture.levels), change


def learning_step(
    background: Background, picture: Picture, motion: CellMotion, belief: Planes
) -> Step:
    """Take in the cells that are neither objects nor beside one. Changes `background` in place."""
    rate, busy = _RATE + _mobility(motion) * (_MOVING_RATE - _RATE), new_planes(1, belief.shape)
    return (
        _learn,
        picture.colour,
        picture.texture,
        motion.cues,
        belief,
        rate,
        busy,
        background.planes,
    )


def _mobility(motion: CellMotion) -> float:
    """From 0 for a fixed camera to 1 for one that moves by a cell in each frame."""
    return min(motion.scenery.camera.speed / CELL, 1.0)


@kernel
def _move(
    crew: Crew,
    old: Planes,
    plane: Planes,
    scenery: Planes,
    belief: Planes,
    fixed: bool,
    new: Planes,
) -> None:
    if fixed:  # called even then, so that a camera's first move compiles nothing
        return
    for y in rows_of(crew, new):
        for x in columns(new):
            hidden = get(belief, 0, y, x) > 0  # so that its depth is unknown
            (plane_x, plane_y), (from_x, from_y) = source(plane, y, x), source(scenery, y, x)
            from_x, from_y = where(hidden, plane_x, from_x), where(hidden, plane_y, from_y)
            place = between(old, from_x, from_y)
            for k in range(_SIGHTINGS):
                put(new, k, y, x, interpolated(old, k, place))
            sightings = interpolated(old, _SIGHTINGS, place) * _MOVING_KEPT
            put(new, _SIGHTINGS, y, x, where(within(old, from_x, from_y), sightings, 0))


@kernel
def _compare(
    crew: Crew,
    old: Planes,
    light: Exposure,
    common: float,
    colour: Planes,
    mobility: float,
    new: Planes,
    out: Planes,
) -> None:
    last, most = colour.values.shape[1] - 1, 1 + mobility * (_MOVING_CHANGE - 1)
    for y in rows_of(crew, new):
        for x in columns(new):
            for k in range(3):
                put(new, k, y, x, get(old, k, y, x) * light.gain[k] + light.offset[k])
            put(new, _VARIANCE, y, x, get(old, _VARIANCE, y, x) * light.gain[1] ** 2)
            put(new, _SIGHTINGS, y, x, get(old, _SIGHTINGS, y, x))
            change, usual = _change(new, colour, y, x)
            usual = maximum(usual, common)
            if mobility:
                across = get(colour, 1, y, x + 1) - get(colour, 1, y, x - 1)
                down = get(colour, 1, min(y + 1, last), x) - get(colour, 1, max(y - 1, 0), x)
                usual += (across * across + down * down) * (mobility * _SLIP / 2) ** 2
            differs = minimum(contrast(change, usual * _CHANGE**2), most)
            put(out, 0, y, x, differs * share(get(new, _SIGHTINGS, y, x) / _LEARNT))


@kernel
def _learn(
    crew: Crew,
    colour: Planes,
    texture: Planes,
    cues: Cues,
    belief: Planes,
    rate: float,
    busy: Planes,
    background: Planes,
) -> None:
    for y in rows_of(crew, background):
        for x in columns(background):
            moving = where(get(cues.support, 0, y, x) > _BUSY, get(cues.stirring, 0, y, x), 0)
            # Nothing shows a plain body's motion but its flow.
            plain = (get(texture, 0, y, x) < 2 * BLANK) & (speeds(cues.own, y, x) > 1)
            moving = where(plain, get(cues.stirring, 0, y, x), moving)
            # Once a place is known, what stirs there without being an object belongs to it.
            moving = where(get(background, _SIGHTINGS, y, x) < _LEARNT, moving, 0)
            put(busy, 0, y, x, where(get(belief, 0, y, x) > 0, 1, moving))
        seal(busy, 0, y)
    for y in rows_of(crew, background):
        for x in columns(background):
            free = (sum_around(busy, y, x) == 0) & is_known(cues, y, x)
            sightings, variance = (
                get(background, _SIGHTINGS, y, x),
                get(background, _VARIANCE, y, x),
            )
            weight = where(free, maximum(1 / (sightings + 1), rate), 0)
            change, usual = _change(background, colour, y, x)
            # A first sighting has no variance, and a stray one must not blind the cell.
            change = where(sightings > 0.5, minimum(change, usual * 9), 0)
            put(background, _VARIANCE, y, x, variance + (change - variance) * weight)
            put(
                background,
                _SIGHTINGS,
                y,
                x,
                where(free, minimum(sightings + 1, 1 / _RATE), sightings),
            )
            for k in range(3):
                mean = get(background, k, y, x)
                put(background, k, y, x, mean + (get(colour, k, y, x) - mean) * weight)
        for k in range(_COUNT):
            seal(background, k, y)


@inline
def _change(background: Planes, colour: Planes, y: int, x: int) -> tuple[Lanes, Lanes]:
    """Each cell's mean squared difference from the background, and what is usual there."""
    red, green = get(colour, 0, y, x) - get(background, 0, y, x), get(colour, 1, y, x)
    blue, flicker = get(colour, 2, y, x) - get(background, 2, y, x), green * _FLICKER
    green = green - get(background, 1, y, x)
    usual = get(background, _VARIANCE, y, x) + flicker * flicker + _NOISE**2
    return (red * red + green * green + blue * blue) * (1 / 3), usual
