from itertools import pairwise

import numpy as np
import pytest
from scipy import ndimage

import sureflow as sf
from sureflow._runtime.jit import kernel
from sureflow.analysis.blurred import BLUR, TAPS, read_blurred
from sureflow.analysis.fitting import Errors
from sureflow.analysis.regions import as_velocity
from sureflow.synthetic import dot_square, moving_texture
from sureflow.synthetic.surveys import dim_stack


def test_regions_in_real_units():
    scene = dot_square(velocity=(1.4, -0.6))
    frames, labels = (scene.frame(0), scene.frame(1)), scene.labels(0) * 70_000
    (square,) = sf.measure_regions(
        sf.estimate(*frames), labels, frames=frames, pixel_size=(0.5, 2), interval=0.1
    )
    assert (square.label, square.pixels) == (70_000, 48 * 48)
    assert (square.velocity.u, square.velocity.v) == pytest.approx((7, -12), rel=0.02)
    assert square.velocity.speed == pytest.approx(np.hypot(7, 12), rel=0.02)


def test_intervals_cover_the_truth_on_dim_bleaching_stacks():
    y, x = np.indices((128, 128)) // 64
    velocity, covered, speeds = np.array([0.3, -0.6]), [], []
    stacks = (dim_stack(moving_texture(y.shape, velocity, seed=s), 6, 30, s) for s in range(10))
    for pair in (pair for stack in stacks for pair in pairwise(stack)):
        for region in sf.measure_regions(sf.estimate(*pair), 2 * y + x + 1, frames=pair):
            found = region.velocity
            speeds.append((found.u, found.v))
            covered.append(np.abs(speeds[-1] - velocity) < (found.u_margin, found.v_margin))
    assert 0.85 <= np.mean(covered) <= 0.95
    assert np.mean(speeds, axis=0) == pytest.approx(velocity, abs=0.02)


def test_the_mean_of_an_uneven_flow_is_by_area():
    y = np.linspace(-1, 1, 60)[:, None] * np.ones(80)
    sigma = np.where(abs(y) < 0.3, 0.02, 0.05)
    flow = sf.Flow(
        np.dstack([3 * (1 - y**2), y]), covariance=sigma[..., None, None] ** 2 * np.eye(2)
    )
    (whole,) = sf.measure_regions(flow)
    assert (whole.velocity.u, whole.velocity.v) == pytest.approx(
        flow.vectors.mean((0, 1)), abs=0.03
    )


def test_what_cannot_be_measured_is_unknown():
    vectors, labels = np.ones((40, 40, 2)), np.ones((40, 40))
    vectors[:10], labels[:10] = np.nan, 2
    assert [r.velocity.u for r in sf.measure_regions(vectors, labels)] == pytest.approx(
        [1, np.nan], nan_ok=True
    )
    assert np.isnan(sf.measure_regions(sf.Flow(vectors, cut=True))[0].velocity.u)
    blank = np.full((2, 40, 40), 7, np.uint8)
    assert np.isnan(sf.measure_regions(sf.estimate(*blank), frames=blank)[0].velocity.u)


def test_holes_in_the_frames_do_not_hold_a_region_back():
    scene = moving_texture((96, 96), (0.5, 0))
    frames = np.array([scene.frame(0), scene.frame(1)], float)
    frames[:, :, 8::16] = np.nan
    (whole,) = sf.measure_regions(sf.estimate(*frames), frames=frames)
    assert whole.velocity.u == pytest.approx(0.5, abs=0.015)


@pytest.mark.parametrize("start", [3, 2.5])
def test_an_uneven_lamp_does_not_hold_a_region_back(start):
    scene, (y, x) = moving_texture((160, 160), (3, 0)), np.indices((160, 160)) - 80
    lamp = 30_000 * np.exp(-(x**2 + y**2) / 2 / 80**2)
    frames = [np.uint16(lamp * (1 + scene.frame(k) / 3000)) for k in range(2)]
    (whole,) = sf.measure_regions(np.full((160, 160, 2), (start, 0)), frames=frames)
    assert (whole.velocity.u, whole.velocity.v) == pytest.approx((3, 0), abs=0.03)


@pytest.mark.parametrize("gain", [0.2, 257])
def test_the_frames_may_differ_by_any_gain(gain):
    scene = moving_texture((96, 96), (1.3, 0), noise=1)
    frames = scene.frame(0), scene.frame(1) * float(gain) + 9
    (whole,) = sf.measure_regions(np.full((96, 96, 2), (0.8, 0)), frames=frames)
    assert whole.velocity.u == pytest.approx(1.3, abs=0.02)


