"""`sf.Tracker` with the engine: it gains from the past, and the past never misleads it."""

import gc
import itertools
import sys
import tracemalloc

import numpy as np
import pytest

import sureflow as sf
from sureflow import metrics
from sureflow._runtime.memory import release
from sureflow.synthetic import (
    Layer,
    LayeredScene,
    Sensor,
    Texture,
    dot_square,
    fractal,
    moving_texture,
    pose,
    random_scene,
)

SHAPE = 128, 192
STEADY = moving_texture(SHAPE, (2.3, -1.4), noise=8)


def frames_of(scene, count):
    return [scene.frame(k) for k in range(count)]


def tracked(frames, preset=None, times=None, **options):
    tracker = sf.Tracker(preset, **options)
    timed = zip(frames, times or [None] * len(frames), strict=True)
    first, *flows = (tracker.update(*each) for each in timed)
    assert first is None
    return flows


def errors(frames, truths, preset=None, times=None):
    """The mean error of each flow: the tracker's, and that from its two frames alone."""
    alone = [sf.estimate(*frames[k : k + 2], preset) for k in range(len(truths))]
    return np.array(
        [
            [metrics.endpoint_error(*each).mean() for each in zip(flows, truths, strict=True)]
            for flows in (tracked(frames, preset, times), alone)
        ]
    )


def uniform(u, v):
    return np.full((*SHAPE, 2), (u, v))


@pytest.fixture(scope="module")
def steady():
    return frames_of(STEADY, 8)


@pytest.fixture(scope="module")
def cluttered():
    """Runs of frames with their truths."""
    kinds = enumerate(["tabletop", "driving", "tabletop"], 1_000_000)
    scenes = [random_scene(seed, (192, 256), kind) for seed, kind in kinds]
    return [(frames_of(scene, 6), [scene.truth(k) for k in range(5)]) for scene in scenes]


def noisy(frames, noise):
    return frames + np.random.default_rng(0).normal(0, noise, np.shape(frames)).astype(np.float32)


def test_the_first_flow_is_that_of_two_frames(assert_same_flow, steady, preset):
    assert_same_flow(tracked(steady[:2], preset)[0], sf.estimate(*steady[:2], preset))


@pytest.mark.parametrize(("noise", "share"), [(0, 1.0), (12, 0.98)])
def test_the_past_lowers_the_error_among_clutter(cluttered, preset, noise, share):
    runs = [errors(noisy(frames, noise), truths, preset)[:, 1:] for frames, truths in cluttered]
    assert np.mean([ours.sum() / alone.sum() for ours, alone in runs]) < share


def test_the_past_lowers_the_error_most_where_noise_causes_it(preset):
    clips = [frames_of(moving_texture(SHAPE, (2.3, -1.4), seed=seed), 7) for seed in range(2)]
    runs = [errors(noisy(frames, 12), [uniform(2.3, -1.4)] * 6, preset)[:, 2:] for frames in clips]
    assert np.mean([ours.sum() / alone.sum() for ours, alone in runs]) < 0.85


@pytest.mark.parametrize("noise", [0, 12])
def test_sigma_stays_calibrated(cluttered, preset, noise):
    covered = [
        metrics.coverage(tracked(noisy(frames, noise), preset)[-1], truths[-1])
        for frames, truths in cluttered
    ]
    assert 0.8 < np.mean(covered) < 0.98


@pytest.mark.parametrize("speed", [0.5, 4])
def test_no_lag_when_motion_starts_reverses_and_stops(preset, speed):
    steps = speed * np.array([0, 0, 0, 1, 1, 1, -1, -1, -1, 0, 0])
    places = np.append(0, steps.cumsum())
    wall = Layer(
        Texture(fractal(np.random.default_rng(0))),
        lambda time: pose(np.interp(time, range(len(places)), places), 0),
    )
    frames = frames_of(LayeredScene(SHAPE, [wall], Sensor(noise=2, grey=True)), len(places))
    ours, alone = errors(frames, [uniform(step, 0) for step in steps], preset)
    assert (ours < alone + 0.05).all()


