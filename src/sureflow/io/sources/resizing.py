"""Bring frames and masks to one size."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from sureflow.flow import Bools
from sureflow.io.sources.selection import Selection


def resized_mask(mask: Bools | None, selection: Selection) -> Bools | None:
    """A mask at the selection's size, which keeps only the pixels that draw on nothing masked."""
    if mask is None:
        return None
    kept: Bools = resized((~mask).astype(np.float32), selection.size(*mask.shape[::-1])) == 0
    return kept


def resized(pixels: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """An image at a width and height: uint8 or uint16 as it was, any other type as float32."""
    if size[::-1] == pixels.shape[:2]:
        return np.ascontiguousarray(pixels)
    if pixels.dtype == np.uint8:
        return _resampled(pixels, size)
    # Pillow takes other types only as float32, a channel at a time.
    planes = np.moveaxis(np.atleast_3d(pixels), -1, 0).astype(np.float32)
    result = np.dstack([_resampled(plane, size) for plane in planes])
    result = result.reshape(*size[::-1], *pixels.shape[2:])
    return np.rint(result).astype(np.uint16) if pixels.dtype == np.uint16 else result


def _resampled(pixels: NDArray[Any], size: tuple[int, int]) -> NDArray[Any]:
    """Pillow widens its filter when it shrinks, so fine texture does not alias into motion."""
    return np.array(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))
