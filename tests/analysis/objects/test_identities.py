"""Each thing keeps one id and its own speed, among others and behind the scenery."""

import numpy as np
import pytest


@pytest.mark.parametrize("gap", [0, 4])
def test_an_overtaking_car_stays_itself(studio, gap):
    cars = (
        ((studio.light, 50 + 2 * k, 20), (studio.dark, 4 * k - 48, 44 + gap)) for k in range(55)
    )
    lives = studio.lives(studio.film(studio.paint(*each) for each in cars))
    slow, fast = sorted(lives, key=lambda life: life[54].velocity.speed)
    assert studio.speeds(slow) == pytest.approx(2, rel=0.05)
    assert studio.speeds(fast) == pytest.approx(4, rel=0.05)
    assert [life[54].box[3] for life in lives] == pytest.approx([24, 24], abs=6)
    assert not slow[10].merged
    assert gap or (slow[54].merged and fast[54].merged)


def test_cars_that_start_side_by_side_are_told_apart_by_their_speeds(studio):
    cars = (((studio.light, 40 + 2 * k, 20), (studio.light, 20 + 4 * k, 46)) for k in range(22))
    lives = studio.lives(studio.film(studio.paint(*each) for each in cars))
    assert sorted(life[21].velocity.speed for life in lives) == pytest.approx([2, 4], rel=0.05)
    speeds = np.concatenate([studio.speeds(life) for life in lives])
    assert (np.minimum(abs(speeds - 2), abs(speeds - 4)) < 0.2).all()  # never a blend


def test_people_who_walk_together_have_an_id_each(studio):
    pair = (((studio.light.T, 20 + 2 * k, 24), (studio.dark.T, 54 + 2 * k, 26)) for k in range(40))
    lives = studio.lives(studio.film(studio.paint(*each) for each in pair))
    assert sorted(life[39].centre[0] for life in lives) == pytest.approx([109.5, 143.5], abs=3)


@pytest.mark.parametrize("width", [12, 24, 70])
def test_an_id_outlasts_a_post_or_a_wall(studio, width):
    wall = studio.road[:, 100 : 100 + width], 100, 0
    frames = studio.film(studio.paint((studio.light, 4 * k, 36), wall) for k in range(50))
    (life,) = studio.lives(frames)
    assert {10, 49} < set(life)


def test_a_car_that_waits_stays_and_one_that_parks_goes(studio):
    (waiting,) = studio.lives(studio.drive([*range(0, 60, 3), *[60] * 25, *range(60, 90, 3)]))
    assert set(range(8, 55)) <= set(waiting)
    assert waiting[35].velocity.speed < 0.1
    (parked,) = studio.lives(studio.drive([*range(0, 30, 3), *[30] * 70]))
    assert max(parked) < 70


def test_a_parked_car_that_leaves_leaves_no_ghost(studio):
    (life,) = studio.lives(studio.drive([*[10] * 20, *range(10, 130, 3)]))
    assert life[59].box == pytest.approx((127, 36, 48, 24), abs=8)


def test_a_car_keeps_its_speed_as_it_comes_and_goes(studio):
    (life,) = studio.lives(studio.drive(range(-48, 262, 6)))
    assert studio.speeds(life) == pytest.approx(6, rel=0.05)
    assert [life[k].at_edge for k in (7, 25, 46)] == [True, False, True]
    assert life[48].velocity.speed > 0


def test_a_lorry_that_fills_the_view_is_not_the_scenery(studio):
    lorry = studio.texture((72, 200), 3, 160, 30)
    frames = studio.film(studio.paint((lorry, 8 * k - 200, 12)) for k in range(45))
    (life,) = studio.lives(frames)
    assert studio.speeds(life) == pytest.approx(8, rel=0.05)


def test_a_plain_car_and_a_blank_road(studio):
    plain = studio.film(studio.paint((studio.light * 0 + 200, 3 * k, 36)) for k in range(40))
    for frames in (plain, studio.drive(range(0, 120, 3), studio.road * 0 + 100)):
        (life,) = studio.lives(frames)
        assert np.median(studio.speeds(life)) == pytest.approx(3, rel=0.1)
        assert life[39].box[2:] == pytest.approx((48, 24), abs=8)
