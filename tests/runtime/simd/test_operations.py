"""Each kernel here runs twice: compiled to vector IR, and as plain Python on the NumPy twins."""

import numba
import numpy as np
import pytest
from numba.core.errors import TypingError

from sureflow._runtime import simd
from sureflow._runtime.jit import kernel
from sureflow._runtime.simd import load, store, view
from sureflow._runtime.simd.rough import rough_exp2, rough_log2

FLOATS = [np.float32, np.float64]
INTEGERS = [np.uint8, np.int16, np.uint16, np.int32, np.uint32, np.int64, np.uint64]


def values(dtype, shape=(3, 8)):
    """Random values over the type's whole range, with its awkward ones in the first lanes."""
    rng = np.random.default_rng(0)
    if np.issubdtype(dtype, np.integer):
        limits = np.iinfo(dtype)
        found = rng.integers(limits.min, limits.max, shape, dtype, endpoint=True)
        found[0, :3], found[1, :3] = (limits.min, limits.max, 5), (limits.max, 0, 5)
    else:
        found = rng.normal(0, 10, shape).astype(dtype)
        found[0, :5], found[1, :5] = (np.nan, 1, 2.5, -3.5, np.inf), (1, np.nan, 2.5, 0, -np.inf)
    return found


def assert_twins_agree(function, *arguments, out):
    """`out` is the last argument. Only what the function writes may change in it."""
    compiled, plain = out.copy(), out.copy()
    function(*arguments, compiled)
    with np.errstate(all="ignore"):
        function.py_func(*arguments, plain)
    assert not np.array_equal(plain, out)
    np.testing.assert_array_equal(compiled, plain)


@kernel
def arithmetic(given, out):
    a, b, c = load(given, (0, 0)), load(given, (1, 0)), load(given, (2, 0))
    results = (
        *(a + b, a - b, a * b, a + 3, 3 + a, a - 3, 3 - a, a * 3, 3 * a, -a, abs(a)),
        *(simd.minimum(a, b), simd.maximum(a, b), simd.minimum(a, 7), simd.maximum(a, 7)),
        *(simd.clamp(a, 2, 90), simd.clamp(a, b, c), simd.full(9, given.dtype.type)),
        *(simd.where(a < b, a, c), simd.where(a < b, 4, c), simd.where(a < b, a, 4)),
    )
    for k in range(len(results)):
        store(out, (k, 0), results[k])
    c += a
    c -= b
    c *= b
    store(out, (len(results), 0), c)


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_arithmetic(dtype):
    assert_twins_agree(arithmetic, values(dtype), out=np.zeros((22, 8), dtype))


@kernel
def comparisons(given, out):
    a, b = load(given, (0, 0)), load(given, (1, 0))
    less, small = a < b, a < 5
    results = (
        *(less, a <= b, a > b, a >= b, a == b, a != b, small, 5 <= a),  # noqa: SIM300
        *(~less, less & small, less | small, less ^ small),
    )
    for k in range(len(results)):
        store(out, (k, 0), simd.cast(results[k], np.int32))
    out[12, 0], out[12, 1] = simd.anywhere(a == b), simd.anywhere(less & ~less)


@pytest.mark.parametrize("dtype", [np.float32, np.uint8, np.int16, np.uint64])
def test_comparisons(dtype):
    assert_twins_agree(comparisons, values(dtype), out=np.full((13, 8), 7, np.int32))


@kernel
def bitwise(given, out):
    a, b = load(given, (0, 0)), load(given, (1, 0))
    results = a & b, a | b, a ^ b, ~a, a & 15, 15 | a, a << 3, a >> 3, a >> (b & 7), 1 << (b & 3)
    for k in range(len(results)):
        store(out, (k, 0), results[k])
    b ^= a
    b >>= 1
    b <<= 2
    b |= 1
    b &= a
    store(out, (len(results), 0), b)


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint32, np.int64])
def test_bitwise_operators(dtype):
    assert_twins_agree(bitwise, values(dtype), out=np.zeros((11, 8), dtype))


