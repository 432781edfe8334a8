"""Turn vectors, lengths and frames into 8-bit RGB. No scale here contains black."""

import math
from functools import cache
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sureflow.errors import InputError
from sureflow.flow import Floats, FlowLike, as_flow
from sureflow.frames import as_image

Pixels: TypeAlias = NDArray[np.uint8]
Colour: TypeAlias = tuple[int, int, int]

UNKNOWN: Colour = (0, 0, 0)
SCALE_FLOOR = 1.0  # px; without it, noise in a still scene would fill the wheel
SAMPLES = 100_000  # enough for a percentile

# The Middlebury wheel: six corners, and where each lies among its 55 colours.
CORNERS = np.array([[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 1, 1], [0, 0, 1], [1, 0, 1], [1, 0, 0]])
CORNER_PLACES = np.cumsum([0, 15, 6, 4, 11, 13, 6])
HUES = 4096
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
    # Adding 0 turns -0.0 into 0.0, so that both fall on one side of the seam at "right".
    u, v = flow.vectors[..., 0] + 0, flow.vectors[..., 1] + 0
    with np.errstate(over="ignore"):
        reach = np.sqrt(u * u + v * v) / np.float32(flow_scale(flow, scale))
    hue = (np.arctan2(-v, -u) * (HUES / math.tau) + (HUES / 2 + 0.5)).astype(np.intp)
    beyond = reach > 1
    reach[beyond] = BEYOND_SCALE
    white = np.where(beyond, np.float32(255 * BEYOND_SCALE), np.float32(255))
    pixels = np.empty((*flow.shape, 3), np.uint8)
    for channel, ink in enumerate(_wheel_ink()):
        pixels[..., channel] = white - reach * ink.take(hue)
    if not flow.valid.all():
        pixels[~flow.valid] = UNKNOWN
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


@cache
def _wheel_ink() -> Floats:
    """(3, HUES + 1): what each hue takes from white, in each channel."""
    places = np.linspace(0, CORNER_PLACES[-1] - 1, HUES + 1)
    return np.asarray(255 * (1 - _blend(places, CORNER_PLACES, CORNERS)), np.float32)


def _blend(places: NDArray[Any], stops: NDArray[Any], colours: NDArray[Any]) -> NDArray[Any]:
    return np.array([np.interp(places, stops, channel) for channel in colours.T])


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    return values[:: 2 * (len(values) // (2 * SAMPLES)) + 1]  # odd, unlike most widths
