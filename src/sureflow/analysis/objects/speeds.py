"""Each object's velocity, measured again in the frames.

Flow is smoothed across outlines, so it reads low on what is small, beside another object or at the
edge of the view. Here each inner cell starts from its flow or from the track's velocity, whichever
matches better, and Lucas-Kanade steps correct them all together. Vectors are u + iv, in px.
"""

from __future__ import annotations

import math
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import Lanes, clamp, full, gather, load, store, where
from sureflow.analysis.fitting import Errors
from sureflow.analysis.objects.cells import CELL, Labels, patch, pixel_offsets, shifted_patch, total
from sureflow.analysis.objects.motion.cell_motion import CellMotion
from sureflow.analysis.objects.picture import Picture
from sureflow.analysis.objects.tracking.blobs import X, Y
from sureflow.analysis.objects.tracking.identities import Sighting
from sureflow.analysis.regions import Velocity, as_velocity
from sureflow.flow import Doubles, Floats
from sureflow.imaging.planes import WIDE, Planes

Symmetric: TypeAlias = tuple[float, float, float]  # a matrix's xx, xy and yy

_CELLS = 96  # of each object, at most
_RIM = 2  # px of an object that its surroundings blur into
_PASSES = 4
_LEAST_PIXELS = 5
_SHARED = 5.0  # pixels that share their noise
_BIAS = 0.2  # of the shift that the mismatch is worth: compression and noise hold the steps back
_PRIOR_CELLS = 4  # what the pixels' own noise adds to the degrees of freedom
_EXACTNESS = 0.015  # px: what bilinear interpolation leaves
_CAMERA_BIAS = 0.5  # of the variance of the scenery's vectors, which a fit to them keeps
_UNMATCHED = 0.8  # px: a mismatch that only so large a shift would explain is no match
_VAGUEST = 0.25  # of the speed plus 1 px: with a larger deviation it is unknown
_ASTRAY = 0.25  # likewise: a merged object's cell that differs more is the other's

# Weighted sums over a cell's pixels, of the slopes x and y and the mismatch t.
_XX, _XY, _YY, _XT, _YT, _TT, _WEIGHT = range(7)


class _View(NamedTuple):
    now: Planes
    last: Planes
    gain: float
    offset: float
    noise: float
    labels: Labels
    flow: Planes
    camera: Planes


class _Scratch(NamedTuple):
    """One entry for each cell that is used."""

    places: NDArray[np.intp]
    """x and y of its first pixel."""
    vectors: NDArray[np.complex128]
    slopes: Floats
    """(N, 2, 16): of the grey along x and y; 0 at pixels that are left out."""
    sums: Doubles


class Speedometer:
    """Measures the objects of one frame, over the last `share` of the step between the pictures."""

    def __init__(
        self, pictures: tuple[Picture, Picture], motion: CellMotion, labels: Labels, share: float
    ) -> None:
        self._share = share
        light = float(motion.exposure.gain[1]), float(motion.exposure.offset[1])
        greys = pictures[0].grey, pictures[1].grey
        self._view = _View(*greys, *light, motion.noise, labels, motion.flow, motion.scenery.plane)
        self._scratch = _Scratch(
            np.empty((_CELLS, 2), np.intp),
            np.empty(_CELLS, complex),
            np.empty((_CELLS, 2, WIDE), np.float32),
            np.empty((_CELLS, _WEIGHT + 1)),
        )
        camera = motion.scenery.camera
        self._floor = _EXACTNESS**2 + (0 if camera.fixed else _CAMERA_BIAS * camera.scatter**2)
        # So that the first object to come stalls nothing.
        _measure(self._view, 0, np.zeros((0, 0), np.float32), _RIM, 0j, 0.0, self._scratch)

    def __call__(self, sighting: Sighting) -> Velocity:
        """Its motion since the last frame, less the camera's."""
        track, blob, _ = sighting
        if track.bimodal:
            return Velocity()
        expected = track.velocity * CELL
        reach = _ASTRAY * (abs(expected) + 1) if track.merged else math.inf
        for rim in (_RIM, 0):  # a plain object has only its outline to go by
            found = _measure(self._view, track.id, blob.cells, rim, expected, reach, self._scratch)
            count, velocity, (xx, xy, yy) = found
            if count and xx + yy < (_VAGUEST * (abs(velocity) + 1)) ** 2:
                break
        else:
            return Velocity()
        covariance = np.array([[xx + self._floor, xy], [xy, yy + self._floor]])
        errors = Errors(covariance * self._share**2, count + _PRIOR_CELLS)
        return as_velocity(np.array([velocity.real, velocity.imag]) * self._share, errors)