@kernel
def fractions(given, out):
    a, b = load(given, (0, 0)), load(given, (1, 0))
    results = a / b, a / 3, 3 / a, a * 0.1, simd.sqrt(a), simd.rint(a)
    for k in range(len(results)):
        store(out, (k, 0), results[k])
    b /= a
    store(out, (len(results), 0), b)


@pytest.mark.parametrize("dtype", FLOATS)
def test_float_operations(dtype):
    assert_twins_agree(fractions, values(dtype), out=np.zeros((7, 8), dtype))


@kernel
def casting(given, out):
    store(out, (0,), simd.cast(load(given, (0,)), out.dtype.type))


@pytest.mark.parametrize(
    ("source", "target"),
    [
        (np.uint8, np.int16),
        (np.int16, np.int32),
        (np.int16, np.uint32),
        (np.int32, np.uint32),
        (np.int32, np.uint8),
        (np.int32, np.float32),
        (np.uint32, np.float32),
        (np.float32, np.float32),
        (np.float32, np.float64),
        (np.float64, np.float32),
    ],
)
def test_casts(source, target):
    assert_twins_agree(casting, values(source)[0], out=np.zeros(8, target))


@pytest.mark.parametrize(("target", "far"), [(np.int32, -2e9), (np.uint32, 4e9)])
def test_floats_are_cut_towards_zero(target, far):
    given = np.float32([far, -0.9, 0.9, 1.5, 2.5, 2.99, 255, 1e9])
    assert_twins_agree(casting, given, out=np.zeros(8, target))


@kernel
def floating(given, out):
    store(out, (0,), simd.to_float(load(given, (0,))))


@pytest.mark.parametrize("dtype", FLOATS + INTEGERS)
def test_to_float_keeps_every_digit_that_it_can(dtype):
    out = np.zeros(8, np.result_type(dtype, np.float32))
    assert_twins_agree(floating, values(dtype)[0], out=out)


@kernel
def rearranging(given, out):
    a, b, square = load(given, (0, 0)), load(given, (1, 3)), load(given, (2, 0), 64)
    store(out, (0, 0), simd.join(a, b))
    store(out, (1, 0), simd.join(b, a, a, b))
    store(out, (2, 0), simd.join(a, b, b, a, a, a, b, b))
    store(out, (3, 1), simd.interleave(a, b))
    store(out, (4, 0), simd.transpose(square))
    store(out, (5, 0), square[1::3])
    store(out, (6, 0), square[40:])
    store(out, (7, 0), view(view(a, np.uint8)[1:17], np.int32))
    store(out, (8, 0), simd.lane_numbers())
    store(out, (9, 0), simd.full(b[5], np.int32, 16))
    for lane in range(8):
        out[10, lane] = a[7 - lane]


def test_rearrangements():
    assert_twins_agree(rearranging, values(np.int32, (3, 64)), out=np.zeros((11, 64), np.int32))


@kernel
def clipping(given, start, out):
    store(out, (0, 0, 0), simd.load_clipped(given, (1, start), 16))
    simd.store_clipped(out, (1, 0, start), load(given, (0, 0), 16))


@pytest.mark.parametrize("dtype", [np.uint8, np.float64])
@pytest.mark.parametrize("start", [0, 4, 5, 19])
def test_clipped_access_stops_at_the_end_of_the_row(dtype, start):
    assert_twins_agree(clipping, values(dtype, (3, 20)), start, out=np.ones((2, 2, 20), dtype))


@kernel
def gathering(given, offsets, out):
    store(out, (0,), simd.gather(given, (1, 2), load(offsets, (0,))))


@kernel
def gathering_words(given, offsets, out):
    store(out, (0,), simd.gather_words(given, (1, 2), load(offsets, (0,))))