@pytest.mark.parametrize("speed", [0, 1, 2, 5])
def test_the_speeds_interval_holds_near_rest_too(speed):
    noise = np.random.default_rng(0).normal(size=(1000, 2))
    found = [as_velocity(np.add(each, (speed, 0)), Errors(np.eye(2), 1000)) for each in noise]
    assert 0.88 < np.mean([abs(each.speed - speed) <= each.speed_margin for each in found]) < 0.98


@pytest.mark.parametrize("with_frames", [False, True])
@pytest.mark.parametrize("share", [0.25, 0.5])
def test_two_motions_are_not_one_confident_number(with_frames, share):
    moving, still = moving_texture((192, 192), (3, 0), noise=1), moving_texture((192, 192), noise=1)
    lanes = np.indices((192, 192))[0] % 96 < 96 * share
    frames = [np.where(lanes, moving.frame(k), still.frame(k)) for k in range(2)]
    (whole,) = sf.measure_regions(sf.estimate(*frames), frames=frames if with_frames else None)
    u, margin = whole.velocity.u, whole.velocity.u_margin
    assert u - margin < 0.1
    assert u + margin > 2.9
    assert whole.velocity.v_margin < 0.5


def test_a_flow_and_frames_that_disagree_give_no_confident_number():
    scene = moving_texture((96, 96), (1, 0), noise=1)
    frames, sure = (scene.frame(0), scene.frame(1)), np.full((96, 96), 0.05)
    for start in (2.2, 25):
        flow = sf.Flow(np.full((96, 96, 2), (start, 0)), sigma=sure)
        found = sf.measure_regions(flow, frames=frames)[0].velocity
        assert not abs(found.u - start) > found.u_margin
        assert not abs(found.u - 1) > found.u_margin


def test_lost_flow_and_a_repeated_frame_have_no_velocity():
    lost = sf.Flow(np.ones((40, 40, 2)), sigma=np.full((40, 40), 20))
    frame = moving_texture().frame(0)
    for flow in (lost, sf.estimate(frame, frame)):
        assert np.isnan(sf.measure_regions(flow)[0].velocity.speed)
    assert sf.measure_regions(lost, np.zeros((40, 40))) == []


def test_a_region_that_is_drawn_on_a_still_thing_is_measured():
    scene = dot_square(velocity=(0, 0), background=(2, 0))
    frames = scene.frame(0), scene.frame(1)
    (square,) = sf.measure_regions(sf.estimate(*frames), scene.labels(0), frames=frames)
    assert square.velocity.speed < 0.02


@pytest.mark.parametrize("with_frames", [False, True])
def test_a_grid_in_real_units(with_frames):
    scene = moving_texture((130, 170), (1, -0.5), zoom=1.01, rotation=0.02, noise=2)
    frames = scene.frame(0), scene.frame(1)
    given = frames if with_frames else None
    grid = sf.measure_grid(sf.estimate(*frames), 16, frames=given, pixel_size=0.5, interval=0.1)
    assert (grid.x[0, :2].tolist(), grid.y[:2, 0].tolist()) == ([3.75, 11.75], [3.75, 11.75])
    truth = 5 * scene.truth(0).vectors[:128, :160].reshape(8, 16, 10, 16, 2).mean(axis=(1, 3))
    errors = np.hypot(grid.u - truth[..., 0], grid.v - truth[..., 1])
    assert np.median(errors) < 0.2
    assert 0.15 < np.sqrt(np.mean((errors / grid.sigma) ** 2)) < 1.4
    assert np.median(grid.strain, axis=(0, 1)) == pytest.approx(0.01 * np.eye(2), abs=1e-3)


def test_a_grid_is_the_same_on_any_threads_and_unknown_in_a_hole():
    scene = moving_texture((200, 240), (1, 0), noise=2)
    frames = np.array([scene.frame(0), scene.frame(1)], float)
    frames[:, :40, :40] = np.nan
    flow = sf.estimate(*frames)
    one, two = (sf.measure_grid(flow, 40, frames=frames, threads=count) for count in (1, 2))
    np.testing.assert_array_equal(one.sigma, two.sigma)
    assert np.argwhere(np.isnan(one.u)).tolist() == [[0, 0]]
    with pytest.raises(sf.InputError, match="spacing must be a whole number from 8 to 200"):
        sf.measure_grid(flow, 201)


