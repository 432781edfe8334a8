import numpy as np
import pytest

from sureflow._runtime.threads import run
from sureflow.frames import as_pair
from sureflow.imaging.pyramid import load_frames, new_pyramid
from sureflow.imaging.tone import choose_tones, continued
from sureflow.synthetic import moving_texture

FRAME = moving_texture((96, 128)).frame(0).astype(np.float32)


def greys(first, second, tones=None):
    pair = as_pair(first, second)
    levels = new_pyramid(pair.shape, 1)
    run(load_frames(pair, levels, tones), 1)
    return levels[0].frames.astype(int)


def test_a_dim_frame_is_stretched_over_all_the_levels():
    found = greys(FRAME / 100 + 490, FRAME / 100 + 490)
    assert (found.min(), found.max()) == (0, 255)
    assert np.corrcoef(found[0].ravel(), FRAME.ravel())[0, 1] > 0.999


@pytest.mark.parametrize(("gain", "offset"), [(0.5, 0), (1, 40), (257, 0), (1e-3, 5)])
def test_a_change_of_exposure_is_undone(gain, offset):
    first, second = greys(FRAME, FRAME * gain + offset)
    np.testing.assert_allclose(first, second, atol=1)


def test_something_that_enters_is_not_taken_for_a_change_of_exposure():
    entered = FRAME.copy()
    entered[:, :20] = FRAME.max()
    first, second = greys(FRAME, entered)
    np.testing.assert_array_equal(first[:, 20:], second[:, 20:])


@pytest.mark.parametrize("value", [65535, 1e38, -3e38])
def test_lone_hot_pixels_cost_no_levels(value):
    hot = FRAME.copy()
    hot[4::30, 5::30] = value
    plain = hot == FRAME
    np.testing.assert_allclose(greys(hot, hot)[0][plain], greys(FRAME, FRAME)[0][plain], atol=3)


@pytest.mark.parametrize("value", [65535, -9999, 1e38])
@pytest.mark.parametrize("area", [np.s_[40:44, 40:44], np.s_[:, :30], np.s_[:, :80]])
def test_texture_keeps_levels_beside_a_saturated_area(value, area):
    frame = FRAME.copy()
    frame[area] = value
    assert np.ptp(greys(frame, frame)[0][frame != value]) >= 12


@pytest.mark.parametrize("channel", range(3))
def test_alpha_has_no_say_whichever_channel_holds_the_picture(channel):
    rgba = np.zeros((*FRAME.shape, 4), np.float32)
    rgba[..., channel], rgba[..., 3] = FRAME, 1e6
    np.testing.assert_array_equal(greys(rgba, rgba), greys(rgba[..., :3], rgba[..., :3]))


def test_a_kept_curve_follows_the_exposure_until_it_no_longer_suits():
    kept = choose_tones(as_pair(FRAME * 1.02, FRAME * 1.02))[1]
    following = continued(kept, *choose_tones(as_pair(FRAME, FRAME * 2 + 9)))
    first, second = greys(FRAME, FRAME * 2 + 9, (kept, following))
    np.testing.assert_allclose(first, second, atol=1)
    assert continued(kept, *choose_tones(as_pair(FRAME / 2, FRAME / 2))) is None