@pytest.mark.parametrize(
    ("function", "source", "target"),
    [
        (gathering, np.uint8, np.uint8),
        (gathering, np.float32, np.float32),
        (gathering_words, np.uint8, np.uint64),
    ],
)
def test_gathers(function, source, target):
    offsets = np.int32([0, -22, 30, 1, 1, 17, -3, 9])
    assert_twins_agree(function, values(source, (3, 20)), offsets, out=np.zeros(8, target))


@kernel
def adding_at(given, offsets, out):
    simd.add_at(out, load(offsets, (0,)), load(given, (0,)))


@pytest.mark.parametrize("dtype", [np.float32, np.int32])
def test_add_at_counts_repeated_offsets(dtype):
    offsets = np.int32([0, 22, 3, 3, 3, 17, 0, 9])
    assert_twins_agree(adding_at, np.arange(1, 9, dtype=dtype), offsets, out=np.ones((3, 8), dtype))


@kernel
def differencing(image, offsets, out):
    ours, theirs, stride = load(offsets, (0, 0)), load(offsets, (1, 0)), image.shape[1]
    store(out, (0, 0), simd.patch_differences(image, ours, theirs, stride, 4, 4))
    store(out, (1, 0), simd.patch_differences(image, ours, theirs, stride, 4, 16))
    store(out, (2, 0), simd.patch_differences(image, ours, theirs, stride, 8, 8))


def test_patch_differences():
    image = values(np.uint8, (40, 50))
    image[20:30], image[30:] = 0, 255
    offsets = np.random.default_rng(0).integers(0, 1000, (2, 8), np.int32)
    offsets[:, 0] = 1000, 1500  # the largest sum that there can be
    assert_twins_agree(differencing, image, offsets, out=np.zeros((3, 8), np.int32))


@kernel
def roughly(given, logarithms, powers):
    for x in range(0, len(given), 8):
        store(logarithms, (x,), rough_log2(load(given, (x,))))
        store(powers, (x,), rough_exp2(load(given, (x,))))


def rough_functions(given):
    logarithms, powers = np.empty((2, len(given)), np.float32)
    roughly(np.float32(given), logarithms, powers)
    return logarithms, powers


def test_rough_logarithm_is_a_little_low():
    exponents = np.arange(-512, 512) / 16
    error = rough_functions(2**exponents)[0] - exponents
    assert -0.09 < error.min() <= error.max() < 1e-5
    assert not error[::16].any()


def test_rough_power_is_a_little_high_and_always_finite():
    exponents = np.arange(-480, 480) / 16
    ratio = rough_functions(exponents)[1] / 2**exponents
    assert 1 - 1e-6 < ratio.min() <= ratio.max() < 1.07
    wild = rough_functions([np.nan, -np.inf, -31, -1e30, np.inf, 31, 1e30, 30])[1]
    np.testing.assert_array_equal(wild, np.repeat([2.0**-30, 2.0**30], 4))


@pytest.mark.parametrize(
    "misuse",
    [
        pytest.param(lambda a: load(a, (0,)) * 0.5, id="a float with integer lanes"),
        pytest.param(lambda a: load(a, (0,)) / 2, id="dividing integer lanes"),
        pytest.param(lambda a: simd.to_float(load(a, (0,))) & 1, id="bits of float lanes"),
        pytest.param(lambda a: load(a, (0,)) + load(a, (0,), 4), id="two lengths"),
        pytest.param(lambda a: store(a, (0,), simd.full(0, np.float32)), id="another type"),
        pytest.param(lambda a: load(a[::2], (0,)), id="a strided load"),
        pytest.param(lambda a: simd.gather(a[::2], (0,), load(a, (0,))), id="a strided gather"),
    ],
)
def test_misuse_does_not_compile(misuse):
    with pytest.raises(TypingError):
        numba.njit(misuse).compile((numba.int32[::1],))
