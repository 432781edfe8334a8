import numpy as np
import pytest
from scipy import ndimage

from sureflow import InputError
from sureflow.synthetic import KINDS, LayeredScene, Sensor, demo_scene, moving_texture, random_scene

SHAPE = 96, 160


def mismatch(scene, k, bias=(0, 0)):
    """Grey levels between frame k and the next warped back, away from edges and occlusions."""
    truth, labels = scene.truth(k), scene.labels(k)
    y, x = np.indices(scene.shape)
    u, v = np.moveaxis(truth.vectors + bias, -1, 0)
    warped = ndimage.map_coordinates(scene.frame(k + 1), [y + v, x + u], float, mode="nearest")
    unsafe = truth.occluded | (ndimage.morphological_gradient(labels, 3) > 0)
    # Smoothing removes the finest detail, which the spline above cannot shift exactly.
    difference = ndimage.gaussian_filter(warped - scene.frame(k), 1)
    return np.abs(difference)[~ndimage.binary_dilation(unsafe, iterations=4)]


@pytest.mark.parametrize(
    "motion",
    [{"velocity": (0.3, -0.45)}, {"velocity": (21.7, 8.2)}, {"zoom": 1.04, "rotation": 0.1}],
)
def test_truth_is_exact_to_a_small_fraction_of_a_pixel(motion):
    scene = moving_texture(SHAPE, **motion)
    exact = mismatch(scene, 1).mean()
    assert exact < 0.2
    for bias in (0.01, 0), (-0.01, 0), (0, 0.01), (0, -0.01):
        assert mismatch(scene, 1, bias).mean() > exact


@pytest.mark.parametrize(("seed", "k"), [(0, -2), (1, 5)])
@pytest.mark.parametrize("kind", KINDS)
def test_truth_explains_a_random_scene_better_than_flow_that_is_slightly_off(kind, seed, k):
    scene = random_scene(seed, SHAPE, kind)
    scene.sensor = Sensor(grey=True)
    if isinstance(scene, LayeredScene):
        scene.layers = [layer for layer in scene.layers if layer.opacity == 1]
    exact = mismatch(scene, k).mean()
    for bias in (0.3, 0), (-0.3, 0), (0, 0.3), (0, -0.3):
        assert mismatch(scene, k, bias).mean() > exact


@pytest.mark.parametrize("kind", KINDS)
def test_a_scene_depends_on_its_seed_and_not_on_the_order_of_calls(kind):
    used, fresh, other = (random_scene(seed, SHAPE, kind) for seed in (1, 1, 2))
    used.frame(7)
    np.testing.assert_array_equal(used.frame(3), fresh.frame(3))
    np.testing.assert_array_equal(used.truth(3), fresh.truth(3))
    assert not np.array_equal(used.frame(3), other.frame(3))


@pytest.mark.parametrize("shape", [(1, 1), (3, 200)])
@pytest.mark.parametrize("kind", KINDS)
def test_any_shape_and_a_late_frame_work(kind, shape):
    scene = random_scene(3, shape, kind)
    frame = scene.frame(200)
    assert frame.dtype == np.uint8
    assert frame.shape in (shape, (*shape, 3))
    assert scene.labels(200).shape == scene.truth(200).shape == shape


def test_the_seed_picks_the_kind_when_none_is_given():
    picked, named = random_scene(6, SHAPE), random_scene(6, SHAPE, KINDS[6 % len(KINDS)])
    np.testing.assert_array_equal(picked.frame(0), named.frame(0))


def test_particles_move_without_divergence():
    u, v = np.moveaxis(random_scene(0, SHAPE, "particles").truth(0).vectors, -1, 0)
    (u_y, u_x), (v_y, v_x) = np.gradient(u), np.gradient(v)
    growth = ((1 + u_x) * (1 + v_y) - u_y * v_x - 1)[1:-1, 1:-1]
    assert growth.std() < 0.02 * (v_x - u_y).std()


def test_the_demo_is_in_colour_and_shows_every_object_in_moderate_motion():
    scene = demo_scene()
    assert scene.frame(0).shape == (360, 640, 3)
    assert np.unique(scene.labels(0)).tolist() == list(range(7))
    assert 5 < np.abs(scene.truth(0).vectors).max() < 15


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"seed": -1}, "seed"),
        ({"seed": 0.5}, "seed"),
        ({"seed": 0, "kind": "sport"}, "choose from tabletop"),
        ({"seed": 0, "shape": (0, 4)}, "shape"),
        ({"seed": 0, "shape": (4, 4, 3)}, "shape"),
        ({"seed": 0, "shape": (4.5, 4)}, "shape"),
    ],
)
def test_bad_options_name_the_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        random_scene(**options)
