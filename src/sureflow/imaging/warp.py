"""Pull an image back along a flow."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow._runtime.jit import inline, kernel
from sureflow._runtime.simd import (
    LANES,
    Lanes,
    cast,
    clamp,
    full,
    gather,
    lane_numbers,
    load_clipped,
    minimum,
    rint,
    store_clipped,
    to_float,
    where,
)
from sureflow._runtime.threads import Crew, Step, band_rows, bands_of, run, thread_count
from sureflow.errors import InputError
from sureflow.flow import Floats, FlowLike, as_flow
from sureflow.frames import as_image

_BAND = 16  # rows


def warp(second: ArrayLike, flow: FlowLike, threads: int | None = None) -> NDArray[Any]:
    """Read `second` at (x + u, y + v) for every pixel, so that it looks like the first frame.

    Interpolation is bilinear. A place outside the frame reads the nearest edge pixel. A vector that
    is not valid or not finite counts as zero. A NaN or infinite pixel makes NaN or infinity of the
    results in which it has some weight, and of no others.

    Parameters
    ----------
    second : (H, W), (H, W, 3) or (H, W, 4) array
        In any real type. Alpha is warped like the colours.
    flow : Flow or (H, W, 2) array
        From the first frame to `second`.
    threads : int, optional
        The most threads to use; all cores by default.

    Returns
    -------
    array
        In the shape and type of `second`. Integers and booleans are rounded to the nearest.
    """
    image, flow = as_image(second), as_flow(flow)
    if flow.shape != image.shape[:2]:
        raise InputError(f"the flow is for frames of shape {flow.shape}, not {image.shape[:2]}")
    vectors = flow.vectors if flow.valid.all() else flow.vectors * flow.valid[..., None]
    warped = np.empty_like(image)
    run([warp_step(image, vectors, warped)], thread_count(threads, flow.valid.size))
    given = np.asarray(second)
    return warped.reshape(given.shape).astype(given.dtype, copy=False)


def warp_step(image: NDArray[Any], vectors: Floats, warped: NDArray[Any]) -> Step:
    """The step that fills `warped` from an image of its own shape and type, both C-contiguous."""
    pixels = np.require(image, requirements="A").ravel()
    pixels.flags.writeable = False
    real = np.result_type(image.dtype, np.float32).type
    whole = image.dtype.kind != "f"
    # The greatest 64-bit integers round up, as floats, to one that their type cannot hold.
    ceiling = real(2.0 ** (8 * image.itemsize - (image.dtype.kind == "i")))
    rows = vectors.reshape(len(image), -1), warped.reshape(len(image), -1)
    return _warp, pixels, *rows, whole, np.nextafter(ceiling, real(0))


@kernel
def _warp(
    crew: Crew, pixels: NDArray[Any], vectors: Floats, out: NDArray[Any], whole: bool, top: Any
) -> None:
    """Lanes hold eight grey pixels, or the channels of one pixel. Sums take the type of `top`."""
    height, width, pitch = out.shape[0], vectors.shape[1] // 2, out.shape[1]
    channels = pitch // width
    for band in bands_of(crew, height, _BAND):
        for y in band_rows(band, height, _BAND):
            for x in range(0, width, LANES):
                pairs = load_clipped(vectors, (y, 2 * x), 16)
                column, across = _split(lane_numbers() + x, pairs[0::2], width)
                row, down = _split(full(y, np.int32), pairs[1::2], height)
                at = row * pitch + column * channels
                # A neighbour without weight is not read: it may be NaN, or beyond the frame.
                right = where(across > 0, full(channels, np.int32), 0)
                below = where(down > 0, full(pitch, np.int32), 0)
                across, down = cast(across, type(top)), cast(down, type(top))
                if channels == 1:
                    upper = _mix_greys(pixels, at, right, across)
                    lower = _mix_greys(pixels, at + below, right, across)
                    _put(out, y, x, upper + (lower - upper) * down, whole, top)
                    continue
                for k in range(min(LANES, width - x)):
                    upper4 = _mix_colours(pixels, at[k], right[k], across[k])
                    lower4 = _mix_colours(pixels, at[k] + below[k], right[k], across[k])
                    # With RGB, the next pixel overwrites the fourth lane.
                    _put(
                        out, y, (x + k) * channels, upper4 + (lower4 - upper4) * down[k], whole, top
                    )


@inline
def _split(start: Lanes, shift: Lanes, length: int) -> tuple[Lanes, Lanes]:
    """The whole and fractional parts of start + shift, held inside 0 to length - 1."""
    shift = clamp(shift, cast(-start, np.float32), cast(length - 1 - start, np.float32))
    nearest = rint(shift)
    floor = where(nearest > shift, nearest - 1, nearest)
    return start + cast(floor, np.int32), shift - floor


@inline
def _mix_greys(pixels: NDArray[Any], at: Lanes, step: Lanes, share: Lanes) -> Lanes:
    one = to_float(gather(pixels, (0,), at))
    return one + (to_float(gather(pixels, (0,), at + step)) - one) * share


@inline
def _mix_colours(pixels: NDArray[Any], at: int, step: int, share: float) -> Lanes:
    one = to_float(load_clipped(pixels, (at,), 4))
    return one + (to_float(load_clipped(pixels, (at + step,), 4)) - one) * share


@inline
def _put(out: NDArray[Any], y: int, x: int, values: Lanes, whole: bool, top: Any) -> None:
    if whole:
        values = minimum(rint(values), top)
    store_clipped(out, (y, x), cast(values, out.dtype))  # type: ignore[arg-type]
