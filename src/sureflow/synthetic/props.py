"""Random textures, outlines and motions, from which the layered kinds of scene are built."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.linalg import expm

from sureflow.synthetic import patterns
from sureflow.synthetic.layers import Layer
from sureflow.synthetic.motion import Homography, Motion, Pair, Ripple, chain, pose
from sureflow.synthetic.outlines import Blob, Foliage, Outline, Rectangle
from sureflow.synthetic.patterns import Pattern
from sureflow.synthetic.scene import Sensor, Shape
from sureflow.synthetic.texture import Colour, Texture


class Props:
    """Draws the parts of one scene. Its layers share a few patterns, which are slow to make."""

    def __init__(self, rng: Generator, shape: Shape) -> None:
        self.rng, self.shape = rng, shape
        self.size = math.sqrt(shape[0] * shape[1])
        self.centre = centre(shape)

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def spread(self, low: float, high: float) -> float:
        """A number that is as likely to lie in one octave as in another."""
        return math.exp(self.rng.uniform(math.log(low), math.log(high)))

    def angle(self) -> float:
        return self.rng.uniform(0, math.tau)

    def vector(self, length: float) -> Pair:
        angle = self.angle()
        return length * math.cos(angle), length * math.sin(angle)

    def place(self) -> Pair:
        return self.rng.uniform(0, self.shape[1]), self.rng.uniform(0, self.shape[0])

    def natural_pattern(self, size: int = 256) -> Pattern:
        if self.chance(0.6):
            return patterns.fractal(self.rng, self.rng.uniform(0.6, 1.6), size)
        return patterns.dead_leaves(self.rng, self.spread(0.008, 0.04) * size, size)

    @cached_property
    def _patterns(self) -> list[Pattern]:
        regular = [make(self.rng, self.spread(6, 50)) for make in (patterns.stripes, patterns.grid)]
        return regular + [self.natural_pattern() for _ in range(4)]

    @cached_property
    def _twigs(self) -> Pattern:
        return patterns.twigs(self.rng, self.spread(12, 50))

    def texture(
        self, contrast: float, pattern: Pattern | None = None, brightness: float | None = None
    ) -> Texture:
        """A texture whose detail has a deviation of about `contrast` times its brightness."""
        rng = self.rng
        if pattern is None:
            pattern = self._patterns[rng.integers(len(self._patterns))]
        if brightness is None:
            brightness = rng.uniform(0.12, 0.7)
        tint, detail_tint, shade_tint = rng.lognormal(0, self.spread(0.08, 0.4), (3, 3))
        colour = brightness * tint / tint.mean()
        return Texture(
            pattern,
            colour,
            contrast=contrast * colour * detail_tint,
            shading=rng.uniform(-0.15, 0.15) * colour * shade_tint,
            patchiness=rng.uniform(0, 1),
            offset=self.vector(rng.uniform(0, 2000)),
        )

    def blob(self, width: float, height: float) -> Blob:
        roughness = self.rng.uniform(0, 0.35)
        lobes = [(self.rng.uniform(0, roughness / count), self.angle()) for count in range(2, 8)]
        return Blob(width, height, tuple(lobes))

    def foliage(self, width: float, height: float) -> Foliage:
        return Foliage(width, height, self.blob(width, height).lobes, stencil=self._twigs)

    def outline(self, length: float) -> Outline:
        """A blob, a box, a thin rod or foliage, about `length` px long."""
        breadth = length * self.rng.uniform(0.3, 1)
        if self.chance(0.2):
            return Rectangle(2 * length, self.spread(1.5, 8))
        if self.chance(0.2):
            return self.foliage(length, breadth)
        return self.blob(length, breadth) if self.chance(0.6) else Rectangle(length, breadth)

    def clock(self) -> Callable[[float], float]:
        """Time that starts at 0 at its usual rate, then swings, so that things stay in view."""
        rate, phase = math.tau / self.spread(20, 60), self.rng.uniform(-0.8, 0.8)
        return lambda t: (math.sin(rate * t + phase) - math.sin(phase)) / (rate * math.cos(phase))

    def travel(self, start: Pair, velocity: Pair, angle: float = 0) -> Motion:
        """A curved path from `start`."""
        (x, y), (u, v), across, down = start, velocity, self.clock(), self.clock()
        return lambda time: pose(x + u * across(time), y + v * down(time), angle=angle)

    def tumble(self, speed: float, radius: float) -> Motion:
        """Turn, zoom, shear and tilt that move a point at `radius` by about `speed` a frame."""
        rate, clock = min(speed / radius, 0.1), self.clock()
        turn, zoom, stretch, shear, tilt_x, tilt_y = self.rng.normal(0, 0.6 * rate, 6)
        generator = np.array(
            [
                [zoom + stretch / 2, shear / 2 - turn, 0],
                [shear / 2 + turn, zoom - stretch / 2, 0],
                [tilt_x / (4 * radius), tilt_y / (4 * radius), 0],
            ]
        )
        return lambda time: Homography(expm(generator * clock(time)))

    def flex(self, speed: float, length: float) -> Motion:
        """Bending at about `speed` px a frame, in waves of about `length` px."""

        def ripple(wavelength: float) -> Motion:
            frequency, phase, clock = self.vector(1 / wavelength), self.angle(), self.clock()
            rate = min(speed * wavelength / length, 0.02 * wavelength)
            return lambda time: Ripple(frequency, rate * clock(time), phase)

        return chain(*(ripple(length * self.spread(0.3, 1.5)) for _ in range(3)))

    def veil(self, colour: Colour, length: float, speed: float) -> Layer:
        """A drifting shadow, mist or glare: a change of light that no surface's motion explains."""
        return Layer(
            Texture(colour=colour),
            self.travel(self.place(), self.vector(speed), self.angle()),
            self.blob(length, length * self.rng.uniform(0.2, 1)),
            defocus=self.spread(1, 10),
            opacity=self.rng.uniform(0.1, 0.6),
        )

    def sensor(self, noise: float, flicker: float, grey: bool) -> Sensor:
        """A sensor whose gain changes by up to about `flicker` a frame."""
        phase, rate = self.angle(), self.rng.uniform(0.5, 1.5)
        return Sensor(
            noise,
            exposure=lambda time: math.exp(flicker * math.sin(rate * time + phase)),
            grey=grey,
            seed=int(self.rng.integers(2**32)),
        )


def centre(shape: Shape) -> Pair:
    """The middle of a frame, as (x, y)."""
    return (shape[1] - 1) / 2, (shape[0] - 1) / 2
