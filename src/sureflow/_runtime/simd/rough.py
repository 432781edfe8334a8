"""Cheap logarithms and powers: exact at powers of two, and straight in between.

A float32's bits, read as an integer, are such a logarithm.
"""

from __future__ import annotations

import numpy as np

from sureflow._runtime.jit import inline
from sureflow._runtime.simd import Lanes, cast, clamp, view


@inline
def rough_log2(lanes: Lanes) -> Lanes:
    """At most 0.09 too low, for positive lanes."""
    return cast(view(lanes, np.int32) - (127 << 23), np.float32) * 2.0**-23


@inline
def rough_exp2(lanes: Lanes) -> Lanes:
    """At most 7% too high. The exponent is held within ±30."""
    return view(cast(clamp(lanes, -30, 30) * 2.0**23, np.int32) + (127 << 23), np.float32)
