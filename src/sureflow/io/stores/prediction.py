"""Round a smooth field to 1/256 px, and predict each pixel from the two before it.

Flow is nearly linear from pixel to pixel, so what is left compresses to a third of what the rounded
floats do. `filters` states the steps in standard codecs, which is how plain zarr reads them.
`encode` and `decode` give the same bytes in a fraction of the time, by working within the cache.

1. Scale to steps and add 1.5 x 2²³. Floats of that size are whole numbers, so this rounds, and
   their bits count up evenly. NaN and vast values still pass.
2. Take the difference from the pixel before, twice, with a pixel's bits as one integer.
3. Add binary 1010...10 to each component. A small difference of either sign then changes only its
   lowest bits, where a bare negative number would change them all.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numcodecs import Blosc, Delta, FixedScaleOffset
from numpy.typing import NDArray

from sureflow._runtime.memory import recycled
from sureflow.flow import Floats

STEPS_PER_PIXEL = 256
_WHOLE = 3 * 2**22
_BIAS = 0x2AAA
_BAND = 2**15  # pixels
_BLOCK = 2**21  # bytes; Blosc's own, smaller blocks take twice as long to read


def filters(components: int) -> tuple[FixedScaleOffset | Delta, ...]:
    """For float32 pixels of one or two components."""
    rounding = FixedScaleOffset(-_WHOLE // STEPS_PER_PIXEL, STEPS_PER_PIXEL, "<f4")
    difference = Delta(_word(components))
    return rounding, difference, difference, FixedScaleOffset(-_BIAS, 1, "<i4")


def compressor(field: Floats, components: int) -> Blosc:
    """Gathering each bit into a run saves a third of Zstandard's time, over gathering each byte.

    Blosc does that only for a multiple of 8 pixels. LZ4 is quicker still, but takes a quarter more.
    """
    shuffle = Blosc.SHUFFLE if field.size // components % 8 else Blosc.BITSHUFFLE
    return Blosc("zstd", 1, shuffle, _BLOCK, typesize=4 * components)


def encode(field: Floats, components: int) -> NDArray[np.int32]:
    """As the `filters` do, in their order."""
    pixels, word = field.reshape(-1, components), _word(components)
    out = recycled((len(pixels),), word)
    work = np.zeros(2 + _BAND, word)  # the last two pixels of the band before, then this band
    for start in range(0, len(pixels), _BAND):
        band, second = pixels[start : start + _BAND], out[start : start + _BAND]
        words = work[: 2 + len(band)]
        steps = np.multiply(band, STEPS_PER_PIXEL, out=words[2:].view("<f4").reshape(band.shape))
        steps += _WHOLE
        first = words[1:] - words[:-1]
        np.subtract(first[1:], first[:-1], out=second)
        np.add(lanes := second.view("<i4"), _BIAS, out=lanes)
        work[:2] = words[-2:]
    return out.view("<i4")


def decode(chunk: NDArray[Any], components: int) -> None:
    """Undo the `filters`, in place."""
    pixels = chunk.reshape(-1).view(_word(components))
    carried = np.zeros((2, 1), pixels.dtype)  # where each running sum stands
    for start in range(0, len(pixels), _BAND):
        band = pixels[start : start + _BAND]
        lanes, values = band.view("<i4"), band.view("<f4")
        lanes -= _BIAS
        for carry in carried:
            band[:1] += carry
            carry[:] = np.cumsum(band, out=band)[-1]
        values -= _WHOLE
        values *= 1 / STEPS_PER_PIXEL


def _word(components: int) -> str:
    return f"<i{4 * components}"
