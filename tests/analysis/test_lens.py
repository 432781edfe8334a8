import cv2
import numpy as np
import pytest

import sureflow as sf

MATRIX = np.array([[310.0, 0, 322], [0, 305, 236], [0, 0, 1]])
TERMS = np.array(
    [-0.2, 0.05, 1e-3, -2e-3, 0.01, 0.03, -0.01, 0.002, 1e-3, 2e-4, -1e-3, 3e-4, 0.02, -0.03]
)
RAYS, NO_POSE = np.random.default_rng(0).uniform(-0.9, 0.9, (200, 2)), (np.zeros(3), np.zeros(3))


@pytest.mark.parametrize("count", [4, 5, 8, 12, 14])
def test_distortion_is_opencvs(count):
    lens = sf.Lens(MATRIX, TERMS[None, :count])
    pixels = cv2.projectPoints(np.c_[RAYS, np.ones(200)], *NO_POSE, MATRIX, TERMS[:count])[0][:, 0]
    np.testing.assert_allclose(lens.project(RAYS), pixels, atol=1e-6)
    np.testing.assert_allclose(lens.unproject(pixels), RAYS, atol=1e-7)


def test_a_fisheye_is_opencvs():
    terms, rays = np.array([-0.03, 0.01, -0.004, 0.001]), 5 * RAYS
    lens, pixels = (
        sf.Lens(MATRIX, terms, fisheye=True),
        cv2.fisheye.distortPoints(rays[None], MATRIX, terms)[0],
    )
    np.testing.assert_allclose(lens.project(rays), pixels, atol=1e-6)
    np.testing.assert_allclose(lens.unproject(pixels), rays, atol=1e-6)


def test_a_pixel_that_no_ray_from_in_front_reaches_has_none():
    assert np.isnan(sf.Lens(MATRIX, fisheye=True).unproject([(900, 236)])).all()
    assert np.isnan(sf.Lens(MATRIX, [-0.5, 0, 0, 0]).unproject([(640, 236)])).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((np.eye(2),), "3x3"),
        ((MATRIX.T,), "fx, skew, cx"),
        ((MATRIX, [0.1, 0.2]), "takes 4, 5, 8, 12, 14 numbers, not 2"),
        ((MATRIX, TERMS[:5], True), "fisheye's distortion takes 4"),
        ((MATRIX, [np.nan] * 4), "finite"),
    ],
)
def test_bad_calibrations(arguments, message):
    with pytest.raises(sf.InputError, match=message):
        sf.Lens(*arguments)
