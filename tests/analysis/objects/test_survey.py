import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import sureflow as sf

LANE = [(40, 0), (60, 0), (100, 80), (0, 80)], [(0, 20), (3, 20), (3, 0), (0, 0)]


def scene(x, y, time=None, speed=1.0, camera=None, **flags):
    velocity = sf.Velocity(speed=speed, speed_margin=0.1)
    thing = sf.MovingObject(1, (round(x) - 5, round(y) - 5, 10, 10), (x, y), 100, velocity, **flags)
    camera = np.eye(3) if camera is None else camera
    return sf.Scene(np.zeros((100, 100), np.int32), (thing,), time and 0.1, 1, time, camera)


def surveyed(scenes, *options):
    survey = sf.Survey(*options)
    for each in scenes:
        survey.add(each)
    return survey


def test_a_car_on_a_road_in_perspective(studio, tmp_path):
    ground = sf.Ground(
        [(0, 60), (256, 60), (192, 10), (64, 10)], [(0, 0), (16, 0), (16, 9), (0, 9)]
    )
    tracker, frames = sf.ObjectTracker(), studio.drive(range(-48, 260, 5))
    lines = [(128, 96, 128, 0), (200, 0, 200, 96), (60, 70, 60, 96)]
    survey = surveyed((tracker.update(f, k / 25) for k, f in enumerate(frames)), lines, ground)
    (car,) = survey.journeys()
    assert abs(car.speed - 125) < car.speed_margin < 2
    assert abs(car.ground_speed - 125 / 16) < car.ground_speed_margin + 0.2 < 0.6
    assert car.path[:, 1] == pytest.approx(47.5, abs=3)
    assert [each[:2] for each in car.crossings] == [(0, 1), (1, -1)]
    assert car.crossings[0].time == pytest.approx((128 - 23.5 + 48) / 125, abs=0.03)

    survey.write(tmp_path / "report.csv")
    (row,) = csv.DictReader((tmp_path / "report.csv").read_text().splitlines())
    assert float(row["speed (km/h)"]) == pytest.approx(3.6 * car.ground_speed)
    assert [row[f"line{k}_to_{side}"] for k in "123" for side in ("right", "left")] == [*"100100"]
    assert (row["line3_time"], row["path"][:12]) == ("", "LINESTRING (")


@pytest.mark.parametrize(
    ("places", "directions"),
    [
        ([40, 49, 51, 49, 51, 49.5, 52, 60], [1]),  # a flickering outline
        ([40, 51, 49, 40], []),
        ([40, 60, 40], [1, -1]),
        ([40, 51], [1]),
    ],
)
def test_a_crossing_counts_once(places, directions):
    (walk,) = surveyed((scene(x, 50) for x in places), [(50, 100, 50, 0)]).journeys()
    assert [each.direction for each in walk.crossings] == directions


@given(st.lists(st.floats(0, 100), min_size=2, max_size=30))
def test_crossings_alternate_and_add_up_to_the_change_of_side(places):
    (walk,) = surveyed((scene(x, 50) for x in places), [(50.3, 100, 50.3, 0)]).journeys()
    directions = [each.direction for each in walk.crossings]
    assert sum(directions) == (places[-1] > 50.3) - (places[0] > 50.3)
    assert 0 not in np.diff(directions)


def test_unknown_speeds_are_left_out_of_the_mean():
    speeds = [np.nan, 2, 2, np.nan, 2]
    (walk,) = surveyed(scene(k, 0, speed=speed) for k, speed in enumerate(speeds)).journeys()
    assert (walk.speed, walk.first_frame, walk.last_frame) == (2, 0, 4)
    assert np.isnan([walk.first_time, walk.ground_speed]).all()


def test_metres_end_when_the_camera_leaves_its_place():
    pan = np.array([[1, 0, 1.0], [0, 1, 0], [0, 0, 1]])
    scenes = [scene(50, 70 - 4 * k, camera=pan if k > 4 else None) for k in range(12)]
    survey = surveyed(scenes, (), sf.Ground(*LANE))
    assert survey.ground is None
    assert survey.journeys()[0].ground_path[-1] == pytest.approx(
        sf.Ground(*LANE).locate((49.5, 50.5))
    )


def test_the_ground_maps_its_own_points_and_ends_at_the_horizon():
    ground = sf.Ground(*LANE)
    assert ground.locate(LANE[0]) == pytest.approx(np.array(LANE[1]), abs=1e-9)
    assert np.isnan(ground.locate([50, -21])).all()
    far_from_home = sf.Ground(LANE[0], np.add(LANE[1], (500_000, 5_700_000)))
    assert far_from_home.locate([50, 40]) == pytest.approx([500_001.5, 5_700_003.3333], abs=1e-3)


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sf.Ground(LANE[0][:3], LANE[1][:3]), "four points"),
        (lambda: sf.Ground([(0, 0), (1, 1), (2, 2), (0, 5)], LANE[1]), "on a line"),
        (lambda: sf.Ground(LANE[0], [(0, 0)] * 4), "on a line"),
        (lambda: sf.Ground(LANE[0], [LANE[1][k] for k in (0, 1, 3, 2)]), "same order"),
        (lambda: sf.Survey([(1, 2, 1, 2)]), "different ends"),
        (lambda: sf.Survey([(1, 2, np.nan, 2)]), "finite"),
        (lambda: sf.Survey((1, 2, 3, 4)), "a list"),
    ],
)
def test_bad_geometry_is_refused(make, cause):
    with pytest.raises(sf.InputError, match=cause):
        make()


def test_motchallenge_text_counts_from_one(tmp_path):
    with sf.MotWriter(tmp_path / "boxes.txt") as writer:
        writer.append(scene(5, 25))
        writer.append(scene(7, 25), 4)
    expected = "1,1,1,21,10,10,1,-1,-1,-1\n5,1,3,21,10,10,1,-1,-1,-1\n"
    assert (tmp_path / "boxes.txt").read_text() == expected
