"""A street seen from a car: strong zoom and shear, a bland road, a blank sky, and glare.

The world is in metres, with x to the right, y down and z along the street. The road is at y = 0.
"""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np
from scipy.spatial.transform import Rotation

from sureflow.synthetic import patterns
from sureflow.synthetic.layers import Layer, LayeredScene
from sureflow.synthetic.motion import Homography, Motion
from sureflow.synthetic.outlines import Outline, Rectangle
from sureflow.synthetic.props import Props
from sureflow.synthetic.scene import Scene
from sureflow.synthetic.texture import Texture

Vector: TypeAlias = tuple[float, float, float]

RIGHT, DOWN, AHEAD = (1, 0, 0), (0, 1, 0), (0, 0, 1)
DETAIL = 40  # surface px per metre
STREET = 90  # metres lined with buildings and obstacles; the road and the walls go on for ever


class _Camera:
    """A pinhole on a car that drives along the street, steering and bouncing."""

    def __init__(self, props: Props) -> None:
        rng, (x, y) = props.rng, props.centre
        focal = max(props.shape) * rng.uniform(0.55, 0.8)
        self.lens = np.array([[focal, 0, x], [0, focal, y * rng.uniform(0.7, 1)], [0, 0, 1]])
        self.height = rng.uniform(1.3, 1.9)
        self.speed = rng.uniform(0.15, 1.15)  # metres a frame
        steering = 0.03 if props.chance(0.3) else 0.004
        self.turn = rng.normal(0, [0.003, steering, 0.002])  # pitch, yaw, roll: radians a frame
        self.heading = rng.normal(0, [0.01, 0.08, 0.01])
        self.clock = props.clock()

    def plane(
        self,
        origin: Vector,
        across: Vector,
        down: Vector,
        velocity: Vector = (0, 0, 0),
        detail: float = DETAIL,
    ) -> Motion:
        """The motion in the frame of a flat surface with this origin and these axes."""

        def view(time: float) -> Homography:
            eye = 0, -self.height, self.speed * time
            offset = np.subtract(origin, eye) + np.multiply(velocity, time)
            surface = np.column_stack([np.divide(across, detail), np.divide(down, detail), offset])
            rotation = Rotation.from_rotvec(self.heading + self.turn * self.clock(time))
            return Homography(self.lens @ rotation.as_matrix() @ surface)

        return view


def driving(props: Props) -> Scene:
    """Draw a scene whose flow grows from nothing ahead to a fifth of the frame at its borders."""
    rng, camera = props.rng, _Camera(props)
    kerbs = -props.spread(4, 14), props.spread(3.5, 10)
    sky = Texture(colour=rng.uniform(0.6, 1.2) * np.array([0.85, 0.93, 1]), shading=0.02)
    far_away = camera.plane((0, 0, 1e4), RIGHT, DOWN, (0, 0, camera.speed), detail=0.05)
    layers = [Layer(sky, far_away), *_road(props, camera)]
    for kerb in kerbs:
        layers += _facades(props, camera, kerb)
    distances = [props.spread(7, STREET) for _ in range(rng.integers(6, 22))]
    for distance in sorted(distances, reverse=True):
        x = rng.uniform(2.2, kerbs[1]) if props.chance(0.5) else rng.uniform(kerbs[0], -2.2)
        layers += _obstacle(props, camera, x, distance)
    for _ in range(rng.poisson(3)):
        length, speed = props.size * props.spread(0.02, 0.25), props.size * props.spread(1e-3, 0.02)
        layers.append(props.veil(1.3, length, speed))
    sensor = props.sensor(props.spread(1, 4), props.spread(0.005, 0.15), props.chance(0.5))
    return LayeredScene(props.shape, layers, sensor)


def _road(props: Props, camera: _Camera) -> Iterator[Layer]:
    rng = props.rng
    grain = patterns.fractal(rng, rng.uniform(0.5, 1.3), size=512)
    asphalt = props.texture(props.spread(0.03, 0.4), grain, brightness=rng.uniform(0.15, 0.6))
    yield Layer(asphalt, camera.plane((0, 0, 0), RIGHT, AHEAD, detail=props.spread(40, 160)))
    dashes = Texture(patterns.stripes(rng, 256), colour=0.6, contrast=0.2)
    for x in rng.uniform(-1.5, 0) + 3.2 * rng.choice([-1, 0, 1], rng.integers(3), replace=False):
        paint = dashes if props.chance(0.5) else Texture(colour=0.8)
        line = Rectangle(math.inf, 0.15 * DETAIL)
        yield Layer(paint, camera.plane((x, 0, 0), AHEAD, RIGHT), line)


def _facades(props: Props, camera: _Camera, x: float) -> Iterator[Layer]:
    """A low wall along one side of the street, and buildings or hedges above it."""
    rng = props.rng

    def upright(texture: Texture, middle: float, outline: Outline) -> Layer:
        origin = x, -outline.height / DETAIL / 2, middle
        return Layer(texture, camera.plane(origin, AHEAD, DOWN), outline)

    wall = Rectangle(math.inf, DETAIL * props.spread(0.3, 3))
    yield upright(props.texture(props.spread(0.1, 0.5)), 0, wall)
    windows = patterns.grid(rng, DETAIL * props.spread(0.5, 3))
    start = 3.0
    while start < STREET:
        length, height = rng.uniform(8, 30), props.spread(3, 14)
        size, contrast = (DETAIL * length, DETAIL * height), props.spread(0.05, 0.5)
        if props.chance(0.6):
            texture = props.texture(contrast, windows if props.chance(0.6) else None)
            yield upright(texture, start + length / 2, Rectangle(*size))
        elif props.chance(0.6):
            hedge = props.texture(0.5, brightness=0.2)
            yield upright(hedge, start + length / 2, props.foliage(*size))
        start += length


def _obstacle(props: Props, camera: _Camera, x: float, z: float) -> Iterator[Layer]:
    """A car, a signpost or a tree, facing the camera."""
    rng = props.rng
    texture = props.texture(props.spread(0.05, 0.5), brightness=props.spread(0.08, 0.7))
    if props.chance(0.4):
        width, height = DETAIL * rng.uniform(1.6, 2.4), DETAIL * props.spread(1.3, 2.6)
        speed = min(rng.uniform(-0.6, 1), z / 20) * props.chance(0.5)
        motion = camera.plane((x, -height / DETAIL / 2, z), RIGHT, DOWN, (0, 0, speed))
        yield Layer(texture, motion, props.blob(width, height))
        # Reflections slide over paint and glass as the view changes.
        slide = rng.normal(0, 0.03), rng.normal(0, 0.02), speed
        gleam = camera.plane((x, -0.7 * height / DETAIL, z), RIGHT, DOWN, slide)
        yield Layer(props.texture(0.5), gleam, props.blob(0.7 * width, 0.4 * height), opacity=0.5)
        return
    height, is_tree = rng.uniform(2, 5), props.chance(0.5)
    post = Rectangle(DETAIL * props.spread(0.06, 0.4), DETAIL * height)
    yield Layer(texture, camera.plane((x, -height / 2, z), RIGHT, DOWN), post)
    crown = props.foliage(DETAIL * height, DETAIL * height) if is_tree else Rectangle(24, 24)
    yield Layer(texture, camera.plane((x, -height, z), RIGHT, DOWN), crown)
