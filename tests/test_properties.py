"""What must hold for any frames at all."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import sureflow as sf
from sureflow.metrics import endpoint_error
from sureflow.options import PresetName
from sureflow.synthetic import moving_texture, random_scene

presets = st.sampled_from(get_args(PresetName))
sides = st.integers(1, 70)
dtypes = st.sampled_from(["?", "u1", "i1", ">u2", "i4", "i8", "u8", "f2", "f4", ">f8"])


@st.composite
def clips(draw, length=2):
    """Frames with any values, from a few extreme ones to noise, and perhaps a mask."""
    shape, dtype = (draw(sides), draw(sides)), np.dtype(draw(dtypes))
    whole = (length, *shape, *draw(st.sampled_from([(), (1,), (3,), (4,)])))
    frames = draw(arrays.arrays(dtype, whole))
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    bits = rng.integers(0, 2 if dtype.kind == "b" else 256, frames.nbytes, np.uint8)
    noisy = rng.random(whole) < draw(st.sampled_from([0, 0.05, 0.5, 1]))
    frames[noisy] = bits.view(dtype).reshape(whole)[noisy]
    return frames, draw(st.none() | arrays.arrays(bool, shape))


def assert_sound(flow, frames, mask):
    colours = np.isfinite(frames.reshape(2, *flow.shape, -1)[..., :3])
    np.testing.assert_array_equal(flow.valid, colours.all(axis=(0, 3)) & (mask is None or mask))
    assert np.isfinite(flow.vectors).all()
    covariance = flow.covariance.astype(np.float64)
    assert np.isfinite(covariance).all()
    np.testing.assert_array_equal(covariance, covariance.mT)
    assert (np.linalg.eigvalsh(covariance) > 0).all()
    np.testing.assert_allclose(flow.sigma**2, np.linalg.trace(covariance), rtol=1e-3)
    assert not ((flow.boundaries | flow.occluded) & ~flow.valid).any()


@settings(max_examples=300)
@given(clips(), presets)
def test_any_frames_give_a_sound_flow(clip, preset):
    frames, mask = clip
    before = frames.tobytes()
    assert_sound(sf.estimate(*frames, preset, mask), frames, mask)
    assert frames.tobytes() == before


@given(clips(length=4), presets, st.lists(st.floats(-1e308, 1e308), min_size=4, max_size=4))
def test_any_clip_gives_sound_flows(clip, preset, times):
    frames, mask = clip
    tracker = sf.Tracker(preset, mask=mask)
    flows = [tracker.update(frame, time) for frame, time in zip(frames, times, strict=True)]
    for k in range(1, 4):
        assert_sound(flows[k], frames[k - 1 : k + 1], mask)


@given(clips(length=1), presets)
def test_any_frame_has_no_motion_against_itself(clip, preset):
    (frame,), mask = clip
    assert not sf.estimate(frame, frame, preset, mask).vectors.any()


# How to turn a frame, and what that does to (u, v). Each is its own inverse.
SYMMETRIES = {
    "mirror": (np.fliplr, [[-1, 0], [0, 1]]),
    "flip": (np.flipud, [[1, 0], [0, -1]]),
    "transpose": (lambda array: array.swapaxes(0, 1), [[0, 1], [1, 0]]),
}


def asymmetry(scene, preset, symmetry):
    turn, matrix = SYMMETRIES[symmetry]
    frames = scene.frame(0), scene.frame(1)
    turned = turn(sf.estimate(*map(turn, frames), preset).vectors) @ matrix
    return endpoint_error(sf.estimate(*frames, preset), turned)


@settings(max_examples=30)
@given(
    st.tuples(st.integers(64, 130), st.integers(64, 130)),
    st.tuples(st.floats(-5, 5), st.floats(-5, 5)),
    st.floats(-0.02, 0.02),
    presets,
    st.sampled_from(list(SYMMETRIES)),
)
def test_turning_the_frames_turns_the_flow(shape, velocity, rotation, preset, symmetry):
    scene = moving_texture(shape, velocity, rotation=rotation)
    assert asymmetry(scene, preset, symmetry).mean() < 0.25


@pytest.mark.parametrize("symmetry", SYMMETRIES)
def test_turning_a_cluttered_scene_turns_its_flow(preset, symmetry):
    scene = random_scene(1_000_000, (150, 203), "tabletop")
    assert np.median(asymmetry(scene, preset, symmetry)) < 0.2