@kernel
def _measure(
    view: _View,
    id: int,
    cells: Floats,
    rim: int,
    expected: complex,
    reach: float,
    scratch: _Scratch,
) -> tuple[int, complex, Symmetric]:
    """How many cells could be used, the velocity, and its covariance."""
    count, tried = 0, min(len(cells), _CELLS)
    for k in range(tried):
        cell = cells[k * len(cells) // tried]
        column, row = int(cell[X]), int(cell[Y])
        inner = _inner(view.labels, id, column * CELL, row * CELL, rim)
        count += _start(view, column, row, inner, expected, reach, scratch, count)
    solved, inverse = _iterate(view, scratch, count)
    sums = scratch.sums[:count]
    squares = _column(sums, _TT)
    slack = squares / (_column(sums, _XX) + _column(sums, _YY))  # px² that the mismatch is worth
    if not (solved and slack < _UNMATCHED**2):
        return 0, 0j, inverse
    pull = 0j
    for k in range(count):
        pull += _pull(view, scratch, k, 0j)
    velocity = _applied(inverse, pull)
    # The pixels' noise, then the scatter between cells, which sees limbs and perspective too.
    noise, bias = _SHARED * squares / _column(sums, _WEIGHT), _BIAS**2 * slack
    xx, xy, yy = inverse[0] * noise + bias, inverse[1] * noise, inverse[2] * noise + bias
    for k in range(count):
        sway = _applied(inverse, _pull(view, scratch, k, velocity))
        xx, xy, yy = xx + sway.real**2, xy + sway.real * sway.imag, yy + sway.imag**2
    return count, velocity, (xx, xy, yy)


@inline
def _iterate(view: _View, scratch: _Scratch, count: int) -> tuple[bool, Symmetric]:
    """Correct the cells' vectors. Whether their lines cross, and the inverse structure tensor."""
    sums, scale, shift, inverse = scratch.sums[:count], math.inf, 0j, (0.0, 0.0, 0.0)
    for _ in range(_PASSES):
        for k in range(count):
            scratch.vectors[k] -= shift
            _sum_lines(view, scratch, k, scale)
        xx, xy, yy = _column(sums, _XX), _column(sums, _XY), _column(sums, _YY)
        determinant, pixels = xx * yy - xy * xy, _column(sums, _WEIGHT)
        if pixels < _LEAST_PIXELS or not determinant > 1e-9:
            return False, inverse
        inverse = yy / determinant, -xy / determinant, xx / determinant
        shift = _applied(inverse, complex(_column(sums, _XT), _column(sums, _YT)))
        shift /= max(abs(shift), 1)
        scale = 2 * math.sqrt(_column(sums, _TT) / pixels) + view.noise / 4
    return True, inverse


@inline
def _start(
    view: _View,
    column: int,
    row: int,
    inner: Lanes,
    expected: complex,
    reach: float,
    scratch: _Scratch,
    k: int,
) -> bool:
    """Set up a cell as the `k`th, if some of its pixels can be used."""
    x, y, (height, width) = column * CELL, row * CELL, view.labels.shape
    vector, guess = _vector(view.flow, column, row), _vector(view.camera, column, row) - expected
    by_flow, by_guess = _change(view, x, y, vector) * inner, _change(view, x, y, guess) * inner
    if total(by_guess * by_guess) < total(by_flow * by_flow):
        vector = guess
    shown = 1 <= x + vector.real < width - CELL and 1 <= y + vector.imag < height - CELL
    if not shown or abs(vector - guess) > reach or total(inner) == 0:
        return False
    scratch.places[k, 0], scratch.places[k, 1], scratch.vectors[k] = x, y, vector
    across = patch(view.now, y, x + 1) - patch(view.now, y, x - 1)
    down = patch(view.now, y + 1, x) - patch(view.now, y - 1, x)
    store(scratch.slopes, (k, 0, 0), across * inner / 2)
    store(scratch.slopes, (k, 1, 0), down * inner / 2)
    return True


@inline
def _inner(labels: Labels, id: int, left: int, top: int, rim: int) -> Lanes:
    """1 at the pixels of a cell that lie `rim` px within the object, else 0."""
    (height, width), (x, y) = labels.shape, pixel_offsets()
    inner = full(1, np.float32, WIDE)
    for dx, dy in ((-rim, 0), (rim, 0), (0, -rim), (0, rim)):
        at = clamp(y + (top + dy), 0, height - 1) * width + clamp(x + (left + dx), 0, width - 1)
        inner = where(gather(labels, (0, 0), at) == id, inner, 0)
    return inner


@inline
def _sum_lines(view: _View, scratch: _Scratch, k: int, scale: float) -> None:
    """Sum a cell's constraint lines, with Cauchy's weights."""
    t = _change(view, scratch.places[k, 0], scratch.places[k, 1], scratch.vectors[k])
    x, y = load(scratch.slopes, (k, 0, 0), WIDE), load(scratch.slopes, (k, 1, 0), WIDE)
    weight = where((x != 0) | (y != 0), 1 / (t * t / (scale * scale) + 1), 0)
    for place, term in enumerate((x * x, x * y, y * y, x * t, y * t, t * t)):
        scratch.sums[k, place] = total(term * weight)
    scratch.sums[k, _WEIGHT] = total(weight)


@inline
def _pull(view: _View, scratch: _Scratch, k: int, velocity: complex) -> complex:
    """How a cell's lines draw the object's `velocity` towards them."""
    camera = _vector(view.camera, scratch.places[k, 0] // CELL, scratch.places[k, 1] // CELL)
    sums, away = scratch.sums[k], camera - scratch.vectors[k] - velocity
    return _applied((sums[_XX], sums[_XY], sums[_YY]), away) + complex(sums[_XT], sums[_YT])


@inline
def _change(view: _View, x: int, y: int, vector: complex) -> Lanes:
    before = shifted_patch(view.last, y + vector.imag, x + vector.real)
    return before * view.gain + view.offset - patch(view.now, y, x)


@inline
def _vector(flow: Planes, column: int, row: int) -> complex:
    vector: complex = flow.values[0, row, WIDE + column] + 1j * flow.values[1, row, WIDE + column]
    return vector


@inline
def _applied(matrix: Symmetric, vector: complex) -> complex:
    xx, xy, yy = matrix
    return complex(xx * vector.real + xy * vector.imag, xy * vector.real + yy * vector.imag)


@inline
def _column(sums: Doubles, place: int) -> float:
    whole = 0.0
    for row in sums:
        whole += row[place]
    return whole
