"""Condensation and the search across time, behind `Tracker`."""

import dataclasses
import gc
import tracemalloc

import numpy as np
import pytest
from scipy import ndimage

import sureflow as sf
from sureflow._runtime.threads import run
from sureflow.papers.experiments.stimuli import PLAIN_MOTION, PLAIN_SQUARE, plain_square, weave
from sureflow.papers.methods.tracking import samples
from sureflow.synthetic import moving_texture

OPTIONS = {"condensation": sf.Condensation, "sum-difference": sf.SumDifferenceInTime}
both = pytest.mark.parametrize("method", OPTIONS)


def clip(velocity, times, shape=(64, 80), seed=0):
    scene = moving_texture(shape, velocity, noise=1, seed=seed)
    return [scene.frame(time) for time in times]


def flows(method, frames, times=None, **keywords):
    tracker = sf.Tracker(method=method, **keywords)
    first, *rest = map(tracker.update, frames, times or [None] * len(frames))
    assert first is None
    return rest


def error(flow, motion):
    assert flow.valid.mean() > 0.5
    return np.linalg.norm(flow.vectors - motion, axis=-1)[flow.valid].mean()


@both
@pytest.mark.parametrize("motion", [(0.25, -0.25), (2.33, -1), (7, -4)])
def test_slow_and_fast_motion_by_default(method, motion):
    assert error(flows(method, clip(motion, range(6), (120, 160)))[-1], motion) < 0.1


@both
def test_the_past_lowers_the_error(method):
    first, *_, last = flows(method, clip((0.2, 0), range(7)))
    assert error(last, (0.2, 0)) < 0.7 * error(first, (0.2, 0))


@both
def test_no_lag_when_motion_stops_or_reverses(method):
    places = [0, 1, 2, 3, 3, 3, 2, 1]
    frames = clip((2, 0), places) + np.random.default_rng(0).normal(0, 1, (8, 64, 80))
    for flow, step in zip(flows(method, frames), np.diff(places), strict=True):
        assert error(flow, (2 * step, 0)) < 0.25


@both
def test_what_cannot_be_measured_is_not_valid(method):
    cut = clip((1, 0), range(3)) + clip((-2, 1), range(2), seed=1)
    *_, across, after = flows(method, cut)
    assert across.valid.mean() < 0.05
    assert error(after, (-2, 1)) < 0.25
    [too_fast] = flows(OPTIONS[method](levels=1), clip((12, 0), range(2)))
    assert too_fast.valid.mean() < 0.1
    [blank] = flows(method, [np.zeros((40, 40)), np.ones((40, 40))])
    assert not blank.valid.any()


@pytest.mark.parametrize(
    ("options", "speed", "times"),
    [
        (sf.Condensation(levels=1, fresh=0.1), 1, [0, 1, 2, 3, 4, 5, 9]),
        (sf.SumDifferenceInTime(levels=1), 0.125, [0, 1, 3, 5, 6, 8]),
    ],
)
def test_timestamps_account_for_dropped_frames(options, speed, times):
    frames, motion = clip((speed, 0), times), (speed * (times[-1] - times[-2]), 0)
    timed, untimed = flows(options, frames, times)[-1], flows(options, frames)[-1]
    assert error(timed, motion) < 0.2 * motion[0]
    assert abs(untimed.vectors - motion).mean() > 1.5 * abs(timed.vectors - motion).mean()


@both
def test_a_repeated_frame_is_at_rest_and_changes_nothing(method):
    frames = clip((1.5, 0), range(4))
    *_, still, after = flows(method, [*frames[:3], *frames[2:]], [0, 2, 4, 5, 6])
    assert not still.vectors.any()
    np.testing.assert_array_equal(after.vectors, flows(method, frames)[-1].vectors)


@both
def test_reset_and_time_that_runs_back_forget_the_past(method):
    frames = clip((0.3, 0), range(4))
    [alone] = flows(method, frames[2:])
    np.testing.assert_array_equal(flows(method, frames, [0, 1, 2, 0])[-1], alone)
    tracker = sf.Tracker(method=method)
    for frame in frames:
        tracker.update(frame)
    tracker.reset()
    assert tracker.update(frames[2]) is None
    np.testing.assert_array_equal(tracker.update(frames[3]), alone)


@both
def test_same_bits_on_any_thread_count_and_from_one_buffer(method):
    frames, buffer = clip((3, 1), range(4), (190, 230)), np.empty((190, 230), np.uint8)
    tracker, reused = sf.Tracker(method=method, threads=2), []
    for frame in frames:
        buffer[:] = frame
        reused.append(tracker.update(buffer))
    for one, two in zip(flows(method, frames, threads=1), reused[1:], strict=True):
        np.testing.assert_equal([one.vectors, one.fields()], [two.vectors, two.fields()])


@both
def test_holes_and_changes_of_exposure_do_no_harm(method):
    frames = np.array(clip((2, 1), range(5)), float) * np.c_[[1, 1, 1.5, 1.5, 0.7]][..., None]
    frames[2, 20:30, 30:40] = np.nan
    found = flows(method, frames, mask=np.indices((64, 80))[1] < 70)
    assert not found[2].valid[20:30, 30:40].any()
    for flow in found:
        assert not flow.valid[:, 70:].any()
        assert error(flow, (2, 1)) < 0.25


