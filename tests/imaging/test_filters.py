import numpy as np
import pytest
from scipy import ndimage

from sureflow._runtime.threads import run
from sureflow.imaging import filters
from sureflow.imaging.planes import as_planes, zero_planes

SHAPES = [(1, 1), (2, 16), (7, 17), (35, 48), (20, 67)]


def random_planes(shape):
    return as_planes(np.random.default_rng(0).normal(size=(2, *shape)))


def assert_holds(planes, expected):
    """The margins are compared too."""
    np.testing.assert_allclose(planes.values, as_planes(expected).values, atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("sigma", [0, 1, 9])
def test_blur_matches_scipy(shape, sigma):
    planes = random_planes(shape)
    expected = ndimage.gaussian_filter(
        planes.inside, sigma, mode="nearest", truncate=2.5, axes=(1, 2)
    )
    assert_holds(filters.blurred(planes, sigma, 2), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_median_matches_scipy(shape):
    planes = random_planes(shape)
    expected = ndimage.median_filter(planes.inside, 3, mode="nearest", axes=(1, 2))
    if min(shape) > 2:
        expected = np.pad(expected[:, 1:-1, 1:-1], [(0,), (1,), (1,)], "edge")
    assert_holds(filters.median_filtered(planes, 2), expected)


@pytest.mark.parametrize("shape", SHAPES)
def test_enlarging_matches_scipy(shape):
    coarse, fine = random_planes(shape), zero_planes(2, (2 * shape[0] - 1, 2 * shape[1]))
    run([(filters.add_enlarged, coarse, fine, 3.0)], 2)
    expected = ndimage.zoom(coarse.inside, (1, 2, 2), order=1, mode="nearest", grid_mode=True)
    assert_holds(fine, 3 * expected[:, :-1])


def test_filling_keeps_known_values_and_follows_the_nearest():
    values = np.full((1, 40, 100), np.nan)
    values[0, 20, [10, 90]] = 1, 5
    planes = filters.filled_from_nearby(as_planes(values), np.isfinite(values[0]), 2)
    assert planes.inside[0, 20, [10, 90]].tolist() == [1, 5]
    np.testing.assert_allclose(planes.inside[0, 17, [14, 85]], [1, 5], atol=0.05)
    assert 1 <= planes.values.min() <= planes.values.max() <= 5
