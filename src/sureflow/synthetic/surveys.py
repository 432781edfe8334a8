"""Clips in which there is something to detect or to measure."""

import math

import numpy as np
from numpy.typing import NDArray

from sureflow.synthetic.layers import Layer, LayeredScene
from sureflow.synthetic.motion import Homography, Motion, Pair, chain, pose, steady
from sureflow.synthetic.outlines import Foliage, Rectangle
from sureflow.synthetic.patterns import dead_leaves, fractal, twigs
from sureflow.synthetic.scene import Scene, Sensor
from sureflow.synthetic.texture import Texture

TREE, WALKER = 1, 2  # the labels of `park`


def park(
    velocity: Pair = (0.6, 0),
    side: int = 10,
    *,
    period: float = 25,
    camera: Motion | None = None,
    seed: int = 0,
) -> Scene:
    """A 192x128 scene: a square walker from (40, 100), and a tree that sways 4 px each way.

    `period` is the sway's, in frames, and `camera` moves the whole picture.
    """
    rng, view = np.random.default_rng(seed), camera or steady()
    phase, pebbles = rng.uniform(0, math.tau), dead_leaves(rng, 2)

    def sway(time: float) -> Homography:
        return pose(130 + 4 * math.sin(math.tau * time / period + phase), 40)

    leaves, coat = Texture(pebbles, (0.2, 0.45, 0.2)), Texture(fractal(rng), (0.6, 0.4, 0.35))
    layers = [
        Layer(Texture(fractal(rng)), view),
        Layer(leaves, chain(sway, view), Foliage(80, 64, stencil=twigs(rng))),
        Layer(coat, chain(steady((40, 100), velocity), view), Rectangle(side, side)),
    ]
    return LayeredScene((128, 192), layers, Sensor(noise=1.5, seed=seed))


def dim_stack(scene: Scene, count: int, photons: float = 30, seed: int = 0) -> NDArray[np.uint16]:
    """A grey scene's first frames as a fluorescence microscope records them.

    Mid grey gives `photons` at first and bleaches by 3% a frame. The counts have shot noise, read
    noise and an offset of 100. `seed` changes only the noise.
    """
    rng = np.random.default_rng(seed)
    light = np.array([scene.frame(k) / 128 * photons * 0.97**k for k in range(count)])
    counts = 100 + rng.poisson(light) + rng.normal(0, 2, light.shape)
    return np.rint(counts).astype(np.uint16)