@pytest.mark.parametrize(("channels", "dtype"), [(1, "u1"), (3, "u1"), (4, "f4")])
def test_frames_are_read_through_a_gaussian(channels, dtype):
    image = np.random.default_rng(0).uniform(0, 255, (20, 24, channels)).astype(dtype)
    x, y, grey = 9.3, 11.85, image[..., :3].sum(axis=-1, dtype=float)
    dy, dx = np.indices(grey.shape) - np.reshape((y, x), (2, 1, 1))
    blur = np.exp(-(dx**2 + dy**2) / (2 * BLUR**2)) / (2 * np.pi * BLUR**2)
    twin = [(grey * blur * each).sum() for each in (1, dx / BLUR**2, dy / BLUR**2)]
    found = kernel(lambda image, taps: read_blurred(image, taps, x, y))(image, TAPS)
    assert found == pytest.approx(twin, abs=0.1)


@pytest.mark.parametrize("angle", [0, 0.3, 2])
def test_strain_is_that_of_the_stretch_whatever_the_turn(angle):
    stretch, points = np.array([[1.02, 0.01], [0.01, 0.99]]), np.dstack(np.indices((30, 40))[::-1])
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    assert np.abs(sf.strain(points @ turn.T - points)).max() < 1e-5
    found = sf.strain(points @ (turn @ stretch).T - points + 3)
    assert found.shape == (30, 40, 2, 2)
    assert np.abs(found - (stretch @ stretch - np.eye(2)) / 2).max() < 1e-5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"labels": np.full((9, 9), 0.5)}, "whole numbers"),
        ({"labels": np.ones((9, 8))}, "shape"),
        ({"pixel_size": 0}, "positive"),
        ({"frames": np.zeros((2, 5, 5))}, "shape"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sf.InputError, match=message):
        sf.measure_regions(np.zeros((9, 9, 2)), **options)


def test_divergence_and_vorticity_are_exact_for_a_linear_flow():
    y, x = np.indices((40, 50))
    vectors = np.dstack([0.02 * x - 0.03 * y, 0.03 * x + 0.01 * y])
    vectors[10:15, 10:15] = np.nan
    hole = 0 * vectors[..., 0]
    np.testing.assert_allclose(sf.divergence(vectors), hole + 0.03, atol=1e-5)
    np.testing.assert_allclose(sf.vorticity(vectors), hole + 0.06, atol=1e-5)


@pytest.mark.parametrize(("shape", "radius"), [((3, 3), 4), ((20, 27), 1.5), ((9, 40), 1e6)])
def test_derivatives_are_those_of_a_weighted_plane(shape, radius):
    rng = np.random.default_rng(0)
    variance = rng.uniform(0.01, 4, shape)[..., None, None]
    flow = sf.Flow(rng.normal(size=(*shape, 2)), covariance=variance * np.eye(2))
    divergence, vorticity = sf.divergence(flow, radius), sf.vorticity(flow, radius)
    for at in zip(*rng.integers(0, shape, (8, 2)).T, strict=True):
        y, x = np.indices(shape).reshape(2, -1) - np.array(at)[:, None]
        window = np.exp(-(x**2 + y**2) / (2 * radius**2)) * (
            np.maximum(abs(x), abs(y)) <= 4 * radius
        )
        roots = np.sqrt(window / (flow.sigma.ravel() ** 2 + 1e-4))[:, None]
        plane = np.linalg.lstsq(np.c_[x, y, x**0] * roots, flow.vectors.reshape(-1, 2) * roots)[0]
        assert divergence[at] == pytest.approx(plane[0, 0] + plane[1, 1], abs=1e-5)
        assert vorticity[at] == pytest.approx(plane[0, 1] - plane[1, 0], abs=1e-5)


def test_a_single_row_has_no_derivatives():
    assert np.isnan(sf.divergence(np.ones((1, 9, 2)))).all()


def test_a_smooth_flow_is_resized_bilinearly():
    vectors = np.random.default_rng(0).uniform(0, 0.1, (7, 9, 2))
    twin = ndimage.zoom(vectors, (3, 2, 1), order=1, mode="nearest", grid_mode=True) * (2, 3)
    np.testing.assert_allclose(sf.resize_flow(vectors, (21, 18)).vectors, twin, atol=1e-6)


