import numpy as np
import pytest
from PIL import ImageDraw

import sureflow as sf
from sureflow import viz
from sureflow.viz import arrows, layout, pictures

SHAPE = (84, 504)


def uniform(vector, shape=SHAPE, covariance=None, **fields):
    if covariance is not None:
        fields["covariance"] = np.broadcast_to(covariance, (*shape, 2, 2))
    return sf.Flow(np.full((*shape, 2), vector), **fields)


def where(picture, colour):
    """(x, y) of the pixels that are close to a colour."""
    return np.argwhere(np.abs(np.asarray(picture, int) - colour).max(axis=-1) < 70)[:, ::-1]


@pytest.fixture
def words(monkeypatch):
    """Every text that is drawn."""
    drawn = []
    monkeypatch.setattr(ImageDraw.ImageDraw, "text", lambda *a, **_: drawn.append(a[2]))
    return drawn


def test_the_legend_states_the_scale_and_covers_no_data(words):
    flow = uniform((3, 1), valid=np.indices(SHAPE)[0] >= 21)
    picture = np.asarray(viz.flow_picture(flow, scale=7.5))
    assert np.array_equal(picture[: SHAPE[0]], viz.colour_flow(flow, 7.5))
    assert {"7.5 px", "black: unknown (25.0%)"} <= set(words)


def test_error_and_sigma_share_their_colours():
    flow = uniform((3, 4), covariance=np.diag([9, 16]))
    error, sigma = viz.error_picture(flow, uniform((0, 0))), viz.sigma_picture(flow)
    assert error.getpixel((0, 0)) == sigma.getpixel((0, 0))
    assert viz.error_picture(flow, flow).getpixel((0, 0)) != error.getpixel((0, 0))


def test_the_sheet_marks_boundaries_and_occlusion_in_place():
    flow = uniform((1, 0), boundaries=np.eye(*SHAPE), occluded=np.eye(*SHAPE, k=5))
    picture = np.asarray(viz.sheet(flow, np.zeros(SHAPE)))
    height, width = SHAPE
    boundaries, occlusion = (
        picture[:height, :width],
        picture[:, -width:][-height - layout.STRIP_HEIGHT :],
    )
    assert np.array_equal((boundaries == pictures.BOUNDARY).all(axis=-1), flow.boundaries)
    assert np.array_equal((occlusion[:height] == pictures.OCCLUDED).all(axis=-1), flow.occluded)


def test_absent_fields_are_called_missing(words):
    viz.sheet(uniform((1, 0)))
    viz.arrow_picture(uniform((1, 0)), ellipses=True)
    missing = [text.split("'")[1] for text in words if text.startswith("missing")]
    assert missing == ["boundaries", "covariance", "occluded", "covariance"]


@pytest.fixture
def one_arrow():
    """A mask that leaves one point of the grid, and that point."""
    valid = np.zeros(SHAPE, bool)
    valid[35:49, 91:105] = True
    return valid, np.array([98, 42])


@pytest.mark.parametrize("direction", [(1, 0), (0, 1), (-0.6, -0.8)])
def test_an_arrow_points_along_its_vector(one_arrow, direction):
    valid, tail = one_arrow
    picture = viz.arrow_picture(uniform(np.multiply(direction, 5), valid=valid), scale=5)
    along = (where(picture, arrows.ARROW) - tail) @ direction
    assert (along.min(), along.max()) == pytest.approx((0, arrows.SPACING), abs=2)


def test_an_ellipse_has_the_size_and_tilt_of_its_covariance(one_arrow):
    valid, tail = one_arrow
    covariance = np.array([[100, 40], [40, 36]])
    flow = uniform((0, 0), covariance=covariance, valid=valid)
    points = (
        where(viz.arrow_picture(flow, scale=arrows.SPACING, ellipses=True), arrows.ELLIPSE) - tail
    )
    distances = np.vecdot(points @ np.linalg.inv(covariance), points)
    assert np.median(distances) == pytest.approx(4.605, rel=0.1)
    assert np.abs(distances - 4.605).max() < 1.2


@pytest.mark.parametrize("variance", [1e3, np.inf, np.nan])
def test_an_ellipse_too_large_to_draw_turns_its_arrow_red(variance):
    picture = viz.arrow_picture(uniform((1, 0), covariance=np.diag([variance] * 2)), ellipses=True)
    assert len(where(picture, arrows.UNSURE))
    assert not len(where(picture, arrows.ARROW))


@pytest.mark.parametrize("shape", [(1, 1), (1, 5000), (700, 3), (17, 23)])
@pytest.mark.parametrize("vector", [(0, 0), (1e30, -1e30), (np.nan, 0)])
def test_any_flow_gives_a_readable_picture(shape, vector):
    flow = uniform(vector, shape, covariance=np.eye(2))
    frame = np.random.default_rng(0).choice([np.nan, 490.0, 830.0], shape)
    for picture in (
        viz.flow_picture(flow),
        viz.error_picture(flow, flow),
        viz.arrow_picture(flow, frame, scale=1, ellipses=True),
    ):
        assert layout.MIN_SIDE <= picture.width <= layout.MAX_SIDE


def test_the_backdrop_does_not_depend_on_gain_or_offset():
    frame = np.random.default_rng(0).integers(0, 256, (*SHAPE, 3), np.uint8)
    one, other = (viz.arrow_picture(uniform((1, 0)), f) for f in (frame, frame / 1000 + 5))
    np.testing.assert_allclose(np.asarray(one, int), other, atol=1)


def test_a_frame_of_another_size_is_refused():
    with pytest.raises(sf.InputError, match="frame has shape"):
        viz.sheet(uniform((1, 0)), np.zeros((5, 5)))


def test_a_scene_cut_is_labelled():
    plain, cut = (sf.viz.flow_picture(sf.Flow(np.ones((8, 8, 2)), cut=c)) for c in (False, True))
    assert plain.size == cut.size
    assert plain != cut
