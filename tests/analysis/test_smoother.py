import math

import numpy as np
import pytest

import sureflow as sf

CLEAR = sf.Approach("clear", math.inf, (math.inf, math.inf))


def reading(frames, error=0.08, box=(10, 10, 50, 50)):
    ends = frames / (1 + 1.8 * error), frames / (1 - 1.8 * error)
    return sf.Approach("approaching", frames, ends, box=box)


def smoothed(readings):
    smoother = sf.ApproachSmoother()
    return [smoother.update(each, 0.1) for each in readings]


@pytest.mark.parametrize("quickening", [0, 0.02])
def test_noise_falls_and_nothing_lags(quickening):
    speeds = (1 + quickening) ** np.arange(40)
    truth = (1.2 * speeds.sum() - speeds.cumsum()) / speeds
    noise = np.random.default_rng(0).normal(0, 0.08, (20, 40))
    runs = [smoothed(map(reading, truth / (1 + each))) for each in noise]
    errors = np.array([[each.frames for each in run] for run in runs])[:, 10:] / truth[10:] - 1
    assert abs(errors.mean()) < 0.015
    assert errors.std() < 0.055
    ends = np.array([[each.frames_range for each in run] for run in runs])
    assert np.mean((ends[..., 0] < truth) & (truth < ends[..., 1])) > 0.88
    assert runs[0][-1].seconds == pytest.approx(runs[0][-1].frames / 10)


def test_a_sooner_obstacle_counts_at_once():
    assert smoothed(map(reading, [100, 99, 98, 97, 30]))[-1].frames == 30
    assert smoothed([CLEAR, CLEAR, reading(30)])[-1].frames == 30


@pytest.mark.parametrize("later", [CLEAR, reading(300, box=(90, 0, 9, 9))])
def test_an_obstacle_goes_only_when_it_is_missed_twice(later):
    *_, held, gone = smoothed([*map(reading, [40, 39, 38]), later, later])
    assert (held.state, held.box) == ("approaching", (10, 10, 50, 50))
    assert held.frames == pytest.approx(37, rel=0.01)
    assert gone.frames == later.frames


def test_unknown_stays_unknown_and_time_goes_on():
    *_, unknown, after = smoothed([*map(reading, [40, 39, 38]), sf.Approach(), reading(36)])
    assert unknown.state == "unknown"
    assert after.frames == pytest.approx(36, rel=0.01)


def test_uneven_intervals_keep_the_seconds_steady():
    smoother, left = sf.ApproachSmoother(), 5.0
    for interval in (0.1, 0.1, 0.2, 0.05, 0.1):
        left -= interval
        assert smoother.update(reading(left / interval), interval).seconds == pytest.approx(left)
