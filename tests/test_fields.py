"""Covariance, boundaries and occlusion say what they claim to."""

import numpy as np
import pytest
from scipy import ndimage, special

import sureflow as sf
from sureflow import metrics
from sureflow.synthetic import KINDS, dot_square, moving_texture, random_scene

SHAPE = 192, 256
UNSEEN_SEED = 1_000_000  # fitting uses lower ones
TEXTURE = moving_texture(SHAPE, (1.3, -0.6), noise=1)


def flow_of(scene, preset):
    return sf.estimate(scene.frame(0), scene.frame(1), preset)


def flow_of_figure(preset, brightness):
    """A figure, given as a function of x and y from the centre, moves by (1, 0.5) under noise."""
    y, x = np.indices(SHAPE) - np.array(SHAPE)[:, None, None] / 2
    frames = np.array([60 + 130 * brightness(x - k, y - k / 2) for k in (0, 1)])
    frames += np.random.default_rng(0).normal(0, 1, frames.shape)
    return sf.estimate(*frames.round().astype(np.uint8), preset)


def ellipse_at_centre(flow):
    """The short and long deviations, and the long one's direction."""
    variances, axes = np.linalg.eigh(flow.covariance[94:98, 126:130].mean(axis=(0, 1)))
    return *np.sqrt(variances), axes[:, 1]


@pytest.mark.parametrize("degrees", [0, 30, 90, 135])
def test_the_ellipse_is_long_along_a_lone_edge(preset, degrees):
    across = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    flow = flow_of_figure(preset, lambda x, y: special.ndtr(x * across[0] + y * across[1]))
    short, long, direction = ellipse_at_centre(flow)
    assert long > 3 * short
    assert abs(direction @ across) < 0.25


def test_stripes_give_no_confidence_along_them(preset):
    flow = flow_of_figure(preset, lambda x, y: np.sin(x / 5) / 3 + 0.5)
    assert metrics.coverage(flow, np.full((*SHAPE, 2), (1, 0.5))) > 0.5


def test_the_ellipse_is_small_and_round_at_a_corner(preset):
    corner = flow_of_figure(preset, lambda x, y: special.ndtr(x) * special.ndtr(y))
    short, long, _ = ellipse_at_centre(corner)
    assert long < min(0.5, 3 * short)
    assert long < ellipse_at_centre(flow_of_figure(preset, lambda x, y: special.ndtr(x)))[1]


def test_a_plain_square_moves_with_its_outline(preset):
    flow = flow_of_figure(preset, lambda x, y: special.ndtr(30 - np.maximum(abs(x), abs(y))))
    assert np.linalg.norm(flow.vectors[70:122, 102:154] - (1, 0.5), axis=-1).mean() < 0.25


@pytest.mark.parametrize("noise", [0, 2])
def test_sigma_is_large_on_a_blank_wall(preset, noise):
    frames = np.random.default_rng(0).normal(128, noise, (2, *SHAPE)).round()
    assert np.percentile(sf.estimate(*frames, preset).sigma, 10) > 1


def test_sigma_is_small_on_texture(preset):
    assert np.median(flow_of(TEXTURE, preset).sigma) < 0.2


def test_sigma_is_larger_where_brightness_is_not_conserved(preset):
    second, changed = TEXTURE.frame(1), np.s_[72:120, 104:152]
    second[changed] = 255 - second[changed]
    flow = sf.estimate(TEXTURE.frame(0), second, preset)
    assert np.median(flow.sigma[changed]) > 5 * np.median(flow.sigma)


@pytest.mark.parametrize("kind", KINDS)
def test_a_scene_cut_gives_large_sigma_nearly_everywhere(preset, unseen, kind):
    frames = (np.atleast_3d(example[0]).mean(axis=2) for example in unseen[kind][:2])
    flow = sf.estimate(*frames, preset)
    assert np.percentile(flow.sigma, 10) > 2


@pytest.fixture(scope="module")
def unseen():
    """For each kind of scene, some (first, second, truth)."""

    def example(seed, kind):
        scene = random_scene(seed, (256, 384), kind)
        return scene.frame(0), scene.frame(1), scene.truth(0)

    return {kind: [example(UNSEEN_SEED + k, kind) for k in range(4)] for kind in KINDS}


