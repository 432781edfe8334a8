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


def obstacle_at(place):
    rng = np.random.default_rng(0)
    far = Layer(Texture(fractal(rng)), steady((120, 80), zoom=1.004))
    drift = 0.05 * np.subtract(place, (120, 80))
    near = Layer(Texture(fractal(rng)), steady(place, drift, zoom=1.05), Rectangle(44, 44))
    return estimated(LayeredScene(SHAPE, [far, near], Sensor(noise=1)))


def middle(box):
    return box[0] + box[2] / 2, box[1] + box[3] / 2


@pytest.mark.parametrize("place", [(120, 80), (135, 70), (120, 115)])
def test_a_small_near_obstacle_in_the_way_is_the_nearest(place):
    flow = obstacle_at(place)
    approach = sf.time_to_collision(flow)
    assert approach.frames == pytest.approx(20, rel=0.15)
    assert middle(approach.box) == pytest.approx(place, abs=8)
    assert sf.time_to_collision(flow, (170, 0, 70, 160)).frames == pytest.approx(250, rel=0.25)


@pytest.mark.parametrize(
    ("place", "side"), [((50, 60), "left"), ((195, 100), "right"), ((120, 30), "above")]
)
def test_what_will_pass_is_listed_but_not_reported(place, side):
    flow = obstacle_at(place)
    approach = sf.time_to_collision(flow)
    assert approach.frames == pytest.approx(250, rel=0.2)
    soonest = approach.surfaces[0]
    assert (soonest.state, soonest.passes) == ("approaching", side)
    assert soonest.frames == pytest.approx(20, rel=0.3)
    assert soonest.focus == pytest.approx((120, 80), abs=25)
    box = place[0] - 20, place[1] - 20, 40, 40
    assert sf.time_to_collision(flow, box).frames == pytest.approx(20, rel=0.15)


def test_a_slow_dim_obstacle_does_not_blend_with_what_lies_behind():
    found = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        far = Layer(Texture(fractal(rng)), steady((120, 80), zoom=1.002))
        paint = Texture(fractal(rng), colour=0.25, contrast=0.15)
        near = Layer(paint, steady((125, 100), (0.05, 0.2), zoom=1.01), Rectangle(110, 80))
        scene = LayeredScene(SHAPE, [far, near], Sensor(noise=1.5, seed=seed))
        found.append(sf.time_to_collision(estimated(scene)).frames)
    assert np.median(found) == pytest.approx(100, rel=0.12)


def street(obstacle=None):
    """Depths of a road 1.5 below the camera, between walls, and of a car at some distance."""
    y, x = (np.indices(SHAPE) - MIDDLE[::-1, None, None]) / FOCAL
    depth = np.minimum(1.5 / np.maximum(y, 1e-5), 4 / abs(x))
    if obstacle:
        car = (abs(x) * obstacle < 0.9) & (y * obstacle > 0.1) & (y * obstacle < 1.5)
        depth[car] = obstacle
    return depth


@pytest.mark.parametrize("focal_length", [None, FOCAL])
@pytest.mark.parametrize("rotation", [(0, 0, 0), (0.004, -0.02, 0.003)])
def test_the_ground_and_the_walls_are_not_in_the_way(focal_length, rotation):
    empty = rigid_flow(street(), (0, 0, 0.2), rotation)
    approach = sf.time_to_collision(empty, focal_length=focal_length)
    assert approach.frames > 150
    assert {each.passes for each in approach.surfaces} >= {"left", "right", "below"}
    assert sf.time_to_collision(empty, (70, 105, 100, 50)).state == "clear"
    blocked = rigid_flow(street(8), (0, 0, 0.2), rotation)
    approach = sf.time_to_collision(blocked, focal_length=focal_length)
    assert approach.frames == pytest.approx(39, rel=0.1)
    assert approach.focus == pytest.approx(MIDDLE, abs=2)


def test_a_car_that_is_being_caught_up_counts_by_its_own_speed():
    depth = street(8)
    vectors = rigid_flow(depth, (0, 0, 0.3), (0, 0, 0))
    vectors[depth == 8] = rigid_flow(depth, (0, 0, 0.1), (0, 0, 0))[depth == 8]
    assert sf.time_to_collision(vectors).frames == pytest.approx(79, rel=0.1)


def test_a_way_that_cannot_be_seen_is_not_clear():
    vectors = rigid_flow(street(), (0, 0, 0.2), (0, 0, 0))
    vectors[50:115, 90:150] = np.nan
    assert sf.time_to_collision(vectors).state == "unknown"


