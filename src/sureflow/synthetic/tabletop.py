"""Clutter seen by a camera that moves a little: small motion, many edges, little noise."""

from sureflow.synthetic.layers import Layer, LayeredScene
from sureflow.synthetic.motion import chain, steady
from sureflow.synthetic.props import Props
from sureflow.synthetic.scene import Scene


def tabletop(props: Props) -> Scene:
    """Draw a scene with motion of 0 to 5 px, and sometimes up to 20."""
    rng, size = props.rng, props.size
    speed = props.spread(6, 18) if props.chance(0.25) else props.spread(1.2, 6)
    u, v = props.vector(speed)
    camera = chain(
        steady((-props.centre[0], -props.centre[1])),
        props.tumble(0.3 * speed, size),
        steady(props.centre),
    )
    farthest = rng.uniform(-0.5, 0.7)  # negative when the camera circles what it looks at
    backdrop = props.texture(props.spread(0.05, 0.4), props.natural_pattern(512))
    drift = props.travel(props.centre, (farthest * u, farthest * v), props.angle())
    layers = [Layer(backdrop, chain(props.tumble(0.3 * speed, size), drift, camera))]
    for parallax in sorted(rng.uniform(farthest, 1, int(props.spread(10, 55))).tolist()):
        length = size * props.spread(0.05, 0.8)
        own_u, own_v = props.vector(speed * rng.random() * props.chance(0.35))
        velocity = parallax * u + own_u, parallax * v + own_v
        motions = [
            props.tumble(speed * props.spread(0.05, 0.5), size / 4),
            props.travel(props.place(), velocity, props.angle()),
        ]
        if props.chance(0.35):
            motions.insert(0, props.flex(speed * props.spread(0.03, 0.2), length))
        texture = props.texture(props.spread(0.03, 0.6))
        layers.append(Layer(texture, chain(*motions, camera), props.outline(length)))
    layers += [props.veil(0, size * props.spread(0.1, 0.5), speed) for _ in range(rng.poisson(0.7))]
    sensor = props.sensor(props.spread(0.3, 2.5), props.spread(0.001, 0.02), props.chance(0.3))
    return LayeredScene(props.shape, layers, sensor)