def test_unknown_and_enormous_vectors_do_not_spread():
    vectors = np.full((3, 4, 2), 0.1)
    vectors[1, 1], vectors[2, 3] = np.nan, 3e38
    resized = sf.resize_flow(vectors, (6, 8))
    np.testing.assert_array_equal(resized.valid, np.kron(vectors[..., 0] < 1, np.ones((2, 2))))
    np.testing.assert_allclose(resized.vectors, 0.2 * np.dstack([resized.valid] * 2))
    np.testing.assert_array_equal(sf.chain_flows([vectors] * 2).valid, vectors[..., 0] < 1)
    assert np.isnan(sf.follow_points([vectors], [(np.nan, 0), (np.inf, 0), (3, 2)])[1]).all()


def test_resizing_scales_vectors_and_keeps_boundaries_sharp():
    truth = dot_square(velocity=(4, 2)).truth(0)
    flow = sf.Flow(truth.vectors, covariance=np.broadcast_to(np.eye(2), (*truth.shape, 2, 2)))
    resized = sf.resize_flow(flow, (64, 480))
    assert np.unique(resized.vectors.reshape(-1, 2), axis=0).tolist() == [[0, 0], [12, 1]]
    assert resized.covariance[0, 0].tolist() == [[9, 0], [0, 0.25]]
    with pytest.raises(sf.InputError, match="shape"):
        sf.resize_flow(flow, (0, 4))


def test_chaining_gives_the_flow_over_the_whole_run():
    step = moving_texture((60, 80), zoom=1.03, rotation=0.02)
    whole = moving_texture((60, 80), zoom=1.03**3, rotation=0.06).truth(0)
    chained = sf.chain_flows(step.truth(k) for k in range(3))
    seen = chained.valid & ~chained.occluded
    assert 0.7 < seen.mean() < 0.9
    assert np.abs(chained.vectors - whole.vectors)[seen].max() < 0.05
    with pytest.raises(sf.InputError, match="differ in shape"):
        sf.chain_flows([whole, np.zeros((3, 3, 2))])


def test_points_are_followed_until_hidden_or_gone():
    scene = dot_square(velocity=(3, 0), background=(0, -1))  # the square ends at x = 103
    places = sf.follow_points((scene.truth(k) for k in range(5)), [(80.5, 60), (111, 60), (9, 1)])
    assert places[:, 0].tolist() == [[80.5 + 3 * k, 60] for k in range(6)]
    assert np.isfinite(places[..., 0]).sum(axis=0).tolist() == [6, 3, 2]


@pytest.mark.parametrize("at", range(3))
def test_nothing_is_chained_across_a_cut(at):
    run = [sf.Flow(np.zeros((5, 5, 2)), cut=k == at) for k in range(3)]
    chained = sf.chain_flows(run)
    assert chained.cut
    assert not chained.valid.any()


@pytest.mark.parametrize("single", [sf.Flow(np.zeros((5, 5, 2))), np.zeros((5, 5, 2))])
def test_a_single_flow_is_not_a_run(single):
    with pytest.raises(sf.InputError, match="run of flows"):
        sf.chain_flows(single)


def test_a_stored_sigma_is_kept_and_its_holes_do_not_spread(tmp_path):
    vectors = 0.02 * np.dstack(np.indices((40, 50))[::-1])
    vectors[20, 20] = np.nan
    with sf.io.create_flows(tmp_path / "run.zarr", sf.io.Storage(sigma=True, exact=True)) as store:
        store.append(sf.Flow(vectors, sigma=np.full((40, 50), 0.5)))
    stored = sf.open_flows(tmp_path / "run.zarr")[0]
    np.testing.assert_allclose(sf.divergence(stored), 0.04 + 0 * vectors[..., 0], atol=1e-5)
    assert sf.metrics.evaluate(stored, vectors + 1).ause is not None
    sf.write_flow(tmp_path / "one.npz", stored)
    for flow, sigma in (
        (sf.read_flow(tmp_path / "one.npz"), 0.5),
        (sf.camera_motion(stored).residual, 0.5),
        (sf.resize_flow(stored, (80, 100)), 1),
        (sf.chain_flows([stored] * 4), 1),
    ):
        assert flow.covariance is None
        np.testing.assert_allclose(flow.sigma[flow.valid], sigma, rtol=1e-6)
