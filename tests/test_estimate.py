"""`sf.estimate` on every kind of frame that users have."""

import multiprocessing
import tracemalloc
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

import sureflow as sf
from sureflow._runtime.memory import release
from sureflow.metrics import endpoint_error
from sureflow.synthetic import dot_square, moving_texture

VELOCITY = 2.3, -1.4
SCENE = moving_texture((128, 160), VELOCITY)
FIRST, SECOND = SCENE.frame(0), SCENE.frame(1)
CLOSE = 0.1  # px of mean error on a well-textured surface


def error(flow, where=..., velocity=VELOCITY):
    return np.linalg.norm(flow.vectors[where] - velocity, axis=-1).mean()


def converted(convert, **options):
    return sf.estimate(convert(FIRST), convert(SECOND), **options)


@pytest.fixture(scope="module")
def plain():
    return sf.estimate(FIRST, SECOND)


@pytest.fixture(scope="module")
def large_pair():
    """Large enough for several threads."""
    scene = dot_square((240, 352), (6, -2), side=100, background=(-1.5, 0.5), noise=2)
    return scene.frame(0), scene.frame(1)


def test_the_result_has_every_field(preset):
    flow = sf.estimate(FIRST, SECOND, preset)
    assert (flow.covariance.dtype, flow.covariance.shape) == (np.float32, (128, 160, 2, 2))
    assert (flow.sigma.dtype, flow.sigma.shape) == (np.float32, (128, 160))
    assert flow.valid.dtype == flow.boundaries.dtype == flow.occluded.dtype == bool
    assert (flow.vectors.dtype, flow.vectors.shape) == (np.float32, (128, 160, 2))
    assert flow.valid.all()
    assert flow.cut is False


def test_the_default_is_balanced(assert_same_flow, plain):
    assert_same_flow(sf.estimate(FIRST, SECOND, "balanced"), plain)


@pytest.mark.parametrize(
    "motion",
    [
        {"velocity": (0.1, 0)},
        {"velocity": (0.5, -0.5)},
        {"velocity": (-7.3, 4.6)},
        {"velocity": (24, -15)},
        {"zoom": 1.04},
        {"rotation": 0.04},
    ],
    ids=str,
)
def test_known_motion_is_found(preset, motion):
    scene = moving_texture((192, 256), **motion)
    truth, flow = scene.truth(0), sf.estimate(scene.frame(0), scene.frame(1), preset)
    errors, bound = endpoint_error(flow, truth), 0.25 if preset == "fast" else 0.15
    assert errors[~truth.occluded].mean() < min(bound, np.abs(truth.vectors).max() / 2)
    assert errors.mean() < 2 * bound  # what leaves the frame moves with its surface


def unaligned(frame):
    shifted = np.zeros(frame.size * 4 + 1, np.uint8)[1:].view(np.float32).reshape(frame.shape)
    shifted[:] = frame
    return shifted


SAME_NUMBERS = {
    "fortran": np.asfortranarray,
    "reversed": lambda frame: frame[::-1, ::-1].copy()[::-1, ::-1],
    "strided": lambda frame: frame.repeat(2, 0).repeat(3, 1)[::2, ::3],
    "read-only": lambda frame: np.broadcast_to(frame, frame.shape),
    "unaligned": unaligned,
    "lists": np.ndarray.tolist,
    "pillow": Image.fromarray,
    "one channel": lambda frame: frame[..., None],
    "rgb": lambda frame: np.dstack([frame] * 3),
    "rgba": lambda frame: np.dstack([frame] * 3 + [frame[::-1]]),
} | {
    dtype: partial(np.asarray, dtype=dtype)
    for dtype in ["i2", "u2", ">u2", "i4", "u4", ">i8", "u8", "f2", "f4", ">f4", "f8", "g"]
}


@pytest.mark.parametrize("form", SAME_NUMBERS)
def test_type_and_layout_do_not_matter(plain, form):
    assert endpoint_error(converted(SAME_NUMBERS[form]), plain).mean() < 0.01


