"""Generated scenes whose flow, occlusion and object masks are known exactly."""

from sureflow.synthetic.catalogue import KINDS, demo_scene, dot_square, moving_texture, random_scene
from sureflow.synthetic.layers import Layer, LayeredScene
from sureflow.synthetic.motion import Homography, Motion, Ripple, Warp, chain, pose, steady
from sureflow.synthetic.outlines import Blob, Foliage, Outline, Rectangle
from sureflow.synthetic.patterns import Pattern, dead_leaves, dots, fractal, grid, stripes, twigs
from sureflow.synthetic.scene import Scene, Sensor
from sureflow.synthetic.surveys import park
from sureflow.synthetic.texture import Texture

__all__ = [
    "KINDS",
    "Blob",
    "Foliage",
    "Homography",
    "Layer",
    "LayeredScene",
    "Motion",
    "Outline",
    "Pattern",
    "Rectangle",
    "Ripple",
    "Scene",
    "Sensor",
    "Texture",
    "Warp",
    "chain",
    "dead_leaves",
    "demo_scene",
    "dot_square",
    "dots",
    "fractal",
    "grid",
    "moving_texture",
    "park",
    "pose",
    "random_scene",
    "steady",
    "stripes",
    "twigs",
]