@pytest.mark.parametrize("kind", KINDS)
def test_the_ellipses_are_calibrated_and_rank_the_errors(preset, unseen, kind):
    flows = [(sf.estimate(first, second, preset), truth) for first, second, truth in unseen[kind]]
    scores = metrics.mean_scores(metrics.evaluate(*each) for each in flows)
    assert scores.coverage > 0.8  # four scenes scatter more than a whole data set
    if kind == "particles":  # the ellipses allow for eddies too fine to see, which these lack
        assert np.mean([np.median(flow.sigma) for flow, _ in flows]) < 4 * scores.endpoint
    else:
        assert scores.coverage < 0.98
    assert scores.ause < 0.35
    assert not any(flow.cut for flow, _ in flows)


@pytest.fixture(params=[((4, 0), (0, 0)), ((-3, 4), (1.5, 0))], ids=["alone", "with background"])
def square(request, preset):
    """The flow of a random-dot square, and its truth."""
    scene = dot_square(SHAPE, request.param[0], side=81, background=request.param[1])
    return flow_of(scene, preset), scene.truth(0)


def test_boundaries_follow_the_outline_of_a_random_dot_square(square, preset):
    flow, truth = square
    least = {"fast": 0.6, "balanced": 0.75, "accurate": 0.85}[preset]
    assert metrics.boundary_f(flow.boundaries, truth) > least
    assert ndimage.distance_transform_edt(~truth.boundaries)[flow.boundaries].max() < 12


def test_boundaries_are_thin(square):
    flow, truth = square
    assert 0.7 < flow.boundaries.sum() / truth.boundaries.sum() < 1.5
    assert ndimage.binary_erosion(flow.boundaries, np.ones((2, 2))).sum() < 10


def test_smoothing_does_not_cross_a_boundary(square, preset):
    flow, truth = square
    near = 6 if preset == "fast" else 3
    distance = ndimage.distance_transform_edt(~(truth.boundaries | truth.occluded))
    beside = (distance > near) & (distance < near + 4)
    assert np.percentile(metrics.endpoint_error(flow, truth)[beside], 90) < 0.5


@pytest.mark.parametrize("motion", [{"velocity": (4, 2)}, {"zoom": 1.08}, {"rotation": 0.08}])
def test_texture_zoom_and_rotation_make_no_boundaries(preset, motion):
    assert not flow_of(moving_texture(SHAPE, **motion), preset).boundaries.any()


def test_sharp_edges_that_move_together_make_no_boundaries(preset):
    flow = flow_of_figure(preset, lambda x, y: special.ndtr(8 * np.sin(x / 7) * np.sin(y / 9)))
    assert not flow.boundaries.any()


@pytest.fixture
def covering(preset):
    """A square covers a band of 12 px: the flow, and that band."""
    scene = dot_square(SHAPE, (12, 0), side=80)
    return flow_of(scene, preset), scene.truth(0).occluded


def test_what_gets_covered_is_marked_and_doubted(covering):
    flow, band = covering
    assert metrics.f_measure(flow.occluded, band) > 0.6
    assert np.median(flow.sigma[band]) > 5 * np.median(flow.sigma)


def test_what_gets_covered_moves_with_its_own_surface(covering):
    flow, band = covering
    assert (np.linalg.norm(flow.vectors[band], axis=-1) < 1).mean() > 0.6


@pytest.mark.parametrize("velocity", [(7, -4), (-4, 7)])
def test_what_leaves_the_frame_is_occluded(preset, velocity):
    scene = moving_texture(SHAPE, velocity)
    assert metrics.f_measure(flow_of(scene, preset).occluded, scene.truth(0).occluded) > 0.9


def test_a_few_pixels_have_the_covariance_of_the_whole_field(preset):
    mask, frames = np.indices(SHAPE)[1] > 30, [TEXTURE.frame(0), TEXTURE.frame(1)]
    x, y = np.random.default_rng(0).integers(0, SHAPE[::-1], (200, 2)).T
    flow = sf.estimate(*frames, preset, mask)
    found = flow.covariance_at(np.column_stack([x, y]))
    np.testing.assert_allclose(found, flow.covariance[y, x], rtol=1e-3, atol=1e-5)


def test_measurements_are_dropped_where_the_vectors_were_edited(preset):
    flow, points = flow_of(TEXTURE, preset), np.mgrid[4:256:16, 4:192:16].reshape(2, -1).T
    assert len(flow.measured_near(points).points) == len(points)
    flow.vectors[:, :64] = 0
    assert flow.measured_near(points).points[:, 0].min() > 64
    flow.vectors *= 2
    assert flow.measured_near(points) is None
