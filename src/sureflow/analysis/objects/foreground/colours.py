"""Histograms of colour and texture, for the objects and for what surrounds them."""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline
from sureflow._runtime.simd import Lanes, cast, clamp, full, maximum
from sureflow._runtime.simd.rough import rough_log2
from sureflow.analysis.objects.picture import WHITE
from sureflow.flow import Floats
from sureflow.imaging.planes import WIDE, Planes, get

_BINS, _TEXTURES = 12, 4
_NEUTRAL = 0.5 + 0.5 / _BINS  # puts grey in the middle of a bin
_RARE = 0.0004  # share of a histogram that says nothing
_KEPT = 0.8  # of the counts, from one frame to the next


def no_colours() -> Floats:
    """(2, bins): the counts on the objects, and around them."""
    return np.zeros((2, _BINS**3 * _TEXTURES), np.float32)


def faded(counts: Floats) -> Floats:
    kept: Floats = np.where(counts > 1e-6, counts * np.float32(_KEPT), 0)  # denormals are slow
    return kept


def colour_contrasts(counts: Floats) -> Floats:
    """For each bin, from -1 if it is found only around the objects to 1 if only on them."""
    on, around = counts / (counts.sum(axis=1, keepdims=True) + 1)
    contrasts: Floats = (on - around) / (on + around + 2 * _RARE)
    return contrasts


@inline
def colour_bins(colour: Planes, texture: Lanes, y: int, x: int) -> Lanes:
    """By grey, two chromaticities, and the octave of the `texture` over the noise."""
    red, green, blue = get(colour, 0, y, x), get(colour, 1, y, x), get(colour, 2, y, x)
    grey = (red + green + blue) * (1 / 3)
    gain, bins = 2 / (maximum(grey, 0) + WHITE / 8), full(0, np.int32, WIDE)
    for axis in (grey / WHITE, (red - green) * gain + _NEUTRAL, (blue - green) * gain + _NEUTRAL):
        bins = bins * _BINS + cast(clamp(axis * _BINS, 0, _BINS - 1), np.int32)
    return bins * _TEXTURES + cast(clamp(rough_log2(texture + 1), 0, _TEXTURES - 1), np.int32)