RESCALED = {
    "0 to 1": lambda frame: frame / np.float32(255),
    "12 bits": lambda frame: frame * np.uint16(16),
    "490 to 830": lambda frame: np.rint(frame * (340 / 255) + 490).astype(np.uint16),
    "signed bytes": lambda frame: (frame - 128.0).astype(np.int8),
    "negative": lambda frame: -1.0 * frame,
    "far from zero": lambda frame: frame + np.float32(1e7),
    "largest float32": lambda frame: (frame - np.float32(128)) * np.float32(2.6e36),
    "largest float64": lambda frame: (frame - 128.0) * 1.4e306,
    "denormal float32": lambda frame: frame * np.float32(1e-44),
    "denormal float64": lambda frame: frame * 5e-324,
    "top of int32": lambda frame: frame + np.int32(2**31 - 256),
    "all of int64": lambda frame: (frame - np.int64(128)) * 2**56,
    "bottom of int64": lambda frame: frame + np.int64(-(2**63)),
    "top of uint64": lambda frame: frame + np.uint64(2**64 - 256),
}


@pytest.mark.parametrize("scale", RESCALED)
def test_gain_and_offset_do_not_matter(plain, scale):
    assert endpoint_error(converted(RESCALED[scale]), plain).mean() < 0.02


def test_frames_of_bool():
    scene = dot_square(velocity=(3, -2), background=(3, -2))
    assert error(sf.estimate(scene.frame(0) > 128, scene.frame(1) > 128), velocity=(3, -2)) < CLOSE


@pytest.mark.parametrize(
    "exposed",
    [SECOND * 0.5, SECOND + 40.0, np.clip(SECOND * 1.5, 0, 255), SECOND / 255],
    ids=["darker", "lifted", "clipped", "another type"],
)
def test_a_change_of_exposure_does_no_harm(preset, exposed):
    assert error(sf.estimate(FIRST, exposed, preset)) < 2 * CLOSE


@pytest.mark.parametrize("value", [65535, 3e38, -1.7e308])
@pytest.mark.parametrize("stuck", [np.s_[3::25, 4::25], np.s_[40:44, 40:44], np.s_[:, 40]])
def test_hot_pixels_do_no_harm(value, stuck):
    frames = np.float64([FIRST, SECOND])
    frames[:, *stuck] = value
    assert error(sf.estimate(*frames)) < CLOSE


@pytest.mark.parametrize("value", [65535, -9999, 1e38])
def test_motion_is_found_beside_a_saturated_band(value):
    frames = np.float32([FIRST, SECOND])
    frames[..., :30] = value
    assert error(sf.estimate(*frames), np.s_[:, 45:]) < CLOSE


@pytest.mark.parametrize("shape", [(1, 1), (1, 2), (2, 1), (3, 3), (1, 300), (300, 1), (17, 33)])
def test_tiny_frames(preset, shape):
    frames = np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)
    flow = sf.estimate(*frames, preset)
    assert flow.shape == flow.boundaries.shape == flow.occluded.shape == shape
    assert np.isfinite(flow.vectors).all()
    assert np.isfinite(flow.covariance).all()


@pytest.mark.parametrize("upright", [False, True])
def test_a_strip_longer_than_16_bits_can_count(preset, upright):
    texture = ndimage.gaussian_filter(np.random.default_rng(0).random((16, 33_003), np.float32), 2)
    frames = texture[:, 3:], texture[:, :-3]
    if upright:
        flow = sf.estimate(frames[0].T, frames[1].T, preset)
        assert error(flow, np.s_[32_768:], (0, 3)) < 0.5
    else:
        flow = sf.estimate(*frames, preset)
        assert error(flow, np.s_[:, 32_768:], (3, 0)) < 0.5
    assert np.isfinite(flow.sigma).all()


HOLE = np.zeros(FIRST.shape, bool)
HOLE[40:80, 50:100] = HOLE[::17, ::13] = True


def test_masks_nan_and_masked_arrays_mean_the_same(assert_same_flow, preset):
    first, second = np.float32([FIRST, SECOND])
    flow = sf.estimate(first, second, preset, mask=~HOLE)
    np.testing.assert_array_equal(flow.valid, ~HOLE)
    rubbish = np.ma.array(np.where(HOLE, np.float32(1e38), second), mask=HOLE)
    assert_same_flow(sf.estimate(first, rubbish, preset), flow)
    assert_same_flow(sf.estimate(np.where(HOLE, np.nan, first), second, preset), flow)


def test_a_hole_does_not_poison_its_neighbours(preset):
    flow = sf.estimate(FIRST, SECOND, preset, mask=~HOLE)
    assert error(flow, ndimage.binary_dilation(HOLE, iterations=3) & ~HOLE) < 2 * CLOSE
    assert flow.sigma[HOLE].min() > 5
    assert not flow.boundaries.any()


