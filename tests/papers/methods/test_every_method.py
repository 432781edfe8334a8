"""What all four methods promise."""

import dataclasses
import tracemalloc

import numpy as np
import pytest

import sureflow as sf
from sureflow._runtime.memory import release
from sureflow.synthetic import moving_texture

MOTION = (7, -4)
OPTIONS = {
    "constraint-lines": sf.ConstraintLines,
    "sum-difference": sf.SumDifference,
    "bayesian": sf.Bayesian,
    "horn-schunck": sf.HornSchunck,
}
every_method = pytest.mark.parametrize("method", OPTIONS)


@pytest.fixture(scope="module")
def frames():
    scene = moving_texture((190, 230), MOTION, noise=1)
    return np.array([scene.frame(0), scene.frame(1)])


def error(flow):
    return np.linalg.norm(flow.vectors - MOTION, axis=-1)


@every_method
def test_the_pyramid_finds_motion_that_one_level_cannot(frames, method):
    assert error(sf.estimate(*frames, method=method))[10:-10, 10:-10].mean() < 0.2
    assert error(sf.estimate(*frames, method=OPTIONS[method](levels=1))).mean() > 3


@every_method
def test_same_bits_on_any_thread_count(frames, method):
    one, two = (sf.estimate(*frames, method=method, threads=count) for count in (1, 2))
    np.testing.assert_equal([one.vectors, one.fields()], [two.vectors, two.fields()])


@every_method
def test_gain_offset_and_colour_do_not_matter(frames, method):
    faint = (frames[..., None] * np.ones(3) * 1e-4 + 5).astype(">f8")
    one, other = (sf.estimate(*pair, method=method).vectors for pair in (frames, faint))
    assert np.median(abs(one - other)) < 0.02


@every_method
def test_identical_frames_give_exactly_zero(frames, method):
    for frame in (frames[0], frames[0] > 128, np.zeros((30, 30))):
        assert not sf.estimate(frame, frame, method=method).vectors.any()


@every_method
@pytest.mark.parametrize("levels", [None, 6])
@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 3), (33, 129)])
def test_any_size_gives_finite_fields(method, shape, levels):
    rng = np.random.default_rng(0)
    for mask in (None, rng.random(shape) < 0.8, np.zeros(shape)):
        flow = sf.estimate(
            *rng.random((2, *shape)), mask=mask, method=OPTIONS[method](levels=levels)
        )
        assert flow.shape == shape
        assert all(np.isfinite(field).all() for field in [flow.vectors, *flow.fields().values()])


@every_method
def test_a_hole_does_not_poison_its_neighbours(frames, method):
    holed = frames.astype(float)
    holed[0, 80:110, 100:130] = np.nan
    flow = sf.estimate(*holed, method=method)
    np.testing.assert_array_equal(flow.valid, np.isfinite(holed[0]))
    around = np.s_[70:120, 88:140]
    assert error(flow)[around][flow.valid[around]].mean() < 0.3


@every_method
def test_fields_that_a_method_cannot_supply_are_none(frames, method):
    supplied = {"constraint-lines": {"boundaries"}, "bayesian": {"covariance"}}.get(method, set())
    assert set(sf.estimate(*frames, method=method).fields()) == {"valid"} | supplied


@pytest.mark.parametrize("kind", [sf.SumDifference, sf.Bayesian])
def test_memory_is_bounded_under_a_wide_search(frames, kind):
    tall = np.tile(frames, (1, 4, 1))

    def peak(radius):
        sf.estimate(*frames, method=kind(levels=1))
        release()
        tracemalloc.start()
        sf.estimate(*tall, method=kind(levels=1, radius=radius), threads=1)
        _, most = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        return most / tall[0].size

    assert peak(7) < 100  # all the sums at once would take 900 bytes a pixel


@every_method
def test_options_are_frozen(method):
    with pytest.raises(dataclasses.FrozenInstanceError):
        OPTIONS[method]().levels = 1


@pytest.mark.parametrize(
    ("kind", "name", "value"),
    [
        (sf.ConstraintLines, "neighbourhood", 4),
        (sf.ConstraintLines, "smoothing", True),
        (sf.ConstraintLines, "prefilter", np.nan),
        (sf.ConstraintLines, "passes", 0),
        (sf.SumDifference, "levels", 0),
        (sf.SumDifference, "squared", "no"),
        (sf.Bayesian, "radius", 2.5),
        (sf.HornSchunck, "smoothness", "high"),
        (sf.SurfaceSmoothing, "threshold", -1),
    ],
)
def test_bad_options_are_named(kind, name, value):
    with pytest.raises(sf.InputError, match=name):
        kind(**{name: value})


def test_small_numpy_integers_count_as_plain_ones(frames):
    plain, small = (
        sf.estimate(*frames[:, :40, :40], method=sf.ConstraintLines(neighbourhood=size))
        for size in (17, np.uint8(17))
    )
    np.testing.assert_array_equal(plain, small)
    assert sf.likelihood(*frames, (9, 9), radius=np.uint8(3)).displacements.min() == -3


def test_an_unknown_method_lists_the_known_ones(frames):
    with pytest.raises(sf.InputError, match="'horn-schunck'"):
        sf.estimate(*frames, method="lucas-kanade")


def test_a_method_excludes_a_preset(frames):
    with pytest.raises(sf.InputError, match="not both"):
        sf.estimate(*frames, preset="balanced", method="bayesian")


def test_a_second_pass_helps_at_a_fraction_of_a_pixel_and_needs_smoothing():
    scene = moving_texture((64, 80), (0.7, -0.4), noise=3)
    once, twice = (
        sf.estimate(scene.frame(0), scene.frame(1), method=sf.ConstraintLines(levels=1, passes=n))
        for n in (1, 2)
    )
    assert abs(twice.vectors - (0.7, -0.4)).mean() < 0.8 * abs(once.vectors - (0.7, -0.4)).mean()
    with pytest.raises(sf.InputError, match="need smoothing"):
        sf.ConstraintLines(passes=2, smoothing=None)
