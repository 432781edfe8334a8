import numpy as np
import pytest
from scipy import ndimage

import sureflow as sf
from sureflow.synthetic import moving_texture


def twin(image, vectors):
    rows, columns = np.indices(image.shape[:2])
    places = [rows + vectors[..., 1].astype(float), columns + vectors[..., 0].astype(float)]
    channels = np.moveaxis(np.atleast_3d(image).astype(float), -1, 0)
    warped = [ndimage.map_coordinates(each, places, order=1, mode="nearest") for each in channels]
    return np.stack(warped, -1).reshape(image.shape)


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f4", "f8"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9, 3), (7, 1, 1), (19, 21), (9, 17, 3), (5, 8, 4)])
def test_matches_scipy_inside_and_outside_the_frame(shape, dtype):
    rng = np.random.default_rng(0)
    image = rng.uniform(0, 255, shape).astype(dtype)
    vectors = rng.normal(0, 4, (*shape[:2], 2)).astype(np.float32)
    warped = sf.warp(image, vectors)
    assert (warped.shape, warped.dtype) == (image.shape, image.dtype)
    np.testing.assert_allclose(warped, twin(image, vectors), atol=0.001 + 0.5 * ("f" not in dtype))


def test_looks_like_the_first_frame_on_any_thread_count():
    scene = moving_texture((200, 240), (3, -2))
    warped = sf.warp(scene.frame(1), scene.truth(0), threads=1)
    np.testing.assert_allclose(warped[2:, :-3], scene.frame(0)[2:, :-3], atol=1)
    np.testing.assert_array_equal(warped, sf.warp(scene.frame(1), scene.truth(0), threads=2))


def test_unknown_vectors_leave_their_pixels_in_place():
    image, vectors = np.array([[1.0, 2, 3, 4]]), np.ones((1, 4, 2))
    vectors[0, 0] = np.nan
    flow = sf.Flow(vectors, valid=[[True, False, True, True]])
    assert sf.warp(image, flow).tolist() == [[1, 2, 4, 4]]


def test_nan_reaches_only_the_results_that_weigh_it():
    image = np.array([[0, 1, np.nan, 3]])
    assert np.isnan(sf.warp(image, np.zeros((1, 4, 2)))).tolist() == [[0, 0, 1, 0]]
    assert np.isnan(sf.warp(image, np.full((1, 4, 2), 0.5))).tolist() == [[0, 1, 1, 0]]


def test_extreme_values_do_not_wrap():
    image = np.full((2, 2), np.iinfo(np.int64).max)
    assert sf.warp(image, np.full((2, 2, 2), 1e30)).min() > 2**62


def test_a_mask_stays_boolean():
    warped = sf.warp(np.array([[False, True]]), np.full((1, 2, 2), 0.6))
    assert (warped.dtype, warped.tolist()) == (bool, [[True, True]])


def test_refuses_a_flow_of_another_size():
    with pytest.raises(sf.InputError, match="shape"):
        sf.warp(np.zeros((4, 4)), np.zeros((4, 5, 2)))
