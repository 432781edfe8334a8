"""Check the frames that users pass, and put them in the one layout that kernels take."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow.errors import InputError
from sureflow.flow import Bools
from sureflow.options import described, whole_number

# Together these keep every offset into a padded pair of frames within 32 bits.
MAX_PIXELS = 2**28
MAX_SIDE = 2**20

_CHANNELS = (1, 3, 4)
_PROBES = 256  # values that show how large a frame's numbers are
_ORDINARY = 48  # doublings either side of 1 within which no later step overflows or loses digits


class FramePair(NamedTuple):
    """Two frames as (H, W, channels): C-contiguous, read-only, finite, of a native number type.

    A frame of extremely large or small numbers has been given another gain or offset.
    """

    first: NDArray[Any]
    second: NDArray[Any]
    valid: Bools | None
    """The pixels that can be used in both frames; None if all can."""
    repeated: bool = False
    """Whether the frames show something, and are identical."""

    @property
    def shape(self) -> tuple[int, int]:
        return self.first.shape[0], self.first.shape[1]


class CheckedFrame(NamedTuple):
    """One checked frame, and the pixels that can be used in it; None if all can."""

    pixels: NDArray[Any]
    valid: Bools | None


class TimedFrame(NamedTuple):
    """A copy of one frame of a clip, and when it was taken."""

    frame: CheckedFrame
    time: float | None
    interval: float | None
    """Since the frame before, if both have a time; 0 if time did not advance."""


def next_frame(
    last: TimedFrame | None, frame: ArrayLike, time: float | None, mask: Bools | None
) -> TimedFrame:
    """Check the frame that a tracker is given after `last`."""
    if time is not None and not (isinstance(time, Real) and math.isfinite(time)):
        raise InputError(f"time must be a finite number or None, not {described(time)}")
    checked, time = as_frame(frame, "frame", mask, copy=True), None if time is None else float(time)
    if last is None:
        return TimedFrame(checked, time, None)
    before, after = last.frame.pixels.shape, checked.pixels.shape
    if before != after:
        raise InputError(f"the frames changed shape from {before} to {after}; call reset() first")
    interval = None if time is None or last.time is None else max(time - last.time, 0.0)
    return TimedFrame(checked, time, interval)


def as_pair(first: ArrayLike, second: ArrayLike, mask: ArrayLike | None = None) -> FramePair:
    """Check two frames. `mask`, NaN, infinity and masked arrays all end up in `valid`."""
    one, other = as_frame(first, "first frame", mask), as_frame(second, "second frame", mask)
    if one.pixels.shape != other.pixels.shape:
        raise InputError(f"the frames differ in shape: {np.shape(first)} and {np.shape(second)}")
    return paired(one, other)


def as_frame(
    given: ArrayLike, name: str, mask: ArrayLike | None = None, copy: bool = False
) -> CheckedFrame:
    """Check one frame. With `copy`, the result shares no memory with it."""
    image = as_image(given, name)
    wanted = as_mask(mask)
    if wanted is not None and wanted.shape != image.shape[:2]:
        raise InputError(
            f"the mask must have the frames' shape {image.shape[:2]}, not {wanted.shape}"
        )
    return CheckedFrame(image.copy() if copy else image, _both(usable(given, image), wanted))


def paired(one: CheckedFrame, other: CheckedFrame) -> FramePair:
    """Two frames of one shape as a pair."""
    valid = _both(one.valid, other.valid)
    if valid is None or valid.all():
        first, second = _prepared(one.pixels), _prepared(other.pixels)
        return FramePair(first, second, None, _identical(first, second))
    first, second = (_prepared(_covered(frame.pixels, valid)) for frame in (one, other))
    # A frame that has lost pixels is another frame, however alike the few that are left.
    repeated = _identical(first, second) and 2 * np.count_nonzero(valid) > _most_valid(one, other)
    return FramePair(first, second, valid.copy(), bool(repeated))


def _most_valid(*frames: CheckedFrame) -> int:
    return max(
        math.prod(pixels.shape[:2]) if valid is None else int(np.count_nonzero(valid))
        for pixels, valid in frames
    )


def _identical(first: NDArray[Any], second: NDArray[Any]) -> bool:
    middle = len(first) // 2  # nearly every pair differs in this row already
    if first.dtype == second.dtype and first[middle].tobytes() != second[middle].tobytes():
        return False
    return np.array_equal(first, second)


def as_image(image: ArrayLike, name: str = "image") -> NDArray[Any]:
    """A grey, RGB or RGBA image as (H, W, channels), in a type that kernels take."""
    array = _as_array(image, name)
    if array.dtype.kind not in "biuf":
        raise InputError(f"the {name} must be an array of real numbers, not of {array.dtype}")
    if array.ndim == 3 and array.shape[2] not in _CHANNELS and array.shape[0] in _CHANNELS:
        raise InputError(
            f"the {name} has shape {array.shape}, which looks channels-first; "
            "use np.moveaxis(frame, 0, -1)"
        )
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] not in _CHANNELS):
        raise InputError(
            f"the {name} must have shape (H, W), (H, W, 3) or (H, W, 4), not {array.shape}"
        )
    height, width = array.shape[:2]
    if not array.size:
        raise InputError(f"the {name} is empty: its shape is {array.shape}")
    if height * width > MAX_PIXELS or max(height, width) > MAX_SIDE:
        raise InputError(
            f"the {name} is {width}x{height}, over the limit of {MAX_PIXELS:,} pixels "
            f"and {MAX_SIDE:,} a side"
        )
    if array.dtype != (wanted := _kernel_type(array.dtype)):
        with np.errstate(all="ignore"):  # a long double beyond float64 becomes infinite
            array = array.astype(wanted, order="C")
    return np.ascontiguousarray(array).reshape(height, width, -1)


def checked_shape(shape: tuple[int, int]) -> tuple[int, int]:
    """The height and width of frames that are yet to be made, as two plain integers."""
    if np.shape(shape) != (2,):
        raise InputError(f"shape must be (height, width), not {described(shape)}")
    height, width = (whole_number("each side of the shape", side, 1) for side in shape)
    if height * width > MAX_PIXELS:
        raise InputError(f"the shape {shape} is over the limit of {MAX_PIXELS:,} pixels")
    return height, width


def as_mask(mask: ArrayLike | None) -> Bools | None:
    """A new array that is True where `mask` is neither zero, NaN nor masked."""
    if mask is None:
        return None
    array = _as_array(mask, "mask")
    if array.dtype.kind not in "biuf":
        raise InputError(f"the mask must be True where pixels are to be used, not {array.dtype}")
    zero = array.dtype.type(0)  # a plain 0 would widen a bool mask to int64
    wanted: Bools = (array > zero) | (array < zero)
    return wanted & ~np.ma.getmaskarray(mask) if isinstance(mask, np.ma.MaskedArray) else wanted


def usable(given: ArrayLike, image: NDArray[Any]) -> Bools | None:
    """The pixels whose colours are finite and not masked; None if all are. Alpha is not read."""
    good = np.isfinite(image) if image.dtype.kind == "f" else None
    if isinstance(given, np.ma.MaskedArray) and np.ma.is_masked(given):
        shown = ~np.ma.getmaskarray(given).reshape(image.shape)
        good = shown if good is None else good & shown
    if good is None or good.all():
        return None
    pixels: Bools = np.logical_and.reduce(np.moveaxis(good[..., :3], -1, 0))
    return pixels


def _both(one: Bools | None, other: Bools | None) -> Bools | None:
    return one if other is None else other if one is None else one & other


def _kernel_type(dtype: np.dtype[Any]) -> type:
    if dtype.kind == "f":
        return np.float32 if dtype.itemsize <= 4 else np.float64
    return np.uint8 if dtype.kind == "b" else dtype.type


def _as_array(given: ArrayLike, name: str) -> NDArray[Any]:
    try:
        return np.asarray(given)
    except ValueError as error:
        raise InputError(f"the {name} is not an array: {error}") from None


def _covered(image: NDArray[Any], valid: Bools) -> NDArray[Any]:
    """A copy in which the first valid pixel stands in for the others, so that they have no say."""
    stand_in = image[np.unravel_index(valid.argmax(), valid.shape)] if valid.any() else 0
    covered = image.copy()
    covered.reshape(valid.size, -1)[np.flatnonzero(~valid)] = stand_in
    return covered


def _moderated(image: NDArray[Any]) -> NDArray[Any]:
    """Shift or scale a frame whose typical values lie near the limits of floating point."""
    if image.dtype.kind != "f" and image.itemsize < 8:
        return image
    pixels = image.reshape(-1, image.shape[2])
    values = np.unique(pixels[:: len(pixels) // _PROBES | 1, :3])
    low, high = values[len(values) // 4].item(), values[len(values) * 3 // 4].item()
    exponent = math.frexp(max(-low, high))[1]
    if abs(exponent) <= _ORDINARY:
        return image
    if image.dtype.kind == "f":
        with np.errstate(all="ignore"):
            moderate = np.nan_to_num(np.ldexp(image, -exponent // 32 * 32, dtype=np.float64))
    else:  # float64 would round away small differences between large integers
        offset = low >> 32 if high - low < 2**32 else 0
        moderate = ((image >> 32).astype(np.float64) - offset) * 2**32 + (image & 0xFFFFFFFF)
    return np.asarray(moderate)


def _prepared(image: NDArray[Any]) -> NDArray[Any]:
    """Read-only and writable arrays would each need their own compiled kernel."""
    image = _moderated(image)
    view = image.view() if image.flags.c_contiguous and image.flags.aligned else image.copy()
    view.setflags(write=False)
    return view
