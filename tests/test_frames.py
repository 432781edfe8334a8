import numpy as np
import pytest

import sureflow as sf
from sureflow.frames import MAX_PIXELS, MAX_SIDE, as_frame, as_pair

GREY = np.arange(30.0).reshape(5, 6)
HOLE = np.equal(GREY, 8)


def endless(*shape):
    return np.broadcast_to(np.uint8(0), shape)


@pytest.mark.parametrize("dtype", ["?", "i1", ">u2", "<i4", ">i8", "f2", ">f4", "f8", "g"])
def test_frames_get_the_one_layout_that_kernels_take(dtype):
    given = GREY.astype(dtype).T
    pair = as_pair(given, given[::-1])
    for frame, expected in zip(pair[:2], (given, given[::-1]), strict=True):
        np.testing.assert_array_equal(frame, expected[..., None])
        assert frame.dtype.isnative
        assert frame.flags.c_contiguous
        assert not frame.flags.writeable
    assert given.flags.writeable
    assert pair.valid is None


def test_a_plain_frame_is_copied_only_on_request():
    assert np.shares_memory(as_pair(GREY, GREY).first, GREY)
    assert not np.shares_memory(as_frame(GREY, "frame", copy=True).pixels, GREY)


@pytest.mark.parametrize(
    "arguments",
    [
        pytest.param((GREY, GREY, ~HOLE), id="mask"),
        pytest.param((GREY, GREY, np.where(HOLE, 0, 255)), id="mask of 255"),
        pytest.param((GREY, GREY, np.where(HOLE, np.nan, -1)), id="mask with NaN"),
        pytest.param((GREY, GREY, np.ma.array(GREY + 1, mask=HOLE)), id="masked mask"),
        pytest.param((np.where(HOLE, np.nan, GREY), GREY), id="NaN"),
        pytest.param((GREY, np.where(HOLE, -np.inf, GREY)), id="infinity"),
        pytest.param((GREY, np.ma.array(GREY.astype(int), mask=HOLE)), id="masked array"),
    ],
)
def test_every_kind_of_hole_ends_up_in_valid(arguments):
    pair = as_pair(*arguments)
    np.testing.assert_array_equal(pair.valid, ~HOLE)
    for frame in pair[:2]:
        np.testing.assert_array_equal(frame[..., 0], np.where(HOLE, 0, GREY))


def test_a_hole_in_any_colour_counts_and_one_in_alpha_does_not():
    rgba = np.dstack([GREY] * 4)
    rgba[HOLE, 2] = rgba[0, :, 3] = np.nan
    np.testing.assert_array_equal(as_pair(rgba, rgba).valid, ~HOLE)


def test_a_mask_without_holes_is_no_mask():
    assert as_pair(np.ma.array(GREY), GREY, np.ones((5, 6))).valid is None


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((GREY, GREY.T), r"differ in shape: \(5, 6\) and \(6, 5\)"),
        ((GREY, np.dstack([GREY] * 3)), "differ in shape"),
        ((endless(3, 40, 50), endless(3, 40, 50)), "channels-first"),
        ((GREY, endless(5, 6, 2)), "second frame must have shape"),
        ((GREY[0], GREY[0]), "first frame must have shape"),
        ((endless(2, 5, 6, 3), GREY), "must have shape"),
        ((GREY[:0], GREY[:0]), "empty"),
        ((GREY + 1j, GREY), "real numbers"),
        (("first.png", "second.png"), "real numbers"),
        ((GREY, None), "real numbers"),
        (([[1], [1, 2]], GREY), "first frame is not an array"),
        ((endless(2**14, MAX_PIXELS // 2**14 + 1), GREY), "over the limit of 268,435,456 pixels"),
        ((endless(1, MAX_SIDE + 1), GREY), "over the limit"),
        ((GREY, GREY, HOLE.T), "mask must have the frames' shape"),
        ((GREY, GREY, "all"), "mask must be True where"),
        ((GREY, GREY, [[1], [1, 2]]), "mask is not an array"),
    ],
)
def test_bad_input_gets_one_line_that_names_the_cause(arguments, cause):
    with pytest.raises(sf.InputError, match=cause) as raised:
        as_pair(*arguments)
    assert "\n" not in str(raised.value)