@pytest.mark.parametrize("yaw", [-0.5, 0.7])
def test_a_slanted_wall_is_timed_where_it_will_be_hit(yaw):
    x = (np.indices(SHAPE)[1] - MIDDLE[0]) / FOCAL
    vectors = rigid_flow(40 / (1 + yaw * x), (0, 0, 1), (0, 0, 0))
    assert sf.time_to_collision(vectors).frames == pytest.approx(39, rel=0.1)


def seen_through(lens, depth, step, rotation=(0, 0, 0)):
    pixels = np.indices(SHAPE, float)[::-1].reshape(2, -1).T
    points = np.column_stack([lens.unproject(pixels), np.ones(len(pixels))]) * depth - step
    points = points @ Rotation.from_rotvec(rotation).as_matrix()
    return (lens.project(points[:, :2] / points[:, 2:]) - pixels).reshape(*SHAPE, 2)


def lens_of(focal_length, *distortion, fisheye=False):
    matrix = [[focal_length, 0, 119.5], [0, focal_length, 79.5], [0, 0, 1]]
    return sf.Lens(matrix, distortion, fisheye)


LENSES = {
    "long": lens_of(900),
    "wide": lens_of(90),
    "barrel": lens_of(170, -0.25, 0.06, 1e-3, -1e-3),
    "122 degrees": lens_of(113, fisheye=True),
    "190 degrees": lens_of(75, -0.02, 0.002, 0, 0, fisheye=True),
}


@pytest.mark.parametrize("lens", LENSES.values(), ids=LENSES)
def test_a_wall_through_a_known_lens(lens):
    vectors = seen_through(lens, 51, (0, 0, 1), (0.002, 0.01, 0))
    assert sf.time_to_collision(vectors, lens=lens).frames == pytest.approx(50, rel=0.02)
    frames = sf.collision_map(seen_through(lens, 51, (0, 0, 1)), 40, lens=lens).frames
    assert frames[1:3, 1:5] == pytest.approx(np.full((2, 4), 50), rel=0.02)


@pytest.mark.parametrize("lens", LENSES.values(), ids=LENSES)
@pytest.mark.parametrize("rotation", [(0, 0.03, 0), (-0.02, 0.005, 0.02), (0.002, 0.002, 0)])
def test_a_rotation_through_an_unknown_lens_is_no_approach(lens, rotation):
    vectors = seen_through(lens, 1, (0, 0, 0), rotation)
    assert sf.time_to_collision(vectors).state != "approaching"
    assert sf.time_to_collision(vectors, (170, 10, 60, 60)).state != "approaching"
    assert sf.time_to_collision(vectors, lens=lens).state == "still"


def test_a_repeated_frame_is_unknown():
    frame = moving_texture(SHAPE).frame(0)
    flow = sf.estimate(frame, frame)
    assert sf.time_to_collision(flow).state == "unknown"
    assert (sf.collision_map(flow).state == "unknown").all()


def test_black_bars_are_not_a_still_surface():
    scene = moving_texture(SHAPE, (1, 0), zoom=1.02, noise=1)
    frames = np.array([scene.frame(0), scene.frame(1)])
    frames[..., :75] = frames[..., -75:] = 16
    flow = sf.estimate(*frames)
    approach = sf.time_to_collision(flow)
    assert approach.frames == pytest.approx(50, rel=0.08)
    assert all(each.box[0] >= 75 for each in approach.surfaces)
    assert (sf.collision_map(flow, 40).state[:, 0] == "unknown").all()


@pytest.mark.parametrize("shape", [(1, 1), (1, 50), (3, 4), (9, 9), (40, 30)])
def test_tiny_or_random_flows_give_no_warning(shape):
    vectors = np.random.default_rng(0).normal(0, 5, (*shape, 2))
    for flow in (vectors, 0 * vectors, 1e30 * vectors):
        assert sf.time_to_collision(flow).state != "approaching"
        assert (sf.collision_map(flow, 16).state != "approaching").all()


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
    assert sf.time_to_collision(vectors).frames == pytest.approx(near - 1, rel=0.05)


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
        ({"region": (15, 0, 10, 10)}, "leaves the 20x20"),
        ({"lens": LENSES["wide"]}, "another size"),
        ({"lens": LENSES["wide"], "focal_length": 9}, "not both"),
        ({"lens": np.eye(3)}, "must be a Lens"),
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
