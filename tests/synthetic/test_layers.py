import math

import numpy as np
import pytest

from sureflow import InputError
from sureflow.synthetic import (
    Blob,
    Foliage,
    Homography,
    Layer,
    LayeredScene,
    Pattern,
    Rectangle,
    Ripple,
    Sensor,
    Texture,
    chain,
    dot_square,
    moving_texture,
    pose,
    steady,
    stripes,
    twigs,
)

SHAPE = 48, 64
BLACK, WHITE = Layer(Texture(colour=0), steady()), Texture(colour=1)


def box(rows, columns):
    mask = np.zeros(SHAPE, bool)
    mask[slice(*rows), slice(*columns)] = True
    return mask


def on_black(*layers):
    return LayeredScene(SHAPE, [BLACK, *layers], Sensor(grey=True))


def test_a_square_has_the_labels_flow_occlusion_and_boundaries_worked_out_by_hand():
    scene = dot_square(SHAPE, (3, 0), side=16)
    square, truth = box((16, 32), (24, 40)), scene.truth(0)
    np.testing.assert_array_equal(scene.labels(0), square)
    np.testing.assert_array_equal(scene.labels(2), box((16, 32), (30, 46)))
    np.testing.assert_array_equal(truth.vectors, square[..., None] * [3, 0])
    np.testing.assert_array_equal(truth.occluded, box((16, 32), (40, 43)))
    before_an_edge = box((15, 32), (24, 40)) | box((16, 32), (23, 24))
    np.testing.assert_array_equal(truth.boundaries, before_an_edge & ~box((16, 31), (24, 39)))


def test_what_slides_behind_a_still_object_or_out_of_the_frame_is_occluded():
    truth = dot_square(SHAPE, (0, 0), side=16, background=(0, -2)).truth(0)
    np.testing.assert_array_equal(truth.occluded, box((32, 34), (24, 40)) | box((0, 2), (0, 64)))


def test_zoom_and_rotation_are_about_the_centre_and_make_no_boundaries():
    truth = moving_texture(SHAPE, (1, -2), zoom=1.05, rotation=0.1).truth(0)
    y, x = np.indices(SHAPE)
    expected = (x - 31.5 + 1j * (y - 23.5)) * (1.05 * np.exp(0.1j) - 1) + (1 - 2j)
    np.testing.assert_allclose(truth.vectors @ [1, 1j], expected, atol=1e-4)
    assert not truth.boundaries.any()


def test_motion_can_stop_and_reverse():
    scene = on_black(Layer(WHITE, lambda t: pose(np.interp(t, [0, 1, 2, 3], [0, 2, 2, 1]))))
    assert [scene.truth(k).vectors[5, 5, 0] for k in range(3)] == [2, 0, -1]


def test_a_chain_of_warps_is_undone_by_its_inverse():
    tilt = Homography([[1, 0.1, 3], [0, 0.9, 1], [1e-3, 2e-3, 1]])
    warp = chain(lambda t: Ripple((0.02, 0.05), t), lambda t: tilt, steady(rotation=0.3))(2)
    points = np.indices(SHAPE, np.float32)
    np.testing.assert_allclose(warp.inverse()(*warp(*points)), points, atol=1e-4)


@pytest.mark.parametrize("blur", [{}, {"defocus": 2}, {"shutter": 0.8}])
@pytest.mark.parametrize(
    ("outline", "area"), [(Rectangle(0.5, 20), 10), (Blob(20, 12), math.pi * 10 * 6)]
)
def test_an_outline_keeps_its_area_and_sub_pixel_position_under_any_blur(outline, area, blur):
    scene = on_black(Layer(WHITE, steady((20.3, 22.6), (6.2, 1.1)), outline, **blur))
    y, x = np.indices(SHAPE)
    for k in range(3):
        light = scene.frame(k) / 255
        centre = np.average(x + 1j * y, weights=light)
        assert light.sum() == pytest.approx(area, rel=0.05)
        assert centre == pytest.approx(20.3 + 22.6j + k * (6.2 + 1.1j), abs=0.04)


def test_motion_blur_spreads_light_along_the_motion_only():
    light = on_black(Layer(WHITE, steady((32, 24), (24, 0)), Blob(4, 4), shutter=0.5)).frame(0)
    assert light[24, 37] > 50
    assert light[29, 32] == 0


def test_a_distant_pattern_fades_to_its_mean_rather_than_aliasing():
    bars = Texture(stripes(np.random.default_rng(0), period=8))
    near, far = (on_black(Layer(bars, steady(zoom=0.11))).frame(k) for k in (0, 1))
    assert near.std() > 25
    assert far.std() < near.std() / 10  # only the grain is left


def test_foliage_is_labelled_where_it_is_seen():
    crown = Foliage(60, 44, stencil=twigs(np.random.default_rng(0)))
    scene = on_black(Layer(WHITE, steady((32, 24)), crown))
    assert 0.05 < scene.labels(0).mean() < 0.6
    assert np.mean(scene.labels(0) == (scene.frame(0) > 127)) > 0.99


def test_a_shadow_changes_the_frames_but_not_the_truth():
    shadow = Layer(Texture(colour=0), steady((32, 24), (5, 0)), Blob(20, 20), opacity=0.6)
    scene = on_black(Layer(WHITE, steady()), shadow)
    assert scene.frame(0)[24, 32] == 102
    assert (scene.labels(0) == 1).all()
    assert not scene.truth(0).vectors.any()


def test_pixels_that_no_layer_covers_have_no_label_and_no_flow():
    scene = LayeredScene(SHAPE, [Layer(WHITE, steady((9.5, 9.5)), Rectangle(10, 10))])
    np.testing.assert_array_equal(scene.labels(0), box((5, 15), (5, 15)) - 1)
    np.testing.assert_array_equal(scene.truth(0).valid, box((5, 15), (5, 15)))


def test_the_sensor_applies_exposure_and_fresh_noise_to_each_frame():
    sensor = Sensor(noise=4, exposure=lambda t: 1 + t / 2)
    scene = LayeredScene(SHAPE, [Layer(Texture(), steady())], sensor)
    first, second = scene.frame(0), scene.frame(1)
    assert first.std() == pytest.approx(4, rel=0.05)
    assert second.mean() / first.mean() == pytest.approx(1.5, rel=0.01)
    assert abs(np.corrcoef(first.ravel(), second.ravel())[0, 1]) < 0.05


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Layer(WHITE, pose()), "function of time"),
        (lambda: Layer(WHITE, steady(), opacity=2), "opacity"),
        (lambda: Rectangle(0, 3), "positive size"),
        (lambda: Homography(np.eye(2)), "shape"),
        (lambda: pose(scale=0), "invertible"),
        (lambda: steady(zoom=0), "zoom"),
        (lambda: Pattern(np.zeros((6, 8))), "powers of 2"),
        (lambda: Sensor(noise=-1), "noise"),
        (lambda: on_black().frame(0.5), "integer"),
    ],
)
def test_bad_input_names_the_cause(make, cause):
    with pytest.raises(InputError, match=cause):
        make()
