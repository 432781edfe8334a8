"""Turn vectors, lengths and frames into 8-bit RGB. No scale here contains black."""

import math
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow._runtime.memory import recycled
from sureflow.errors import InputError
from sureflow.flow import Floats, FlowLike, as_flow
from sureflow.frames import as_image

Pixels: TypeAlias = NDArray[np.uint8]
Colour: TypeAlias = tuple[int, int, int]

UNKNOWN: Colour = (0, 0, 0)
SCALE_FLOOR = 1.0  # px; without it, noise in a still scene would fill the wheel
BAND = 2**15  # pixels that are coloured at a time, so that they stay in the cache
SAMPLES = 100_000  # enough for a percentile

# The Middlebury wheel: six corners, and where each lies among its 55 colours.
CORNERS = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1], [1, 0, 0]])
CORNER_PLACES = np.cumsum([0, 15, 6, 4, 11, 13, 6])
HUES, RINGS = 4096, 255  # of the table, whose colours are within one level of the formula
BEYOND_SCALE = 0.75  # brightness of vectors that are longer than the scale

# Errors and sigmas share one fixed logarithmic scale, so that any two pictures compare.
LENGTH_RANGE = (0.03, 30.0)  # px
LENGTH_RAMP = np.array(
    [(255, 255, 240), (254, 232, 150), (250, 165, 75), (222, 75, 70), (150, 30, 115), (65, 30, 130)]
)


def flow_scale(flow: FlowLike, scale: float | None = None) -> float:
    """The speed in px that gets full colour.

    It is `scale` if that is given. Otherwise it is the 99th percentile of the valid speeds, so
    that a few wild vectors do not bleach the rest: to two digits, and at least 1 px.
    """
    if scale is not None:
        return check_scale(scale)
    flow = as_flow(flow)
    places = _sample(np.flatnonzero(flow.valid))
    u, v = flow.vectors.reshape(-1, 2).take(places, axis=0).astype(float).T
    speeds = np.sqrt(u * u + v * v)
    speed = max(SCALE_FLOOR, np.percentile(speeds, 99) if speeds.size else 0)
    unit = 10.0 ** (math.floor(math.log10(speed)) - 1)
    return float(f"{math.ceil(speed / unit) * unit:.2g}")


def check_scale(scale: float) -> float:
    """Return a fixed scale, or refuse it."""
    if not 0 < scale < math.inf:
        raise InputError(f"scale must be a positive number of pixels, not {scale}")
    return scale


def colour_flow(flow: FlowLike, scale: float | None = None) -> Pixels:
    """Colour flow by the Middlebury wheel, with no legend.

    Right is red, down yellow, left light blue and up violet. Still is white and unknown black.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
    scale : float, optional
        The speed in px that gets full colour; faster vectors are darker. Fix it to compare
        pictures. By default it follows the flow: see `flow_scale`.

    Returns
    -------
    uint8 (H, W, 3) array
    """
    flow = as_flow(flow)
    scale = flow_scale(flow, scale)
    vectors, pixels = flow.vectors.reshape(-1, 2), recycled((*flow.shape, 3), np.uint8)
    rows, valid, wheel = pixels.reshape(-1, 3), flow.valid.reshape(-1), _wheel()
    for start in range(0, len(vectors), BAND):
        band = np.s_[start : start + BAND]
        places = _wheel_places(vectors[band], scale)
        places[~valid[band]] = len(wheel) - 1
        wheel.take(places, axis=0, out=rows[band], mode="clip")
    return pixels


def length_place(lengths: ArrayLike) -> Floats:
    """Where lengths in px lie along the colour bar, from 0 to 1."""
    low, high = LENGTH_RANGE
    return np.asarray(np.log(np.clip(lengths, low, high) / low) / math.log(high / low), np.float32)


def colour_lengths(lengths: Floats) -> Pixels:
    """Colour errors or sigmas from pale (small) to deep violet (large). NaN is black."""
    ramp = _blend(np.linspace(0, 1, 255), np.linspace(0, 1, len(LENGTH_RAMP)), LENGTH_RAMP)
    table: Pixels = np.vstack([ramp.T, UNKNOWN]).astype(np.uint8)
    steps: NDArray[np.intp] = np.nan_to_num(length_place(lengths) * 254 + 0.5, nan=255).astype(int)
    return table.take(steps, axis=0)


def backdrop(frame: ArrayLike | None, shape: tuple[int, int], low: int, high: int) -> Pixels:
    """A frame of any type, spanning `low` to `high`, to draw over. Without one, a flat grey."""
    if frame is None:
        return np.full((*shape, 3), (low + high) // 2, np.uint8)
    image = as_image(frame, "frame")
    if image.shape[:2] != shape:
        raise InputError(f"the frame has shape {image.shape[:2]}, but the flow has shape {shape}")
    pixels = image[..., :3].astype(np.float32)
    sample = _sample(pixels.reshape(-1, pixels.shape[2]))
    finite = sample[np.isfinite(sample)]
    dark, light = np.percentile(finite, [0.5, 99.5]).tolist() if finite.size else (0, 0)
    share = (pixels - dark) / (light - dark) if light > dark else np.full_like(pixels, 0.5)
    shown = low + (high - low) * np.nan_to_num(share).clip(0, 1)
    return np.broadcast_to(shown, (*shape, 3)).astype(np.uint8, order="C")


def _wheel_places(vectors: Floats, scale: float) -> NDArray[np.intp]:
    """The row of `_wheel` for each of (N, 2) vectors."""
    u, v = np.ascontiguousarray(vectors.T)
    hue = np.floor(np.arctan2(v, u) * (HUES / math.tau) + HUES / 2)
    with np.errstate(over="ignore"):
        ring = np.ceil(np.sqrt(u * u + v * v) / np.float32(scale) * RINGS)
    places: Floats = np.minimum(ring, RINGS + 1) * (HUES + 1) + hue
    return places.astype(np.intp)


@cache
def _wheel() -> Pixels:
    """Rings of hues from left, through up, to left: still, each speed, and beyond. Then unknown."""
    turns = ((np.arange(HUES + 1) + 0.5) / HUES + 0.5) % 1  # from "right", where the seam is
    ink = 255 * (1 - _blend(turns * (CORNER_PLACES[-1] - 1), CORNER_PLACES, CORNERS).T)
    ink = np.ascontiguousarray(ink, np.float32)
    # Each ring has the colour of the speed in its middle.
    rings = [(255 - max(ring - 0.5, 0) / RINGS * ink).astype(np.uint8) for ring in range(RINGS + 1)]
    beyond = (BEYOND_SCALE * (255 - ink)).astype(np.uint8)
    return np.vstack([*rings, beyond, np.array(UNKNOWN, np.uint8)])


def _blend(places: NDArray[Any], stops: NDArray[Any], colours: NDArray[Any]) -> NDArray[Any]:
    return np.array([np.interp(places, stops, channel) for channel in colours.T])


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    return values[:: 2 * (len(values) // (2 * SAMPLES)) + 1]  # odd, unlike most widths
