"""Notice that one track holds two objects: a gap travels with it, or its parts move differently."""

from __future__ import annotations

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow.analysis.objects.cells import CELL, quantile
from sureflow.analysis.objects.tracking.blobs import PLACES, SUPPORT, Blob, U, V
from sureflow.analysis.objects.tracking.tracks import Gap, Track
from sureflow.flow import Bools, Doubles, Floats

_FRAMES = 3  # that either sign must last
_LEAST_PART = 0.2  # of the cells

_PROFILE_RATE = 0.3
_DEPTH = 0.5, 0.15  # a gap over its walls, across and down: a waist is no gap
_WALL = 0.6  # of the fullest column or row
_SLIP, _CARRIED, _OPENED = 1.5, 4.0, 3  # cells that a gap may slip; must be carried, or open by

_SUPPORTED, _LEAST_SUPPORTED = 0.15, 24  # the support of a cell that counts, and how many must
_APART, _LEAST_APART = 0.2, 0.3 / CELL  # the parts' speeds: of the faster one's, and in cells
_NEAR, _RIGID = 0.15, 0.75  # this share of the cells lies within that share of it from either part
_BINS, _SPAN = 128, 3.0  # of a histogram of velocities, and the deviations each way that it covers


def watched(track: Track, blob: Blob) -> tuple[Track, Bools | None]:
    """The track with this sighting's signs, and the cells of one part if it is time to split."""
    if track.merged:
        return track._replace(profile=None, gap=None, bimodal=0), None
    profile = blob.profile.copy()
    found = _find_gap(profile, profile if track.profile is None else track.profile)
    gap, part = _followed(track, *found, blob), _faster_part(blob)
    bimodal = 0 if part is None else track.bimodal + 1
    if bimodal < _FRAMES:
        part = None
    if gap and gap.frames >= _FRAMES:
        first, last = blob.ends[gap.axis]
        if abs(gap.carried) > _CARRIED or last - first - gap.extent >= _OPENED:
            part = _if_even(blob.cells[:, gap.axis] < first + (last - first) * gap.place)
    return track._replace(profile=profile, gap=gap, bimodal=bimodal), part


def _followed(track: Track, axis: int, place: float, blob: Blob) -> Gap | None:
    """A gap starts again once it has slipped along the object, as that of a post does."""
    if axis < 0:
        return None
    (first, last), gap = blob.ends[axis], track.gap
    if gap is None or gap.axis != axis or abs(place - gap.place) * (last - first) > _SLIP:
        return Gap(axis, place, last - first)
    return gap._replace(frames=gap.frames + 1, carried=gap.carried + track.velocity)


def _faster_part(blob: Blob) -> Bools | None:
    peaks = np.zeros(blob.area, np.int8)
    if not _find_peaks(blob.cells, _LEAST_PART * abs(blob.velocity), np.zeros(_BINS), peaks):
        return None
    # The line that best parts the two sets of cells (Fisher's), if one does.
    places = blob.cells[:, :2]
    ours, theirs = places[peaks > 0], places[peaks < 0]
    scatter = np.cov(ours.T, bias=True) + np.cov(theirs.T, bias=True) + np.eye(2)
    along = places @ np.linalg.solve(scatter, ours.mean(axis=0) - theirs.mean(axis=0))
    near, far = quantile(along[peaks > 0], 0.05), quantile(along[peaks < 0], 0.95)
    return _if_even(2 * along > near + far) if near > far else None


def _if_even(part: Bools) -> Bools | None:
    return part if _LEAST_PART < part.mean() < 1 - _LEAST_PART else None


@kernel
def _find_gap(profile: Doubles, before: Doubles) -> tuple[int, float]:
    """Blend the profile `before` into this one, and find its deepest valley between two walls.

    Returns the valley's axis, or -1 if there is none, and its place from 0 to 1.
    """
    found, deepest = (-1, 0.0), 0.0
    for axis, line in enumerate(profile):
        for k in range(PLACES):
            line[k] += (1 - _PROFILE_RATE) * (before[axis, k] - line[k])
        depths = moment = 0.0
        for k in range(1, PLACES - 1):
            one, other = _greatest(line[:k]), _greatest(line[k:])
            if min(one, other) > _WALL * max(one, other):
                depth = max(_DEPTH[axis] * min(one, other) - line[k], 0)
                depths, moment = depths + depth, moment + depth * k
        if depths > deepest:
            found, deepest = (axis, moment / depths / (PLACES - 1)), depths
    return found


@kernel
def _find_peaks(cells: Floats, slowest: float, counts: Doubles, peaks: NDArray[np.int8]) -> bool:
    """Whether the velocities form two peaks, whose cells are then marked with -1 and 1.

    Limbs and perspective spread the velocities evenly. Two rigid things do not.
    """
    count, total, squares, norms = 0, 0j, 0j, 0.0
    for cell in cells:
        if _counts(cell, slowest):
            velocity = complex(cell[U], cell[V])
            count, total = count + 1, total + velocity
            squares, norms = squares + velocity * velocity, norms + cell[U] ** 2 + cell[V] ** 2
    if count < _LEAST_SUPPORTED:
        return False
    mean = total / count
    spread = math.sqrt(max(norms / count - abs(mean) ** 2, 1e-12))
    # One bin of the histogram, along the velocities' main axis.
    step = cmath.rect(2 * _SPAN * spread / _BINS, cmath.phase(squares / count - mean * mean) / 2)
    start = mean - step * _BINS / 2
    for cell in cells:
        if _counts(cell, slowest):
            along = ((complex(cell[U], cell[V]) - start) / step).real
            counts[int(min(max(along, 0), _BINS - 1))] += 1
    outer = count * _LEAST_PART / 1.5
    low, high = (
        start + step * _passing(counts, outer),
        start + step * _passing(counts, count - outer),
    )
    if abs(high - low) < max(_APART * max(abs(low), abs(high)), _LEAST_APART):
        return False
    lows = highs = 0
    for k, cell in enumerate(cells):
        if _counts(cell, slowest):
            place = (complex(cell[U], cell[V]) - low) / (high - low)
            peaks[k] = _is_near(place - 1) - _is_near(place)
            lows, highs = lows + (peaks[k] < 0), highs + (peaks[k] > 0)
    return lows + highs >= _RIGID * count and min(lows, highs) > outer


@inline
def _counts(cell: Floats, slowest: float) -> bool:
    return bool(cell[SUPPORT] > _SUPPORTED and cell[U] ** 2 + cell[V] ** 2 > slowest**2)


@inline
def _is_near(offset: complex) -> int:
    return int(offset.real**2 + offset.imag**2 < _NEAR**2)


@inline
def _passing(counts: Doubles, total: float) -> float:
    """The middle of the bin in which the running count passes `total`."""
    k = 0
    while k < len(counts) - 1 and counts[k] <= total:
        total -= counts[k]
        k += 1
    return k + 0.5


@inline
def _greatest(values: Doubles) -> float:
    greatest = 0.0
    for value in values:
        greatest = max(greatest, value)
    return greatest