@both
@pytest.mark.parametrize("levels", [None, 1, 6])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 3), (33, 129)])
def test_any_size_gives_finite_fields_and_no_others(method, shape, levels):
    rng = np.random.default_rng(0)
    for mask in (None, rng.random(shape) < 0.8, np.zeros(shape)):
        for flow in flows(OPTIONS[method](levels=levels), rng.random((4, *shape)), mask=mask):
            assert flow.shape == shape
            assert set(flow.fields()) - {"valid"} == (
                {"covariance"} if method == "condensation" else set()
            )
            assert all(np.isfinite(each).all() for each in [flow.vectors, *flow.fields().values()])


@both
def test_memory_is_flat(method):
    tracker, frames = sf.Tracker(method=method), clip((1, 0), range(12))

    def held():
        for frame in frames:
            tracker.update(frame)
        gc.collect()
        arrays = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)
        return sum(each.size for each in tracemalloc.take_snapshot().filter_traces([arrays]).traces)

    tracemalloc.start()
    _, before, after = held(), held(), held()
    tracemalloc.stop()
    assert 0 < after <= before


def test_bad_choices_are_named():
    with pytest.raises(sf.InputError, match="'condensation', 'sum-difference'"):
        sf.Tracker(method="bayesian")
    with pytest.raises(sf.InputError, match="SumDifferenceInTime"):
        sf.Tracker(method=sf.SumDifference())
    with pytest.raises(sf.InputError, match="not both"):
        sf.Tracker("fast", method="condensation")
    with pytest.raises(sf.InputError, match="samples"):
        sf.Condensation(samples=1)
    with pytest.raises(dataclasses.FrozenInstanceError):
        sf.SumDifferenceInTime().delays = 2


def test_a_fast_pattern_is_not_taken_for_its_slow_alias():
    """Five and six frames ago, it lay a pixel to the right, and just here."""
    *_, flow = flows(sf.SumDifferenceInTime(levels=1), [weave(time, 1) for time in range(9)])
    assert error(flow, (1, 0)) < 0.01


def test_the_search_across_time_vouches_for_no_plain_edge_or_wall():
    [flow] = flows("sum-difference", plain_square(1))
    assert not flow.valid[26:34].any()
    assert not flow.valid[:, 26:34].any()


def test_the_seed_decides_the_draws():
    frames = clip((1, 0), range(2))
    one, same, other = (flows(sf.Condensation(seed=seed), frames)[0] for seed in (1, 1, 2))
    np.testing.assert_array_equal(one, same)
    assert not np.array_equal(one, other)


def test_samples_spread_from_corners_to_edges_and_over_an_enclosed_wall():
    [flow] = flows(sf.Condensation(levels=1, samples=256), plain_square(1))
    assert flow.valid[PLAIN_SQUARE].mean() > 0.95
    assert np.linalg.norm(flow.vectors[PLAIN_SQUARE] - PLAIN_MOTION, axis=1).max() < 0.5
    assert not flow.valid[:10].any()


def test_two_hypotheses_give_a_wide_covariance_and_not_their_mean():
    options = sf.Condensation(levels=1, samples=512, fresh=0.1, radius=4)
    *_, flow = flows(options, [weave(time, 3) for time in range(4)])
    inside = np.s_[32:-32, 32:-32]
    assert np.median(flow.covariance[inside][..., 0, 0]) > 9
    assert np.mean(flow.valid[inside] & (abs(flow.vectors[inside][..., 0]) < 2)) < 0.02


def test_selection_against_numpy():
    rng, count = np.random.default_rng(0), 200
    frames = rng.uniform(0, 255, (2, 28, 28)).astype(np.float32)
    drawn = rng.uniform(-3, 3, (3, 3, count, 2)).astype(np.float32)
    least, selected = np.empty((3, 3), np.float32), np.empty_like(drawn)
    inputs = frames, drawn, np.ones((3, 3), bool), np.uint64(1), np.empty((1, count), np.float32)
    run([(samples.select, *inputs, least, selected)], 1)
    for y, x in np.ndindex(3, 3):
        patch = np.indices((8, 8)).reshape(2, -1) + np.c_[[4 * y - 2, 4 * x - 2]] + samples.MARGIN
        ends = patch[:, None] + drawn[y, x].T[::-1, :, None]
        theirs = ndimage.map_coordinates(frames[1], ends, order=1)
        sums = abs(theirs - frames[0][tuple(patch)]).sum(axis=1)
        weights = np.exp(-sums / (samples.TEMPERATURE * (sums.min() + samples.LEAST_SUM)))
        copies = (selected[y, x, :, None] == drawn[y, x]).all(axis=2).sum(axis=0)
        assert least[y, x] == pytest.approx(sums.min(), rel=1e-5)
        assert abs(copies - count * weights / weights.sum()).max() < 1.001


def test_draws_come_from_their_place_and_fill_the_window_evenly():
    offered = np.zeros((1, 2, 1, 2), np.float32)
    offered[0, 1] = 5, -5
    source = samples.Source(offered, np.ones((2, 1, 2), np.float32), 0.0, 2.0, 3.0)
    drawn = np.zeros((1, 2, 20_001, 2), np.float32)
    run([(samples.draw, source, 20_000, np.array([[True, False]]), np.uint64(1), drawn)], 1)
    assert not drawn[0, 1].any()
    assert not drawn[0, 0, -1].any()
    changes = drawn[0, 0, :-1] - (10, -10)
    assert 2.8 < abs(changes).max() <= 3
    np.testing.assert_allclose(changes.mean(axis=0), 0, atol=0.03)
    np.testing.assert_allclose(np.cov(changes.T), np.eye(2) * 3 * 31 / 120, atol=0.03)
