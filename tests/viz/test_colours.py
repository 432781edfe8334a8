import numpy as np
import pytest

import sureflow as sf
from sureflow.viz import colour_flow, flow_scale
from sureflow.viz.colours import CORNER_PLACES, CORNERS, colour_lengths


@pytest.mark.parametrize(
    ("vector", "colour"),
    [
        ((2, 0), (255, 0, 0)),
        ((2, -0.0), (255, 0, 0)),
        ((0, 2), (255, 229, 0)),
        ((-2, 0), (0, 209, 255)),
        ((0, -2), (88, 0, 255)),
        ((0, 0), (255, 255, 255)),
        ((1, 0), (255, 127, 127)),
        ((3e38, 0), (191, 0, 0)),
        ((np.nan, 0), (0, 0, 0)),
    ],
)
def test_the_middlebury_colours(vector, colour):
    np.testing.assert_allclose(colour_flow([[vector]], scale=2)[0, 0].astype(int), colour, atol=1)


def test_no_known_value_looks_unknown():
    rng = np.random.default_rng(0)
    lengths = np.exp(rng.normal(0, 4, (60, 60))).astype(np.float32)
    vectors = rng.normal(size=(60, 60, 2)) * lengths[..., None]
    for pixels in (colour_flow(vectors), colour_lengths(lengths)):
        assert pixels.max(axis=-1).min() > 100


def test_longer_lengths_are_darker():
    lengths = np.array([[0, 0.1, 0.3, 1, 3, 10, np.inf, np.nan]], np.float32)
    assert (np.diff(colour_lengths(lengths)[0] @ (0.3, 0.6, 0.1)) < 0).all()


def test_noise_in_a_still_scene_stays_white():
    assert colour_flow(np.random.default_rng(0).normal(0, 0.005, (20, 20, 2))).min() > 245


def test_the_scale_ignores_wild_and_unknown_vectors():
    vectors = np.full((30, 30, 2), (12.3, 0))
    vectors[0, 0], vectors[10:] = 900, 500
    assert flow_scale(sf.Flow(vectors, valid=np.indices((30, 30))[0] < 10)) == 13
    assert flow_scale(vectors * np.nan) == 1


@pytest.mark.parametrize("scale", [0, -1, np.nan, np.inf])
def test_an_unusable_scale_is_refused(scale):
    with pytest.raises(sf.InputError, match="scale"):
        colour_flow(np.zeros((2, 2, 2)), scale)


def test_the_table_is_within_one_level_of_the_formula():
    vectors = np.random.default_rng(0).normal(0, 4, (300, 200, 2)).astype(np.float32)
    u, v = np.moveaxis(vectors.astype(float), -1, 0)
    place, reach = 27 * (np.arctan2(-v, -u) / np.pi + 1), np.hypot(u, v)[..., None] / 7
    hue = np.dstack([np.interp(place, CORNER_PLACES, channel) for channel in CORNERS.T])
    exact = np.floor(255 * np.where(reach <= 1, 1 - reach * (1 - hue), 0.75 * hue))
    assert np.abs(colour_flow(vectors, 7) - exact).max() <= 1
