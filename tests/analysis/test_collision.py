import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import sureflow as sf
from sureflow.synthetic import (
    Layer,
    LayeredScene,
    Rectangle,
    Sensor,
    Texture,
    fractal,
    moving_texture,
    steady,
)

SHAPE, FOCAL, MIDDLE = (160, 240), 200.0, np.array([119.5, 79.5])
YAW = (0, math.radians(0.5), 0)


def estimated(scene):
    return sf.estimate(scene.frame(0), scene.frame(1))


def rigid_flow(depth, step, rotation):
    """Of a camera that moves by `step` and then turns, with a little noise."""
    pixels = np.moveaxis(np.indices(SHAPE, float)[::-1], 0, -1)
    points = np.dstack([(pixels - MIDDLE) / FOCAL, np.ones(SHAPE)]) * depth[..., None] - step
    points = points @ Rotation.from_rotvec(rotation).as_matrix()
    noise = np.random.default_rng(0).normal(0, 0.02, pixels.shape)
    return points[..., :2] / points[..., 2:] * FOCAL + MIDDLE - pixels + noise


def test_an_approach_in_frames_and_seconds():
    scene = moving_texture(SHAPE, (0.6, 0), zoom=1.02, noise=1)
    approach = sf.time_to_collision(estimated(scene), interval=0.1)
    assert approach.state == "approaching"
    assert approach.frames == pytest.approx(50, rel=0.04)
    assert approach.frames_range[0] < approach.frames < approach.frames_range[1] < 56
    assert approach.seconds == pytest.approx(approach.frames / 10)
    assert approach.focus == pytest.approx(MIDDLE - (30, 0), abs=2.5)


@pytest.mark.parametrize("noise", [1, 6])
def test_a_slow_approach_is_not_read_as_slower(preset, noise):
    scenes = [moving_texture(SHAPE, (k, 0), zoom=1.005, noise=noise, seed=k) for k in range(6)]
    found = [sf.time_to_collision(sf.estimate(s.frame(0), s.frame(1), preset)) for s in scenes]
    assert np.median([each.frames for each in found]) == pytest.approx(200, rel=0.05)
    assert sum(low < 200 < high for low, high in (each.frames_range for each in found)) >= 5


def test_a_roll_changes_nothing():
    approach = sf.time_to_collision(moving_texture(SHAPE, zoom=1.02, rotation=0.05).truth(0))
    assert approach.frames == pytest.approx(50, rel=1e-3)
    assert approach.focus == pytest.approx(MIDDLE, abs=0.1)
    assert math.isnan(approach.seconds)


def test_receding():
    approach = sf.time_to_collision(estimated(moving_texture(SHAPE, zoom=0.98, noise=1)))
    assert (approach.state, approach.frames) == ("receding", math.inf)


@pytest.mark.parametrize("seed", range(4))
def test_hovering_is_still(seed):
    drift = np.random.default_rng(seed).normal(0, 0.7, 2)
    approach = sf.time_to_collision(estimated(moving_texture(SHAPE, drift, noise=2, seed=seed)))
    assert (approach.state, approach.frames) == ("still", math.inf)
    assert np.isnan(approach.focus).all()


@pytest.mark.parametrize("noise", [0, 0.5, 3])
def test_a_blank_wall_is_unknown(noise):
    walls = np.random.default_rng(0).normal(128, noise, (40, 2, 96, 128)).round().astype(np.uint8)
    approaches = [sf.time_to_collision(sf.estimate(*frames)) for frames in walls]
    assert {approach.state for approach in approaches} == {"unknown"}
    assert all(math.isnan(approach.frames) for approach in approaches)


