import numpy as np
import pytest

import sureflow as sf
from sureflow.synthetic import (
    Homography,
    Layer,
    LayeredScene,
    Rectangle,
    Texture,
    dot_square,
    fractal,
    moving_texture,
    steady,
)

SHAPE = (120, 160)
MATRICES = {
    "translation": [[1, 0, 2.5], [0, 1, -1], [0, 0, 1]],
    "rigid": [[0.96, -0.28, 2.5], [0.28, 0.96, -1], [0, 0, 1]],
    "similarity": [[1.01, -0.02, 2.5], [0.02, 1.01, -1], [0, 0, 1]],
    "affine": [[1.01, 0.03, 2.5], [0.02, 0.98, -1], [0, 0, 1]],
    "homography": [[1.01, 0.03, 2.5], [0.02, 0.98, -1], [2e-4, -1e-4, 1]],
}


def flow_of(matrix):
    y, x = np.indices(SHAPE, float)
    return np.dstack(Homography(matrix)(x, y)) - np.dstack([x, y])


@pytest.mark.parametrize("model", MATRICES)
def test_a_large_mover_does_not_drag_the_fit(model):
    truth = flow_of(MATRICES[model])
    vectors = truth + np.random.default_rng(0).normal(0, 0.05, truth.shape)
    vectors[:, :64] += (1.5, 0.5)  # 40% of the view
    camera = sf.camera_motion(vectors, model)
    assert np.abs(camera.vectors - truth).max() < 0.05
    assert camera.matrix == pytest.approx(np.array(MATRICES[model]), abs=0.05)
    assert camera.inliers[:, 64:].mean() > 0.98
    assert not camera.inliers[:, :64].any()
    assert camera.residual.vectors[:, :64].mean(axis=(0, 1)) == pytest.approx((1.5, 0.5), abs=0.03)


def test_vectors_that_know_nothing_are_outvoted():
    vectors, sigma = np.zeros((*SHAPE, 2)), np.full(SHAPE, 10.0)
    vectors[:30], sigma[:30] = (2, 1), 0.05
    flow = sf.Flow(vectors, covariance=sigma[..., None, None] ** 2 * np.eye(2))
    assert sf.camera_motion(flow, "translation").matrix[:2, 2] == pytest.approx((2, 1), abs=0.01)


def test_a_region_picks_the_background():
    vectors, rim = np.zeros((*SHAPE, 2)), np.ones(SHAPE, bool)
    vectors[10:-10, 10:-10], rim[10:-10, 10:-10] = 3, False
    assert np.abs(sf.camera_motion(vectors, region=rim).vectors).max() < 1e-4


@pytest.mark.parametrize(
    "flow",
    [np.full((*SHAPE, 2), np.nan), np.ones((1, 9, 2)), sf.Flow(np.ones((9, 9, 2)), cut=True)],
)
def test_unknown_camera_motion_is_not_a_number(flow):
    camera = sf.camera_motion(flow)
    assert np.isnan(camera.matrix).all()
    assert not camera.inliers.any()
    assert not camera.residual.valid.any()


def test_a_blank_wall_is_less_sure_than_a_textured_one():
    scene = moving_texture(SHAPE, (1, 0), noise=1)
    blank = np.random.default_rng(0).normal(128, 1, (2, *SHAPE))
    textured = sf.camera_motion(sf.estimate(scene.frame(0), scene.frame(1)))
    assert sf.camera_motion(sf.estimate(*blank)).sigma > 3 * textured.sigma


def test_a_rigid_fit_keeps_lengths():
    matrix = sf.camera_motion(flow_of(MATRICES["similarity"]), "rigid").matrix[:2, :2]
    assert matrix @ matrix.T == pytest.approx(np.eye(2))
    assert matrix[1, 0] == pytest.approx(0.02, abs=0.002)


@pytest.mark.parametrize("model", MATRICES)
def test_a_fit_to_lost_flow_is_unknown(model):
    smooth = sf.Flow(flow_of(MATRICES["translation"]), sigma=np.full(SHAPE, 12.0))
    for lost in (smooth, np.random.default_rng(0).uniform(-30, 30, (*SHAPE, 2))):
        camera = sf.camera_motion(lost, model)
        assert np.isnan(camera.matrix).all()
        assert not camera.inliers.any()


def test_lost_vectors_are_no_inliers():
    sigma = np.where(np.indices(SHAPE)[1] < 60, 12, 0.1)
    camera = sf.camera_motion(sf.Flow(flow_of(MATRICES["translation"]), sigma=sigma))
    np.testing.assert_array_equal(camera.inliers, sigma < 1)


def test_bad_input():
    with pytest.raises(sf.InputError, match="choose from translation"):
        sf.camera_motion(np.zeros((9, 9, 2)), "elastic")
    with pytest.raises(sf.InputError, match="a mask of shape"):
        sf.camera_motion(np.zeros((9, 9, 2)), region=(0, 0, 4))
    with pytest.raises(sf.InputError, match="jump"):
        sf.segment(np.zeros((9, 9, 2)), jump=0)


def overlap(one, other):
    return (one & other).sum() / (one | other).sum()


def test_segment_finds_the_random_dot_square():
    scene = dot_square()
    labels = sf.segment(sf.estimate(scene.frame(0), scene.frame(1)))
    assert labels.max() == 2
    assert overlap(labels == 2, scene.labels(0) == 1) > 0.85
    assert (sf.segment(scene.truth(0).vectors) == scene.labels(0) + 1).all()


@pytest.mark.parametrize(("gap", "count"), [(24, 2), (0, 1)])
def test_segment_tells_two_objects_with_one_velocity_from_one(gap, count):
    rng = np.random.default_rng(1)
    squares = [
        Layer(Texture(fractal(rng)), steady((x, 60), (0, 3)), Rectangle(40, 40))
        for x in (45, 85 + gap)
    ]
    scene = LayeredScene(SHAPE, [Layer(Texture(fractal(rng)), steady()), *squares])
    labels = sf.segment(sf.estimate(scene.frame(0), scene.frame(1)))
    assert labels.max() == 1 + count
    assert overlap(labels > 1, scene.labels(0) > 0) > 0.8


def test_a_turning_surface_is_one_segment_and_a_hole_is_none():
    vectors = moving_texture(SHAPE, zoom=1.1, rotation=0.2).truth(0).vectors
    vectors[50:60, 50:60] = np.nan
    assert (sf.segment(vectors) == np.isfinite(vectors[..., 0])).all()


def test_a_gap_in_an_outline_does_not_join_two_regions():
    y, x = np.indices((200, 200))
    width = np.where(abs(y - 100) < 10, 30, 1)  # of the ramp between the two motions
    labels = sf.segment(np.dstack([np.clip((x - 110) / width + 0.5, 0, 1), 0 * x]))
    assert labels.max() == 2
    assert overlap(labels == 2, x > 110) > 0.95


@pytest.mark.parametrize("holes", [np.s_[40:50, 54:62], np.s_[::2], np.s_[:, ::3]])
def test_holes_neither_join_regions_nor_make_them(holes):
    right = np.indices((100, 100))[1] > 52
    vectors = np.dstack([5.0 * right, 0 * right])
    vectors[holes] = np.nan
    np.testing.assert_array_equal(sf.segment(vectors), (1 + right) * np.isfinite(vectors[..., 0]))


@pytest.mark.parametrize("shape", [(1, 40), (40, 1), (50, 50)])
def test_a_strip_at_the_rim_joins_its_neighbour(shape):
    vectors = np.zeros((*shape, 2))
    vectors[:, 0] = 5
    assert (sf.segment(vectors) == 1).all()
