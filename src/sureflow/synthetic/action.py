"""Film-like shots: large jointed figures, fast motion, blur, fog and shadows."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sureflow.synthetic.layers import Layer, LayeredScene
from sureflow.synthetic.motion import Motion, chain, pose, steady
from sureflow.synthetic.props import Props
from sureflow.synthetic.scene import Scene
from sureflow.synthetic.texture import Texture


def action(props: Props) -> Scene:
    """Draw a scene with motion from a few px to a fifth of the frame and more."""
    rng, size = props.rng, props.size
    speed = size * props.spread(0.004, 0.2)
    layers = list(_setting(props, speed * props.spread(0.1, 0.8)))
    for _ in range(rng.integers(1, 4)):
        layers += _figure(props, size * props.spread(0.2, 0.9), speed * props.spread(0.3, 1.5))
    for _ in range(rng.poisson(4)):
        flight = props.travel(props.place(), props.vector(2 * speed * rng.random()), props.angle())
        outline = props.outline(size * props.spread(0.015, 0.15))
        layers.append(Layer(props.texture(0.2), flight, outline))
    layers = _photographed(props, layers)
    for _ in range(rng.poisson(2)):
        colour = 0 if props.chance(0.6) else 0.8
        layers.append(props.veil(colour, size * props.spread(0.15, 0.9), speed))
    sensor = props.sensor(props.spread(0.2, 2.5), props.spread(0.002, 0.06), props.chance(0.15))
    return LayeredScene(props.shape, layers, sensor)


def _setting(props: Props, speed: float) -> Iterator[Layer]:
    """A backdrop and the scenery before it, under a moving camera."""
    size, (x, y), (u, v) = props.size, props.centre, props.vector(speed)
    camera = chain(props.tumble(speed, 1.5 * size), props.travel(props.centre, (u, v)))
    backdrop = props.texture(props.spread(0.05, 0.5), props.natural_pattern(512))
    yield Layer(backdrop, camera)
    for parallax in sorted(props.rng.uniform(0, 0.8, props.rng.integers(1, 7)).tolist()):
        drift = props.travel(props.place(), (parallax * u, parallax * v), props.angle())
        motion = chain(props.tumble(0.3 * speed, size), drift, steady((-x, -y)), camera)
        outline = props.outline(size * props.spread(0.2, 1))
        yield Layer(props.texture(props.spread(0.05, 0.5)), motion, outline)


def _figure(props: Props, length: float, speed: float) -> Iterator[Layer]:
    """A flexing body with limbs of two segments each."""
    rng = props.rng
    body = chain(
        props.tumble(0.4 * speed, length / 2),
        props.travel(props.place(), props.vector(speed), props.angle()),
    )
    skin = props.texture(props.spread(0.05, 0.5))
    yield Layer(skin, chain(props.flex(0.2 * speed, length), body), props.blob(length, length / 2))
    for _ in range(rng.integers(2, 5)):
        carrier = chain(steady((length * rng.uniform(-0.4, 0.4), 0)), body)
        reach, heading = length * rng.uniform(0.3, 0.6), props.angle()
        girth = reach * props.spread(0.08, 0.5)
        for _ in range(2):
            carrier = chain(_joint(props, heading, min(0.5 * speed / reach, 0.3)), carrier)
            segment = chain(props.flex(0.1 * speed, reach), steady((0.45 * reach, 0)), carrier)
            texture = skin if props.chance(0.6) else props.texture(props.spread(0.05, 0.5))
            yield Layer(texture, segment, props.blob(1.1 * reach, girth))
            carrier = chain(steady((0.9 * reach, 0)), carrier)
            reach, girth, heading = 0.8 * reach, 0.7 * girth, rng.uniform(-1, 1) * math.pi / 3


def _joint(props: Props, angle: float, typical_rate: float) -> Motion:
    rate, clock = props.rng.normal(0, typical_rate), props.clock()
    return lambda time: pose(angle=angle + rate * clock(time))


def _photographed(props: Props, layers: list[Layer]) -> list[Layer]:
    """The layers with motion blur, and with fog and defocus that grow towards the back."""
    rng = props.rng
    shutter = rng.uniform(0.1, 0.6) * props.chance(0.6)
    defocus = props.spread(0.7, 4) * props.chance(0.5)
    fog, fog_colour = rng.uniform(0.3, 0.9) * props.chance(0.4), rng.uniform(0.3, 0.8)
    light = props.spread(0.25, 1) if props.chance(0.4) else 1

    def fogged(texture: Texture, density: float) -> Texture:
        kept = light * (1 - density)
        return replace(
            texture,
            colour=np.multiply(texture.colour, kept) + light * density * fog_colour,
            contrast=np.multiply(texture.contrast, kept),
            shading=np.multiply(texture.shading, kept),
        )

    return [
        replace(
            layer,
            texture=fogged(layer.texture, fog * (1 + distance) / 2),
            defocus=defocus * distance**2,
            shutter=shutter,
        )
        for layer, distance in zip(layers, np.linspace(1, 0, len(layers)).tolist(), strict=True)
    ]