@pytest.mark.parametrize("side", [24, 48])
def test_motion_is_found_in_a_small_valid_region(preset, side):
    mask = np.zeros(FIRST.shape, bool)
    mask[50 : 50 + side, 50 : 50 + side] = True
    assert error(sf.estimate(FIRST, SECOND, preset, mask), mask) < 0.5


@pytest.mark.parametrize(("share", "bound"), [(0.05, CLOSE), (0.5, 0.5)])
def test_motion_is_found_between_scattered_holes(share, bound):
    mask = np.random.default_rng(0).random(FIRST.shape) > share
    assert error(sf.estimate(FIRST, SECOND, mask=mask), mask) < bound


def test_nothing_valid_gives_no_motion_and_no_confidence(preset):
    flow = sf.estimate(np.full(FIRST.shape, np.nan), SECOND, preset)
    assert not flow.valid.any()
    assert not flow.vectors.any()
    assert flow.sigma.min() > 5


@pytest.mark.parametrize(
    "frame",
    [FIRST, FIRST * 0, FIRST * 0 + 1e9, np.indices(FIRST.shape).sum(axis=0) % 4 > 1],
    ids=["texture", "black", "blank", "stripes"],
)
def test_identical_frames_give_exactly_zero(preset, frame):
    flow = sf.estimate(frame, frame, preset)
    assert not flow.vectors.any()
    assert not (flow.boundaries | flow.occluded).any()
    assert not flow.cut


def test_a_blank_wall_that_brightens_does_not_move(preset):
    assert not sf.estimate(FIRST * 0 + 50, FIRST * 0 + 90, preset).vectors.any()


@pytest.mark.parametrize("noise", [0.5, 5])
def test_noise_on_a_blank_wall_invents_no_motion(preset, noise):
    frames = np.random.default_rng(0).normal(128, noise, (2, 240, 320)).round().astype(np.uint8)
    flow = sf.estimate(*frames, preset)
    speeds = np.linalg.norm(flow.vectors, axis=-1)
    assert speeds.mean() < 0.25
    assert np.percentile(speeds, 99) < 1
    assert flow.boundaries.mean() < 0.001


def test_a_flow_outlives_its_frames_and_later_calls(assert_same_flow, plain):
    frames, mask = np.stack([FIRST, SECOND]), ~HOLE
    flows = sf.estimate(*frames), sf.estimate(*frames, mask=mask)
    frames[:], mask[:] = frames[::-1, ::-1], HOLE
    sf.estimate(*frames), sf.estimate(*frames, mask=mask)
    assert_same_flow(flows[0], plain)
    assert_same_flow(flows[1], sf.estimate(FIRST, SECOND, mask=~HOLE))


def test_python_threads_get_the_same_bits(assert_same_flow, large_pair):
    pairs = [large_pair, large_pair[::-1]]
    expected = [sf.estimate(*pair, threads=1) for pair in pairs]

    def check(turn):
        assert_same_flow(sf.estimate(*pairs[turn % 2], threads=1 + turn % 3), expected[turn % 2])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(check, range(24)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", multiprocessing.get_all_start_methods())
def test_worker_processes_get_the_same_bits(assert_same_flow, large_pair, method):
    expected = sf.estimate(*large_pair, threads=2)
    with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
        assert_same_flow(pool.submit(sf.estimate, *large_pair, threads=2).result(600), expected)


@pytest.mark.parametrize("shape", [(480, 640), (1080, 1920)])
@pytest.mark.parametrize("fields", [False, True], ids=["vectors", "all fields"])
def test_memory_stays_under_100_bytes_a_pixel(plain, shape, fields):
    plain.fields()  # compiling takes memory too
    frame = np.random.default_rng(0).integers(0, 256, shape, np.uint8)

    def work():
        flow = sf.estimate(frame, frame)
        return flow.fields() if fields else flow

    release()
    tracemalloc.start()
    try:
        with ThreadPoolExecutor(1) as pool:  # a new thread has no workspace to reuse
            pool.submit(work).result()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert 8 < peak / frame.size < 100


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"preset": "quick"}, "unknown preset 'quick'; choose from fast, balanced, accurate"),
        ({"preset": ["fast"]}, "unknown preset"),
        ({"preset": "fast", "method": "bayesian"}, "not both"),
        ({"threads": 0}, "threads must be"),
        ({"mask": HOLE.T}, "mask must have"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(sf.InputError, match=cause):
        sf.estimate(FIRST, SECOND, **options)
