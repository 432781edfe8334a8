import numpy as np
import pytest
from scipy import ndimage

from sureflow._runtime.memory import aligned
from sureflow._runtime.threads import run
from sureflow.frames import as_pair
from sureflow.imaging.level import BORDER
from sureflow.imaging.pyramid import halvings, load_coverage, load_frames, new_pyramid, quantising
from sureflow.imaging.tone import LUMA, Tone

SHAPES = [(1, 1), (1, 40), (40, 1), (32, 64), (35, 97)]
UNCHANGED = Tone(centre=0.0, scale=1 / 255, levels=255.0, base=0.0, bends=False)


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, (2, *shape), np.uint8)


def pyramid_of(frames, count=1, mask=None, tone=UNCHANGED):
    pair = as_pair(*frames, mask)
    levels = new_pyramid(pair.shape, count)
    run(load_frames(pair, levels, (tone, tone)), 2)
    return levels


def halved(frames):
    weights = np.outer([1, 3, 3, 1], [1, 3, 3, 1])[None]
    total = ndimage.correlate(frames.astype(int), weights, mode="nearest", origin=(0, -1, -1))
    return (total[:, ::2, ::2] + 32) // 64


def assert_holds(level, frames):
    """The whole of the level's memory, with its border."""
    right = level.pixels.shape[2] - BORDER - level.width
    padded = np.pad(frames, ((0, 0), (BORDER, BORDER), (BORDER, right)), "edge")
    np.testing.assert_array_equal(level.pixels, padded)


@pytest.mark.parametrize("shape", SHAPES)
def test_each_level_is_the_last_one_halved(shape):
    frames = noise(*shape)
    for level in pyramid_of(frames, 4):
        assert_holds(level, frames)
        frames = halved(frames)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16, np.float32])
@pytest.mark.parametrize("channels", [3, 4])
def test_colour_becomes_luma(dtype, channels):
    frames = noise(9, 37, channels).astype(dtype)
    np.testing.assert_allclose(pyramid_of(frames)[0].frames, frames[..., :3] @ LUMA, atol=0.501)


def test_a_bent_curve_gains_as_much_with_each_doubling():
    values = np.float32([[-1e30, -7, -3, -1, -0.5, 0, 0.5, 1, 2, 3, 7, 1e30]])
    tone = Tone(centre=0.0, scale=1.0, levels=20.0, base=100.0, bends=True)
    (found,) = pyramid_of([values, values], tone=tone)[0].frames[0]
    assert found.tolist() == [0, 40, 60, 80, 90, 100, 110, 120, 130, 140, 160, 255]


def test_the_second_frame_loads_alone():
    frames, other = noise(35, 50), noise(35, 50)[0, ::-1]
    levels = pyramid_of(frames, 3)
    loading = quantising(as_pair(other, other).second, UNCHANGED, levels[0], side=1)
    run([loading, *halvings(levels, first_side=1)], 2)
    for level, expected in zip(levels, pyramid_of([frames[0], other], 3), strict=True):
        assert_holds(level, expected.frames)


def test_coverage_is_the_share_of_valid_pixels():
    valid, levels = noise(35, 50)[0] > 100, new_pyramid((35, 50), 2)
    run(load_coverage(valid, levels), 2)
    assert_holds(levels[1], halved(np.stack([valid, valid]) * 255))
    assert valid.flags.writeable


def test_a_hole_is_painted_over_without_an_edge():
    ramp = np.add.outer(np.arange(70), np.arange(90)).astype(np.uint8)
    frames, valid = np.stack([ramp, 200 - ramp]), np.ones(ramp.shape, bool)
    valid[20:41, 30:55] = valid[:3, :3] = False
    (level,) = pyramid_of(frames, mask=valid)
    np.testing.assert_array_equal(level.frames[:, valid], frames[:, valid])
    np.testing.assert_allclose(level.frames, frames, atol=8)
    assert_holds(level, level.frames)


@pytest.mark.parametrize("shape", SHAPES[1:])
def test_one_valid_pixel_paints_the_whole_frame(shape):
    frames, valid = noise(*shape), np.zeros(shape, bool)
    valid[-1, -1] = True
    assert_holds(pyramid_of(frames, mask=valid)[0], frames * 0 + frames[:, -1:, -1:])


@pytest.mark.parametrize("length", [1, 3, 1000])
def test_aligned_arrays_start_on_a_cache_line(length):
    assert aligned((2, length)).ctypes.data % 64 == 0
