"""Scenes made of moving surfaces, painted from back to front."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import fft

from sureflow.errors import InputError
from sureflow.flow import Bools, Floats
from sureflow.synthetic.motion import Motion, Pair, Points, Warp
from sureflow.synthetic.outlines import EVERYWHERE, Outline
from sureflow.synthetic.patterns import LENS_BLUR, Samples
from sureflow.synthetic.scene import Labels, Scene, Sensor, Shape
from sureflow.synthetic.texture import Texture

NOTHING = -1  # the label where no layer is seen
INVISIBLE = 1e-3  # coverage worth a quarter of a grey level at most
LONGEST_STREAK = 64  # px; bounds what is rendered beyond the frame


@dataclass(frozen=True)
class Layer:
    """One moving surface.

    Parameters
    ----------
    texture : Texture
    motion : function of time
        Gives the warp that places the surface in the frame, such as a `pose`.
    outline : Outline
        By default the surface is endless.
    defocus : float
        Deviation of a Gaussian blur, in px.
    shutter : float
        Motion blur: the share of the time between frames for which the shutter is open.
    opacity : float
        Below 1 the layer is a shadow, mist or glare: it shows in frames, but not in the truth.
    """

    texture: Texture
    motion: Motion
    outline: Outline = EVERYWHERE
    defocus: float = 0
    shutter: float = 0
    opacity: float = 1

    def __post_init__(self) -> None:
        if not callable(self.motion) or isinstance(self.motion, Warp):
            raise InputError("motion must be a function of time, such as steady(...)")
        for name, most in ("defocus", 100), ("shutter", 1), ("opacity", 1):
            if not 0 <= getattr(self, name) <= most:
                raise InputError(f"{name} must be from 0 to {most}, not {getattr(self, name)}")


class LayeredScene(Scene):
    """A scene composed of layers.

    Parameters
    ----------
    shape : (height, width)
    layers : sequence of Layer
        From back to front. A layer's label is its index. Pixels that no layer covers are black,
        have the label -1, and are not `valid` in the truth.
    sensor : Sensor, optional
        By default RGB without noise.
    """

    def __init__(self, shape: Shape, layers: Sequence[Layer], sensor: Sensor | None = None) -> None:
        super().__init__(shape, sensor or Sensor())
        self.layers = tuple(layers)

    def _light(self, k: int) -> Floats:
        light = np.zeros((3, *self.shape), np.float32)
        for layer in self.layers:
            _paint(light, layer, k)
        return light

    def _follow(self, x: Floats, y: Floats, k: int) -> tuple[Points, Bools]:
        labels = self._objects(x, y, k)
        next_x, next_y = np.full_like(x, np.nan), np.full_like(y, np.nan)
        for label, layer in enumerate(self.layers):
            own = labels == label
            on_surface = layer.motion(k).inverse()(x[own], y[own])
            next_x[own], next_y[own] = layer.motion(k + 1)(*on_surface)
        return (next_x, next_y), self._objects(next_x, next_y, k + 1) > labels

    def _objects(self, x: Floats, y: Floats, k: int) -> Labels:
        labels = np.full(x.shape, NOTHING, np.int32)
        for label, layer in reversed(list(enumerate(self.layers))):
            if layer.opacity == 1:
                warp = layer.motion(k)
                near = (labels == NOTHING) & _bounds(layer.outline, warp).contains(x, y)
                inside = layer.outline.contains(*warp.inverse()(x[near], y[near]))
                labels[near] = np.where(inside, label, NOTHING)
        return labels


class _Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def contains(self, x: Floats, y: Floats) -> Bools:
        return (x >= self.left) & (x <= self.right) & (y >= self.top) & (y <= self.bottom)


def _bounds(outline: Outline, warp: Warp) -> _Box:
    """A box around the warped outline and its soft edge."""
    endless = _Box(-math.inf, -math.inf, math.inf, math.inf)
    if math.inf in outline.reach:
        return endless
    x, y = warp(*np.meshgrid(*(np.linspace(-r, r, 17, dtype=np.float32) for r in outline.reach)))
    if (behind := np.isnan(x)).any():
        return _Box(math.inf, math.inf, -math.inf, -math.inf) if behind.all() else endless
    # A rippled edge can bulge between the points that were tried.
    slack = 4 * LENS_BLUR + max(np.ptp(x), np.ptp(y)) / 32
    return _Box(x.min() - slack, y.min() - slack, x.max() + slack, y.max() + slack)


def _paint(light: Floats, layer: Layer, time: float) -> None:
    """Lay the layer over `light`, rendering only the part of the frame that it can reach."""
    _, height, width = light.shape
    warp, streak = layer.motion(time), _streak(layer, time)
    spread = math.ceil(3 * layer.defocus + math.hypot(*streak) / 2)
    box = _bounds(layer.outline, warp)
    left, right = np.clip([box.left - spread, box.right + spread + 1], 0, width).astype(int)
    top, bottom = np.clip([box.top - spread, box.bottom + spread + 1], 0, height).astype(int)
    if left >= right or top >= bottom:
        return
    y, x = np.mgrid[top - spread : bottom + spread + 1, left - spread : right + spread + 1]
    rgba = _render(layer, *warp.inverse()(x.astype(np.float32), y.astype(np.float32)))
    if spread:
        rgba = _blur(rgba, layer.defocus, streak)[:, spread:-spread, spread:-spread]
    window = light[:, top:bottom, left:right]
    window *= 1 - rgba[3]
    window += rgba[:3]


def _render(layer: Layer, x: Floats, y: Floats) -> Floats:
    """Premultiplied RGBA at a grid of surface points, whose last row and column give only scale."""
    at = Samples(x[:-1, :-1], y[:-1, :-1], _pixel_extent(x), _pixel_extent(y))
    alpha = layer.opacity * layer.outline.coverage(at)
    seen = alpha > INVISIBLE
    rgba = np.zeros((4, *alpha.shape), np.float32)
    if seen.any():
        colours = layer.texture.paint(Samples(*(each[seen] for each in at)))
        for plane, values in zip(rgba, (*colours, 1), strict=True):
            plane[seen] = alpha[seen] * values
    return rgba


def _pixel_extent(coordinate: Floats) -> Floats:
    """How much a surface coordinate changes over one pixel."""
    here = coordinate[:-1, :-1]
    squared = (coordinate[1:, :-1] - here) ** 2 + (coordinate[:-1, 1:] - here) ** 2
    extent: Floats = np.sqrt(squared + 1e-6)  # never 0, however far the surface is magnified
    return extent


def _streak(layer: Layer, time: float) -> Pair:
    """How far the layer's origin travels while the shutter is open."""
    if not layer.shutter:
        return 0, 0
    origin = np.zeros(1, np.float32)
    start, end = (layer.motion(time + side * layer.shutter)(origin, origin) for side in (-0.5, 0.5))
    u, v = np.nan_to_num(np.subtract(end, start)).ravel().tolist()
    shorten = LONGEST_STREAK / max(math.hypot(u, v), LONGEST_STREAK)
    return shorten * u, shorten * v


def _blur(planes: Floats, defocus: float, streak: Pair) -> Floats:
    """Blur by a Gaussian and a line. Both are symmetric, so nothing shifts."""
    _, height, width = planes.shape
    padded = fft.next_fast_len(height, real=True), fft.next_fast_len(width, real=True)
    down = fft.fftfreq(padded[0]).astype(np.float32)[:, None]
    across = fft.rfftfreq(padded[1]).astype(np.float32)
    gaussian = np.exp(-2 * (math.pi * defocus) ** 2 * (across**2 + down**2))
    line = np.sinc(streak[0] * across + streak[1] * down)
    blurred: Floats = fft.irfft2(fft.rfft2(planes, padded) * (gaussian * line), padded)
    return blurred[:, :height, :width]