def test_a_moving_square_leaves_no_tail(preset):
    scene = dot_square(SHAPE, (6, 0), side=40, noise=3)
    flow = tracked(frames_of(scene, 9), preset)[-1]
    # The square's rows, from where it started to 8 px short of where it now is.
    behind = flow.vectors[44:84, 76 : 76 + 7 * 6 - 8]
    assert np.percentile(np.linalg.norm(behind, axis=-1), 95) < 0.3


def test_a_cut_is_flagged_and_the_tracker_starts_afresh(steady, preset):
    after = frames_of(moving_texture(SHAPE, (-3, 2), seed=1), 3)
    flows = tracked(steady[:3] + after, preset)
    assert [flow.cut for flow in flows] == [False, False, True, False, False]
    assert flows[2].sigma.min() > 5
    assert not flows[2].valid.any()
    assert metrics.endpoint_error(flows[3], sf.estimate(*after[:2], preset)).mean() < 0.03


def test_timestamps_bridge_dropped_frames(preset):
    kept = [0, 1, 2, 4, 5, 8, 9]
    truths = [uniform(2.3 * gap, -1.4 * gap) for gap in np.diff(kept)]
    frames = [STEADY.frame(k) for k in kept]
    ours, alone = errors(frames, truths, preset, [1.7e9 + k / 25 for k in kept])
    assert (ours < alone + 0.03).all()
    assert ours.sum() < errors(frames, truths, preset)[0].sum()


@pytest.mark.parametrize("times", [None, [0, 1, 2, 2, 3], [0, 1, 2, 2.5, 3]], ids=str)
def test_a_repeated_frame_gives_zero_and_misleads_nothing(steady, times):
    flows = tracked([steady[k] for k in (0, 1, 2, 2, 3)], times=times)
    assert not flows[2].vectors.any()
    assert [flow.repeated for flow in flows] == [False, False, True, False]
    truth = uniform(2.3, -1.4)
    alone = metrics.endpoint_error(sf.estimate(*steady[2:4]), truth).mean()
    assert metrics.endpoint_error(flows[3], truth).mean() < alone + 0.03


@pytest.mark.parametrize("time", [2, -5, 1000])
def test_the_past_is_dropped_when_time_stalls_or_leaps(steady, time):
    flow = tracked(steady[:4], times=[0, 1, 2, time])[-1]
    assert metrics.endpoint_error(flow, sf.estimate(*steady[2:4])).mean() < 0.03


def test_drifting_and_jumping_exposure_do_no_harm(steady):
    gains = [1, 1.03, 1.06, 1.1, 0.3, 0.31, 40.0, 40.0]
    frames = [frame * gain for frame, gain in zip(steady, gains, strict=True)]
    ours, alone = errors(frames, [uniform(2.3, -1.4)] * 7)
    assert (ours < alone + 0.03).all()


def test_holes_count_only_in_the_pairs_that_have_them(steady):
    frames, mask = np.float32(steady[:5]), np.ones(SHAPE, bool)
    frames[2, 40:60, 40:60], mask[:, :10] = np.nan, False
    for k, flow in enumerate(tracked(frames, mask=mask)):
        np.testing.assert_array_equal(flow.valid, mask & ~np.isnan(frames[k] + frames[k + 1]))
        assert np.nanmean(metrics.endpoint_error(flow, uniform(2.3, -1.4))) < 0.2


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((np.zeros((64, 64)),), "changed shape"),
        ((np.zeros((3, *SHAPE)),), "channels-first"),
        ((np.zeros(SHAPE), np.nan), "time must be"),
        ((np.zeros(SHAPE), "noon"), "time must be"),
    ],
)
def test_a_refused_frame_leaves_the_tracker_as_it_was(assert_same_flow, steady, arguments, cause):
    tracker = sf.Tracker()
    tracker.update(steady[0]), tracker.update(steady[1])
    with pytest.raises(sf.InputError, match=cause):
        tracker.update(*arguments)
    assert_same_flow(tracker.update(steady[2]), tracked(steady[:3])[-1])


