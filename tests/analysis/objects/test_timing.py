"""Repeated, blank and interrupted frames lose no object and give no false speed."""

import itertools
import sys

import numpy as np
import pytest

import sureflow as sf


@pytest.mark.parametrize("compressed", [False, True])
@pytest.mark.parametrize("shown", [lambda k: k - k // 6, lambda k: k // 2])
def test_a_padded_frame_rate(studio, tmp_path, write_video, shown, compressed):
    new = studio.drive(range(0, 160, 4))
    frames = [new[shown(k)] for k in range(44)]
    if compressed:
        path = write_video(tmp_path / "padded.mp4", frames, crf="24", threads="1")
        frames = [frame.pixels for frame in sf.read_frames(path)]
    tracker, survey = sf.ObjectTracker(), sf.Survey()
    for k, frame in enumerate(frames):
        survey.add(scene := tracker.update(frame, k / 30))
        if k >= 14:
            (car,) = scene.objects
            assert car.id == 1
            assert car.area == scene.mask.sum()
            if shown(k) == shown(k - 1):
                assert np.isnan(car.velocity.speed)
            else:
                assert car.velocity.speed == pytest.approx(4, rel=0.08)
                assert scene.span == 1 + (shown(k - 1) == shown(k - 2))
                assert scene.interval == pytest.approx(scene.span / 30)
    assert survey.journeys()[0].speed == pytest.approx(4 * shown(30), rel=0.04)


def test_a_long_freeze_is_a_real_stop(studio):
    new = studio.drive(range(0, 80, 4))
    seen = studio.watch([*new[:12], *[new[11]] * 12, *new[12:]])
    assert seen[22].objects[0].velocity.speed < 0.05
    assert seen[24].span == 1
    assert [(each.id, round(each.velocity.u)) for each in seen[24].objects] == [(1, 4)]


@pytest.mark.parametrize("blank", [lambda f: f * np.nan, lambda f: np.ma.masked_all_like(f)])
@pytest.mark.parametrize("lost", [[0], [10], [10, 11], range(8, 15)])
def test_blank_frames_mislead_no_later_one(studio, blank, lost):
    frames = np.float32(studio.drive(range(0, 78, 3)))
    seen = studio.watch(blank(frame) if k in lost else frame for k, frame in enumerate(frames))
    assert not any(seen[k].objects or seen[k].mask.any() for k in lost)
    for k, scene in enumerate(seen):
        for car in scene.objects:
            assert car.velocity.u == pytest.approx(3, rel=0.05)
            assert car.centre == pytest.approx((3 * k + 23.5, 47.5), abs=4)
    assert [car.id for car in seen[-1].objects] == [1 + (len(lost) > 4)]


def test_a_dropped_frame_lengthens_a_step(studio):
    numbers, tracker = [*range(10), 12, 13, 14], sf.ObjectTracker()
    frames = studio.drive(5 * k for k in numbers)
    seen = [tracker.update(frame, k / 10) for k, frame in zip(numbers, frames, strict=True)]
    found = [(car.id, round(car.velocity.u / s.interval)) for s in seen[9:] for car in s.objects]
    assert found == [(1, 50)] * 4


def test_ctrl_c_on_any_line_leaves_the_frame_to_be_given_again(studio):
    frames, tracker = studio.drive(range(0, 40, 5)), sf.ObjectTracker(threads=1)
    expected = studio.watch(frames)[-1]
    for frame in frames[:-1]:
        tracker.update(frame)

    def interrupt(frame, event, _):
        returning = frame.f_code.co_name == "update" and tracker.flow is not flow
        if event == "line" and next(lines) == line and not returning:
            raise KeyboardInterrupt
        return interrupt if "objects" in frame.f_globals["__name__"] else None

    tracer, flow, found = sys.gettrace(), tracker.flow, None
    for line in itertools.count(0, 5):  # noqa: B007
        lines = itertools.count()
        sys.settrace(interrupt)
        try:
            found = tracker.update(frames[-1])
            break
        except KeyboardInterrupt:
            pass
        finally:
            sys.settrace(tracer)
    assert line > 300
    assert found.objects == expected.objects != ()
    assert np.array_equal(found.labels, expected.labels)
