import numpy as np
import pytest

import sureflow as sf
from sureflow.analysis.overlays import find_overlays, picture_window, whole
from sureflow.frames import as_pair
from sureflow.synthetic import dot_square, moving_texture

SHAPE = (240, 320)
PICTURES = {
    "pillarbox": np.s_[0:240, 101:219],
    "letterbox": np.s_[50:190, 0:320],
    "both": np.s_[45:195, 70:250],
}


def frames_of(velocity):
    scene = moving_texture(SHAPE, velocity, noise=1.5)
    return np.array([scene.frame(0), scene.frame(1)])


def barred(frames, picture):
    black = np.full_like(frames, 16)
    black[:, *picture] = frames[:, *picture]
    return black


def captioned(frames, top=16):
    """With rows of white letters on black."""
    letters = np.kron(np.random.default_rng(0).random((8, 60)) < 0.4, np.ones((4, 4)))
    frames[:, top : top + 32, 40:280] = 255 * letters
    return frames


@pytest.mark.parametrize("picture", PICTURES.values(), ids=PICTURES)
@pytest.mark.parametrize("velocity", [(4, 3), (0.3, 0), (0, 0)])
def test_bars_are_found_and_left_out(picture, velocity):
    flow = sf.estimate(*barred(frames_of(velocity), picture))
    for found, true in zip(picture_window(flow), picture, strict=True):
        assert 0 <= found.start - true.start <= 12
        assert 0 <= true.stop - found.stop <= 12
    camera = sf.camera_motion(flow, "translation")
    assert camera.matrix[:2, 2] == pytest.approx(velocity, abs=0.05)
    assert camera.inliers.sum() == camera.inliers[picture].sum() > 0


@pytest.mark.parametrize("name", ["pillarbox", "letterbox"])
def test_bars_are_found_in_a_bare_array(name):
    vectors = np.zeros((*SHAPE, 2))
    vectors[PICTURES[name]] = 4, 3
    assert sf.camera_motion(vectors, "translation").matrix[:2, 2] == pytest.approx((4, 3))


def test_subtitles_in_a_bar_do_not_hide_it():
    frames = barred(frames_of((2, 1)), PICTURES["letterbox"])
    frames[:, 205:221, 100:220] = 255 * (np.indices((16, 120))[1] // 3 % 2)
    rows, _ = picture_window(sf.estimate(*frames))
    assert (rows.start, rows.stop) == pytest.approx((55, 185), abs=8)


def test_a_blank_sky_or_a_still_background_is_no_bar():
    sky, scene = frames_of((2, 0)), dot_square()
    sky[:, :80] = 255
    for frames in (sky, (scene.frame(0), scene.frame(1))):
        flow = sf.estimate(*frames)
        assert picture_window(flow) == whole(flow.shape)
    assert find_overlays(flow).scene(flow.shape) is None


def test_a_caption_is_an_overlay_but_a_thing_that_keeps_its_place_is_not():
    frames = captioned(frames_of((3, 1)))
    frames[:, 150:200, 100:200] = frames_of((0, 0))[:, 150:200, 100:200]
    scene = find_overlays(sf.estimate(*frames), as_pair(*frames)).scene(SHAPE)
    assert scene[16:48, 40:280].mean() < 0.05
    assert scene[72:].mean() > 0.99


def test_a_crisp_overlay_does_not_outvote_a_faint_scene():
    vectors, sigma = np.full((*SHAPE, 2), 2.0), np.full(SHAPE, 1.0)
    vectors[:48], sigma[:48] = 0, 0.01
    camera = sf.camera_motion(sf.Flow(vectors, sigma=sigma), "translation")
    assert camera.matrix[:2, 2] == pytest.approx((2, 2), abs=0.01)


def test_bars_and_captions_are_not_measured():
    frames = captioned(barred(frames_of((3, 1)), PICTURES["letterbox"]), top=152)
    flow = sf.estimate(*frames)
    (view,) = sf.measure_regions(flow, frames=frames)
    assert (view.velocity.u, view.velocity.v) == pytest.approx((3, 1), abs=0.05)
    assert view.velocity.speed_margin < 0.1
    for bar in (np.s_[:50], np.s_[190:]):
        assert np.isnan(sf.divergence(flow)[bar]).all()
        assert not sf.segment(flow)[bar].any()
    assert np.isnan(sf.measure_grid(flow, 40, frames=frames).u[[0, -1]]).all()


@pytest.mark.parametrize("top", [16, 104, 150])
def test_a_caption_neither_hides_an_approach_nor_makes_one(top):
    wall = moving_texture(SHAPE, (1, 0), zoom=1.02, noise=1.5)
    approaching = captioned(np.array([wall.frame(0), wall.frame(1)]), top)
    assert sf.time_to_collision(sf.estimate(*approaching)).frames == pytest.approx(50, rel=0.08)
    panning = sf.estimate(*captioned(frames_of((6, 1)), top))
    assert sf.time_to_collision(panning).state != "approaching"
