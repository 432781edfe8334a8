"""Particle images of a flowing liquid, as in particle image velocimetry."""

import numpy as np
from scipy.special import ndtr

from sureflow.flow import Bools, Floats
from sureflow.synthetic.motion import Composite, Points, Ripple, Warp, pose
from sureflow.synthetic.props import Props
from sureflow.synthetic.scene import Labels, Scene

SPOT_REACH = 4  # px from a spot's centre to where its light is negligible
MARGIN = 2 * SPOT_REACH  # px of liquid beyond the frame, where particles wrap around unseen
WAVES = 64


class ParticleScene(Scene):
    """Gaussian spots on black, carried by a steady flow without divergence.

    The liquid is periodic and a little larger than the frame, so it never runs out of particles.
    Rendering frame `k` follows them through `k` steps.
    """

    def __init__(self, props: Props) -> None:
        noise = props.spread(0.5, 5) * props.chance(0.6)
        super().__init__(props.shape, props.sensor(noise, props.spread(0.001, 0.05), grey=True))
        rng, (height, width) = props.rng, self.shape
        self._period = width + MARGIN, height + MARGIN
        self._step = _eddies(props, self._period)
        count = round(props.spread(0.02, 0.12) * self._period[0] * self._period[1])
        x, y = (side * rng.random(count, np.float32) for side in self._period)
        self._start = x, y
        diameters = np.clip(rng.uniform(1.3, 3.6) * rng.lognormal(0, 0.15, count), 1, 4)
        # A diameter is taken where the light falls to 1 / e**2.
        self._sigmas = (diameters / 4).astype(np.float32)
        self._peak = rng.uniform(0.6, 1.3)
        # Particles swing through the light sheet, and fade towards its faces.
        self._phases = rng.uniform(0, 2 * np.pi, count)
        self._rates = rng.normal(0, props.spread(0.01, 0.3), count)

    def _light(self, k: int) -> Floats:
        x, y = self._positions(k)
        depth = 1.4 * np.sin(self._phases + self._rates * k)
        energy = self._peak * 2 * np.pi * self._sigmas**2 * np.exp(-(depth**2))
        (columns, across), (rows, down) = _spots(x, self._sigmas), _spots(y, self._sigmas)
        width, height = self._period
        pixels = (rows % height * width)[:, :, None] + (columns % width)[:, None]
        shares = (energy[:, None] * down)[:, :, None] * across[:, None]
        light = np.bincount(pixels.ravel(), shares.ravel(), height * width).astype(np.float32)
        return light.reshape(1, height, width)[:, :-MARGIN, :-MARGIN]

    def _positions(self, k: int) -> Points:
        step = self._step if k > 0 else self._step.inverse()
        x, y = self._start
        for _ in range(abs(k)):
            x, y = step(x, y)
            x, y = x % self._period[0], y % self._period[1]
        return x, y

    def _follow(self, x: Floats, y: Floats, k: int) -> tuple[Points, Bools]:
        return self._step(x, y), np.zeros(x.shape, bool)

    def _objects(self, x: Floats, y: Floats, k: int) -> Labels:
        return np.zeros(x.shape, np.int32)


def _eddies(props: Props, period: tuple[int, int]) -> Warp:
    """One frame's step: a drift, and waves that fit the period and follow a power law."""
    shortest, slope = props.spread(16, 120), props.rng.uniform(0.1, 1)
    wavelengths = np.geomspace(shortest, props.spread(150, 600), WAVES)
    cycles = np.rint([np.multiply(props.vector(1 / each), period) for each in wavelengths])
    amplitudes = wavelengths**slope
    speed = props.spread(0.7, 2.6)  # root mean square
    amplitudes *= speed / np.sqrt(np.sum(amplitudes**2) / 2)
    ripples = [
        Ripple((across, down), amplitude, props.angle())
        for across, down, amplitude in np.column_stack([cycles / period, amplitudes]).tolist()
    ]
    return Composite([*ripples, pose(*props.vector(props.spread(0.05, 2.5)))])


def _spots(centres: Floats, sigmas: Floats) -> tuple[Labels, Floats]:
    """Along one axis, the pixels near each spot and the share of its light that each collects."""
    pixels = np.rint(centres).astype(np.int32)[:, None] + np.arange(-SPOT_REACH, SPOT_REACH + 2)
    below = ndtr((pixels - 0.5 - centres[:, None]) / sigmas[:, None])
    return pixels[:, :-1], np.diff(below)