@pytest.mark.parametrize("place", [(120, 80), (60, 50)])
def test_a_small_near_obstacle_is_the_nearest(place):
    rng = np.random.default_rng(0)
    far = Layer(Texture(fractal(rng)), steady((120, 80), zoom=1.004))
    drift = 0.05 * np.subtract(place, (120, 80))
    near = Layer(Texture(fractal(rng)), steady(place, drift, zoom=1.05), Rectangle(44, 44))
    flow = estimated(LayeredScene(SHAPE, [far, near], Sensor(noise=1)))
    approach = sf.time_to_collision(flow)
    assert approach.frames == pytest.approx(20, rel=0.3)
    left, top, width, height = approach.box
    assert (left + width / 2, top + height / 2) == pytest.approx(place, abs=8)
    elsewhere = np.zeros(SHAPE, bool)
    elsewhere[:, 160:] = True
    assert sf.time_to_collision(flow, elsewhere).frames == pytest.approx(250, rel=0.25)


@pytest.mark.parametrize(("gyro", "near"), [(None, 50), (YAW, 50), (YAW, 100)])
def test_yaw_is_removed(gyro, near):
    depth = np.full(SHAPE, 100.0)
    depth[100:] = near
    vectors = rigid_flow(depth, (0.1, 0, 1), YAW)
    approach = sf.time_to_collision(vectors, focal_length=FOCAL, rotation=gyro)
    assert approach.focus == pytest.approx(MIDDLE + np.array([20, 0]), abs=2)
    assert max(approach.focus_margin) < 3
    assert approach.rotation == pytest.approx(YAW, abs=1e-4)
    assert approach.frames == pytest.approx(near - 1, rel=0.02)
    assert not abs(sf.time_to_collision(vectors).focus[0] - approach.focus[0]) < 50


def test_the_margin_spans_both_headings_that_a_flat_wall_allows():
    vectors = rigid_flow(np.full(SHAPE, 50.0), (0.1, 0, 1), YAW)
    approach = sf.time_to_collision(vectors, focal_length=FOCAL)
    assert approach.frames == pytest.approx(49, rel=0.02)
    assert abs(approach.focus[0] - MIDDLE[0] - 20) < approach.focus_margin[0] + 1 < 30
    assert approach.focus_margin[0] > 15


def test_turning_on_the_spot_is_still():
    vectors = rigid_flow(np.ones(SHAPE), (0, 0, 0), (0.01, 0.03, 0))
    assert sf.time_to_collision(vectors, focal_length=FOCAL).state == "still"


def test_map():
    depth = np.full(SHAPE, 81.0)
    depth[80:, :80], depth[:80, 160:] = 21, np.nan
    found = sf.collision_map(rigid_flow(depth, (0, 0, 1), (0, 0, 0)), tile=80)
    assert found.frames == pytest.approx(
        np.array([[80, 80, np.nan], [20, 80, 80]]), 0.02, nan_ok=True
    )
    assert found.state[0].tolist() == ["approaching", "approaching", "unknown"]
    assert found.frames_range[1, 0, 0] < found.frames[1, 0] < found.frames_range[1, 0, 1]


def test_a_cut_or_an_empty_region_is_unknown():
    vectors = moving_texture(SHAPE, zoom=1.02).truth(0).vectors
    assert sf.time_to_collision(sf.Flow(vectors, cut=True)).state == "unknown"
    assert sf.time_to_collision(vectors, np.zeros(SHAPE, bool)).state == "unknown"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rotation": YAW}, "focal length"),
        ({"focal_length": -1}, "positive"),
        ({"focal_length": 9, "rotation": (1, 2)}, "3 finite numbers"),
        ({"interval": 0}, "positive"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.time_to_collision(np.zeros((20, 20, 2)), **options)


def test_the_interval_of_a_copied_or_resized_flow_allows_for_its_smoothing():
    held = []
    for seed in range(8):
        wall = moving_texture((160, 240), zoom=1.02, noise=8, seed=seed)
        flow = sf.estimate(wall.frame(0), wall.frame(1))
        for other in (sf.Flow(flow.vectors, **flow.fields()), sf.resize_flow(flow, (320, 480))):
            soonest, latest = sf.time_to_collision(other).frames_range
            held.append(40 < soonest < 50 < latest < 65)
    assert np.mean(held) >= 0.85