@pytest.mark.parametrize("options", [{"preset": "quick"}, {"threads": 0}, {"mask": "all"}])
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(sf.InputError, match=next(iter(options))):
        sf.Tracker(**options)


def test_reset_forgets_everything(assert_same_flow, steady):
    tracker = sf.Tracker()
    for frame in steady[:3]:
        tracker.update(frame[:50])
    tracker.reset()
    flows = [tracker.update(frame) for frame in steady[:3]]
    assert flows[0] is None
    assert_same_flow(flows[2], tracked(steady[:3])[-1])


def test_flows_outlast_the_buffer_and_the_trackers_later_work(assert_same_flow, steady, preset):
    tracker, buffer, flows = sf.Tracker(preset), np.empty(SHAPE, np.uint8), []
    for frame in steady[:5]:
        buffer[:] = frame
        flows.append(tracker.update(buffer))
    for k in (1, 2, 3):
        assert_same_flow(flows[k], tracked(steady[: k + 1], preset)[-1])


def test_threads_have_no_say(assert_same_flow, preset):
    frames = frames_of(dot_square((240, 352), (6, -2), side=100, noise=4), 4)
    assert_same_flow(*(tracked(frames, preset, threads=count)[-1] for count in (1, 3)))


def test_memory_is_flat_and_error_does_not_build_up(steady):
    tracker, frames = sf.Tracker("fast"), [frame[:48, :64] for frame in steady]
    there_and_back = frames + frames[-2:0:-1]

    def follow(rounds):
        for frame in there_and_back * rounds:
            flow = tracker.update(frame)
        gc.collect()
        getattr(sys, "_clear_internal_caches", sys._clear_type_cache)()  # they hold stale names
        return tracemalloc.get_traced_memory()[0], flow.vectors.mean(axis=(0, 1))

    release()
    tracemalloc.start()
    try:
        follow(1)
        sizes, motions = zip(*(follow(20) for _ in range(5)), strict=True)
    finally:
        tracemalloc.stop()
    assert max(sizes) - sizes[0] < 4 * 280 * 16  # 16 bytes a frame, whenever they leak
    np.testing.assert_allclose(motions[-1], motions[0], atol=0.02)


@pytest.mark.parametrize("left", [0, 1], ids=["nothing", "one pixel"])
@pytest.mark.parametrize("method", [None, "condensation"])
def test_a_lost_frame_is_no_repeat_and_spoils_no_later_flow(method, left):
    frames = np.float32(frames_of(moving_texture(SHAPE, (1, 0)), 7))
    frames[2:5, 0, 0] = 100
    frames[3].flat[left:] = np.nan
    flows = tracked(frames, method=method)
    assert not any(flow.repeated for flow in flows)
    for flow in flows[4:]:
        assert np.median(flow.vectors[..., 0]) == pytest.approx(1, abs=0.15)


def test_ctrl_c_on_any_line_of_an_update_leaves_the_frame_to_be_given_again(steady):
    def interrupted_at(line):
        def trace(frame, event, _):
            if event == "line" and next(lines) == line:
                raise KeyboardInterrupt
            return trace if "sureflow" in frame.f_globals["__name__"] else None

        tracker, lines, tracer = sf.Tracker("fast"), itertools.count(), sys.gettrace()
        tracker.update(steady[0]), tracker.update(steady[1])
        sys.settrace(trace)
        try:
            tracker.update(steady[2])
        except KeyboardInterrupt:
            return tracker
        finally:
            sys.settrace(tracer)

    tracked(steady[:3], "fast")  # compiles
    *trackers, _ = itertools.takewhile(bool, map(interrupted_at, itertools.count()))
    assert len(trackers) > 100  # the last, left out, stopped at `return`: its update was whole
    for tracker in trackers:
        for frame in steady[2:4]:
            assert metrics.endpoint_error(tracker.update(frame), uniform(2.3, -1.4)).mean() < 0.5
