"""What stored pixels need, whichever kind of file they come from."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sureflow.flow import Bools

SIDEWAYS = (5, 6, 7, 8)  # the EXIF orientations that exchange width and height


def upright(pixels: NDArray[Any], orientation: int) -> NDArray[Any]:
    """Turn and mirror pixels as an EXIF orientation says."""
    if orientation in SIDEWAYS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def without_alpha(pixels: NDArray[Any]) -> NDArray[Any]:
    """(H, W) grey or (H, W, 3) RGB."""
    if pixels.ndim == 2:
        return pixels
    return pixels[..., :3] if pixels.shape[2] >= 3 else pixels[..., 0]


def blanked(pixels: NDArray[Any], missing: Bools) -> NDArray[Any]:
    """A copy with NaN where data are missing, in a float type that holds the other values."""
    floats = pixels.astype(np.promote_types(pixels.dtype, np.float32))
    floats[missing] = np.nan
    return floats
