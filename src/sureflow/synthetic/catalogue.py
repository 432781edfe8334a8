"""Ready-made scenes."""

import math
from collections.abc import Callable

import numpy as np

from sureflow.errors import InputError
from sureflow.frames import checked_shape
from sureflow.synthetic.action import action
from sureflow.synthetic.driving import driving
from sureflow.synthetic.layers import Layer, LayeredScene
from sureflow.synthetic.motion import Pair, pose, steady
from sureflow.synthetic.outlines import Blob, Rectangle
from sureflow.synthetic.particles import ParticleScene
from sureflow.synthetic.patterns import dead_leaves, dots, fractal, grid
from sureflow.synthetic.props import Props, centre
from sureflow.synthetic.scene import Scene, Sensor, Shape
from sureflow.synthetic.tabletop import tabletop
from sureflow.synthetic.texture import Texture

_MAKERS: dict[str, Callable[[Props], Scene]] = {
    "tabletop": tabletop,
    "action": action,
    "driving": driving,
    "particles": ParticleScene,
}
KINDS = tuple(_MAKERS)


def random_scene(seed: int, shape: Shape = (384, 768), kind: str | None = None) -> Scene:
    """Draw a scene from a broad distribution that is meant to be as hard as real footage.

    Parameters
    ----------
    seed : int
        The same seed, shape and kind always give the same scene.
    shape : (height, width)
    kind : {"tabletop", "action", "driving", "particles"}, optional
        By default `KINDS[seed % len(KINDS)]`.
    """
    rng = _generator(seed)
    if kind is None:
        kind = KINDS[seed % len(KINDS)]
    if kind not in KINDS:
        raise InputError(f"unknown kind of scene {kind!r}; choose from {', '.join(KINDS)}")
    return _MAKERS[kind](Props(rng, checked_shape(shape)))


def moving_texture(
    shape: Shape = (128, 160),
    velocity: Pair = (0, 0),
    *,
    zoom: float = 1,
    rotation: float = 0,
    noise: float = 0,
    seed: int = 0,
) -> Scene:
    """A grey frame filled by one well-textured surface.

    Parameters
    ----------
    shape : (height, width)
    velocity : (u, v)
        Pixels a frame.
    zoom, rotation : float
        Growth factor and clockwise radians a frame, about the point that starts at the centre.
    noise : float
        Deviation in grey levels.
    seed : int
    """
    motion = steady(centre(checked_shape(shape)), velocity, zoom=zoom, rotation=rotation)
    surface = Layer(Texture(fractal(_generator(seed), size=512)), motion)
    return LayeredScene(shape, [surface], Sensor(noise, grey=True, seed=seed))


def dot_square(
    shape: Shape = (128, 160),
    velocity: Pair = (3, 0),
    *,
    side: int = 48,
    background: Pair = (0, 0),
    noise: float = 0,
    seed: int = 0,
) -> Scene:
    """A square of random dots on random dots, in grey, which only its motion reveals.

    Parameters
    ----------
    shape : (height, width)
    velocity, background : (u, v)
        Pixels a frame of the square, which has label 1, and of what is behind it.
    side : int
        In frame 0 the square fills `side` rows from `(height - side) // 2`, and likewise columns.
    noise : float
        Deviation in grey levels.
    seed : int
    """
    rng = _generator(seed)
    y, x = ((extent - side) // 2 + (side - 1) / 2 for extent in checked_shape(shape))
    behind, square = (Texture(dots(rng), contrast=0.4) for _ in range(2))
    layers = [
        Layer(behind, steady((x, y), background)),
        Layer(square, steady((x, y), velocity), Rectangle(side, side)),
    ]
    return LayeredScene(shape, layers, Sensor(noise, grey=True, seed=seed))


def demo_scene() -> Scene:
    """A colourful 640x360 scene: shapes that slide, spin, grow and sway by up to about 10 px."""
    rng = _generator(0)
    clouds, pebbles = fractal(rng, 1.1, size=512), dead_leaves(rng, 3)
    sky = Texture(clouds, (0.42, 0.6, 0.82), contrast=(0.13, 0.1, 0.06))
    hill = Texture(pebbles, (0.36, 0.5, 0.24), contrast=(0.09, 0.09, 0.05), shading=(0.04, 0, 0))
    sun = Texture(pebbles, (0.95, 0.68, 0.2), contrast=(0.04, 0.11, 0.09), offset=(128, 90))
    kite = Texture(grid(rng, 18), (0.85, 0.3, 0.28), contrast=(0.07, 0.12, 0.1))
    stone = Texture(pebbles, (0.52, 0.34, 0.68), contrast=0.11, offset=(90, 40))
    leaves = Texture(pebbles, (0.12, 0.38, 0.22), contrast=(0.05, 0.1, 0.04), offset=(150, 130))
    bark = Texture(pebbles, (0.32, 0.2, 0.12), contrast=0.06)
    petals = ((0, 0),) * 4 + ((0.14, 0),)
    crown = Blob(150, 140, ((0.04, 1), (0.03, 2), (0, 0), (0.06, 0), (0, 0), (0.05, 1)))
    layers = [
        Layer(sky, steady((320, 180), (-1.5, 0))),
        Layer(sun, steady((120, 105), (-1, 0), rotation=0.07), Blob(140, 140, petals)),
        Layer(hill, steady((330, 420), (-4, 0)), Blob(1100, 360, ((0.04, 1), (0.06, 2)))),
        Layer(bark, steady((540, 235), (-4, 0)), Rectangle(18, 170)),
        Layer(leaves, lambda t: pose(540 - 4 * t, 125, angle=0.04 * math.sin(t / 2)), crown),
        Layer(kite, lambda t: pose(310 + 9 * t, 110 - 4 * t, angle=0.6), Rectangle(100, 80)),
        Layer(stone, steady((220, 270), (3, 5), zoom=1.04), Blob(150, 110, ((0, 0), (0.1, 1)))),
    ]
    return LayeredScene((360, 640), layers, Sensor(noise=1))


def _generator(seed: int) -> np.random.Generator:
    if not isinstance(seed, int | np.integer) or seed < 0:
        raise InputError(f"seed must be an integer from 0 up, not {seed!r}")
    return np.random.default_rng(seed)
