"""What only seems to move is no object: parallax, bars, lettering and changing light."""

import numpy as np
import pytest
from PIL import Image, ImageDraw

import sureflow as sf
from sureflow.synthetic import random_scene


def panned(studio, k):
    return studio.land[k : k + 144, 4 * k : 4 * k + 256]


def test_near_scenery_is_no_object_but_what_crosses_it_is(studio):
    rocks, truth = studio.texture((50, 600), 4, 150, 30), np.zeros((144, 256), bool)
    frames = studio.film(
        studio.paint(
            (rocks, -7 * k, 94),
            (studio.dark, 100 + k, 20 + 2 * k),
            ground=studio.land[:144, 2 * k :][:, :256],
        )
        for k in range(16)
    )
    truth[50:74, 115:163] = True
    last = studio.watch(frames)[-1]
    assert len(last.objects) == 1
    assert (last.mask & truth).sum() / (last.mask | truth).sum() > 0.7


def test_a_street_that_the_camera_drives_down_is_scenery():
    scene, tracker = random_scene(6, (160, 320), "driving"), sf.ObjectTracker()
    assert np.mean([tracker.update(scene.frame(k)).mask for k in range(10)]) < 0.03


@pytest.mark.parametrize("bars", [np.s_[:, :60], np.s_[:20]])
def test_bars_and_lettering_are_not_objects(studio, bars):
    frames = studio.film(
        studio.paint((studio.light, 80 + k, 70), ground=panned(studio, k)) for k in range(24)
    )
    for k, frame in enumerate(frames):
        frame[bars] = frame[::-1, ::-1][bars] = 16
        ImageDraw.Draw(image := Image.fromarray(frame)).text((70, 20), "CAM 12", 255, font_size=16)
        frames[k] = np.asarray(image)
    (life,) = studio.lives(frames)
    assert (life[23].velocity.u, life[23].velocity.v) == pytest.approx((5, 1), abs=0.15)


def test_a_thing_that_the_camera_follows_is_no_overlay(studio):
    frames = (studio.paint((studio.dark, 10, 110), ground=panned(studio, k)) for k in range(12))
    (life,) = studio.lives(studio.film(frames))
    assert (life[11].velocity.u, life[11].velocity.v) == pytest.approx((4, 1), abs=0.15)


@pytest.mark.parametrize(
    "light",
    [
        lambda k: 1 - 0.5 * np.exp(-(((k - 25) / 6) ** 2)),  # automatic exposure
        lambda k: 1 + 0.2 * np.sin(1.3 * k),  # flicker
        lambda k: 1 if k < 25 else 0.5,  # a lamp goes out
        lambda k: 1 - 0.4 / (1 + np.exp((np.arange(256) - 8 * k + 60) / 30)),  # a cloud
    ],
)
def test_changing_light_makes_no_phantom_and_no_false_speed(studio, light):
    frames = studio.film(studio.paint((studio.light, 3 * k, 36)) * light(k) for k in range(40))
    (life,) = studio.lives(frames)
    assert set(range(8, 40)) <= set(life)
    assert studio.speeds(life) == pytest.approx(3, rel=0.05)
    assert max(each.area for each in life.values()) < 1.6 * studio.light.size


def test_a_pan_within_a_small_mask_is_still_a_pan(studio):
    mask = np.zeros((144, 256), bool)
    mask[40:90, 90:160] = True
    assert not studio.lives(studio.film(panned(studio, k) for k in range(12)), mask=mask)
