"""Choose how two frames' values map to grey levels 0 to 255, whatever their gain and offset."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import kernel
from sureflow._runtime.simd import load, maximum, minimum
from sureflow.frames import FramePair

LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601

_SAMPLES = 512
_RUN = 16  # values in one vector
_CHANCE = 0.12  # of the spread: motion alone shifts the samples' quantiles by less than this
_DRIFT = 24  # grey levels by which a kept curve may miss black or white
_KNEE = 6.0  # the curve is straight out to this many times the spread of the middle 80%
_RAREST = 3  # samples at each end that may be specks rather than part of the scene...
_FURTHEST = 64.0  # ...and are clipped at this many times the straight part
_LEAST_DISTINCT = 32  # values among the samples that show texture
_DWARFED = 16  # times that flat areas must widen the spread before they are left out of it
_LARGEST = 1e30  # values beyond it, and spreads under its inverse, would overflow a float32 curve


class Tone(NamedTuple):
    """level = `base` + `levels` * compress((value - `centre`) * `scale`).

    compress(x) is x between -1 and 1, and gains one with each doubling of |x| + 1 beyond. So dim
    texture keeps some levels beside something a thousand times brighter.
    """

    centre: float
    scale: float
    levels: float
    base: float
    bends: bool
    """Whether any value that matters lies beyond the straight part."""


def choose_tones(pair: FramePair) -> tuple[Tone, Tone]:
    """One curve for each frame. They differ only by a change of exposure, if there was one."""
    places = _sample_places(pair.first.shape[0] * pair.first.shape[1])
    if pair.valid is not None and pair.valid.any():
        candidates = np.flatnonzero(pair.valid)
        places = candidates[_sample_places(len(candidates))]
    ours, theirs = _sorted_samples(pair.first, places), _sorted_samples(pair.second, places)
    if pair.first.itemsize > 1 and (_dwarfed(ours) or _dwarfed(theirs)):  # bytes all fit anyway
        ours, theirs = _distinct(ours), _distinct(theirs)
    centre, spread = _centre_and_spread(ours)
    their_centre, gain = _exposure(ours, theirs)

    for extremes in (_extremes_of_neighbours, _extremes):
        reach = [value - centre for value in extremes(pair.first)]
        reach += [(value - their_centre) / gain for value in extremes(pair.second)]
        low, high = min(*reach, 0.0), max(*reach, 0.0)
        if high > low:
            break
    furthest = _FURTHEST * _KNEE * spread or _LARGEST
    low = max(low, min(float(ours[_RAREST]) - centre, -furthest))
    high = min(high, max(float(ours[~_RAREST]) - centre, furthest))
    scale = 1 / (_KNEE * spread or _significant(high - low) or 1.0)
    levels = 255 / (_significant(_compress(high * scale) - _compress(low * scale)) or 1.0)
    base = -levels * _compress(low * scale)
    tone = Tone(centre, scale, levels, base, bends=max(high, -low) * scale > 1)
    return tone, tone._replace(centre=their_centre, scale=scale / gain)


def continued(kept: Tone, first: Tone, second: Tone) -> Tone | None:
    """The second frame's curve, if the first frame is to stay as the curve `kept` made it.

    None if `kept` is far from the curve that this pair would choose for its first frame.
    """
    low, high = (_value_at(first, level) for level in (0, 255))
    if max(abs(_level_at(kept, low)), abs(_level_at(kept, high) - 255)) > _DRIFT:
        return None
    gain = first.scale / second.scale
    return kept._replace(
        centre=second.centre + (kept.centre - first.centre) * gain, scale=kept.scale / gain
    )


def _level_at(tone: Tone, value: float) -> float:
    return tone.base + tone.levels * _compress((value - tone.centre) * tone.scale)


def _value_at(tone: Tone, level: float) -> float:
    doublings, rest = divmod(abs(level - tone.base) / tone.levels, 1)
    size = (1 + rest) * 2**doublings - 1
    return tone.centre + math.copysign(size, level - tone.base) / tone.scale


def _compress(value: float) -> float:
    mantissa, exponent = math.frexp(1 + abs(value))
    return math.copysign(exponent + 2 * mantissa - 2, value)


@lru_cache(maxsize=8)
def _sample_places(pixels: int) -> NDArray[np.intp]:
    """Steps of the golden ratio cover a frame evenly and fall in with no stripe pattern."""
    return np.sort(np.arange(_SAMPLES) * (math.sqrt(5) - 1) / 2 % 1 * pixels).astype(np.intp)


def _sorted_samples(frame: NDArray[Any], places: NDArray[np.intp]) -> NDArray[np.float64]:
    samples = np.empty(len(places))
    _sample(frame.reshape(-1, frame.shape[2]), places, samples)
    samples.sort()
    return samples


@kernel
def _sample(pixels: NDArray[Any], places: NDArray[np.intp], greys: NDArray[np.float64]) -> None:
    """A kernel, as each NumPy routine takes longer to come back into the cache than this to run."""
    for k in range(len(places)):
        greys[k] = 0
        for channel in range(min(pixels.shape[1], 3)):
            value = min(max(np.float64(pixels[places[k], channel]), -_LARGEST), _LARGEST)
            greys[k] += value * LUMA[channel] if pixels.shape[1] > 1 else value


def _dwarfed(samples: NDArray[np.float64]) -> bool:
    """Whether a flat area, saturated or filled with a no-data value, lies far from the texture."""
    count = np.count_nonzero(samples[1:] > samples[:-1]) + 1
    if not _LEAST_DISTINCT <= count < _SAMPLES - _RAREST:
        return False
    return _centre_and_spread(_distinct(samples))[1] * _DWARFED < _centre_and_spread(samples)[1]


def _distinct(samples: NDArray[np.float64]) -> NDArray[np.float64]:
    """As many sorted samples, with each value equally common. The two extremes are left out."""
    values = samples[1:][samples[1:] > samples[:-1]][:-1]
    return values[np.arange(_SAMPLES) * len(values) // _SAMPLES] if len(values) else samples


def _centre_and_spread(samples: NDArray[np.float64]) -> tuple[float, float]:
    tenth = _SAMPLES // 10
    return float(samples[_SAMPLES // 2]), _significant(float(samples[-tenth] - samples[tenth]))


def _significant(difference: float) -> float:
    return difference if difference > 1 / _LARGEST else 0.0


def _exposure(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> tuple[float, float]:
    """Where the first frame's centre lies in the second's values, and the gain between them.

    A new exposure moves all the quantiles along one line. Something that enters the view does not.
    """
    centre, spread = _centre_and_spread(ours)
    unchanged = _typical(theirs - ours)
    if unchanged <= _CHANCE * spread:
        return centre, 1.0
    their_centre, their_spread = _centre_and_spread(theirs)
    gain = their_spread / spread if spread and their_spread else 1.0
    changed = _typical((theirs - their_centre) - gain * (ours - centre))
    return (their_centre, gain) if changed < unchanged / 2 else (centre, 1.0)


def _typical(misfits: NDArray[np.float64]) -> float:
    sizes = np.abs(misfits)
    sizes.sort()
    return float(sizes[_SAMPLES // 2])


def _extremes_of_neighbours(frame: NDArray[Any]) -> tuple[float, float]:
    """The least and greatest values that two diagonal neighbours reach; hot pixels come alone."""
    if min(frame.shape[:2]) <= _RUN:
        return _extremes(frame)
    return _scan_neighbours(frame.reshape(len(frame), -1), frame.shape[2])


@kernel
def _scan_neighbours(rows: NDArray[Any], channels: int) -> tuple[float, float]:
    """Every fourth row of (H, W * channels) with the next. In RGBA, a lane keeps to one channel."""
    last = rows.shape[1] - channels - _RUN
    upper, lower = load(rows, (0, 0), _RUN), load(rows, (1, channels), _RUN)
    least, greatest = maximum(upper, lower), minimum(upper, lower)
    for y in range(0, len(rows) - 1, 4):
        for start in range(0, last + _RUN, _RUN):
            x = min(start, last)
            upper, lower = load(rows, (y, x), _RUN), load(rows, (y + 1, x + channels), _RUN)
            least = minimum(least, maximum(upper, lower))
            greatest = maximum(greatest, minimum(upper, lower))
    low, high = least[0], greatest[0]
    for lane in range(_RUN):
        if channels < 4 or lane % 4 < 3:
            low, high = min(low, least[lane]), max(high, greatest[lane])
    return np.float64(low), np.float64(high)


def _extremes(frame: NDArray[Any]) -> tuple[float, float]:
    return _reduced(np.minimum, frame), _reduced(np.maximum, frame)


def _reduced(extreme: np.ufunc, frame: NDArray[Any]) -> float:
    """Without alpha. Whole rows go first, as NumPy is slow on three channels out of four."""
    colours = extreme.reduce(frame)[:, :3] if frame.shape[2] == 4 else frame
    return float(extreme.reduce(colours, axis=None))
