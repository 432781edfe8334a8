"""With bounds checks on, every access works up to the last element and no further."""

import numba
import numpy as np
import pytest

from sureflow._runtime import simd


def at(offset):
    return simd.where(simd.lane_numbers() == 5, simd.full(offset, np.int32), 0)


def zeros():
    return simd.full(0, np.uint8)


at, zeros = numba.njit(at), numba.njit(zeros)

# An access to a (6, 20) array, and the last position that it may take. The first is 0.
ACCESSES = {
    "load along a row": (lambda a, k: simd.load(a, (2, k))[0], 12),
    "load down the rows": (lambda a, k: simd.load(a, (k, 0))[0], 5),
    "store": (lambda a, k: simd.store(a, (2, k), zeros()), 12),
    "load_clipped": (lambda a, k: simd.load_clipped(a, (5, k))[0], 19),
    "store_clipped": (lambda a, k: simd.store_clipped(a, (5, k), zeros()), 19),
    "gather": (lambda a, k: simd.gather(a, (0, 0), at(k))[0], 119),
    "gather_words": (lambda a, k: simd.gather_words(a, (0, 0), at(k))[0], 112),
    "add_at": (lambda a, k: simd.add_at(a, at(k), zeros()), 119),
    "our patch": (lambda a, k: simd.patch_differences(a, at(k), at(0), 20, 4, 4)[0], 56),
    "their patch": (lambda a, k: simd.patch_differences(a, at(0), at(k), 20, 4, 16)[0], 44),
    "a lane": (lambda a, k: zeros()[k], 7),
}


@pytest.mark.parametrize("name", ACCESSES)
def test_access_is_checked(name):
    function, last = ACCESSES[name]
    access, array = numba.njit(boundscheck=True)(function), np.zeros((6, 20), np.uint8)
    assert not access(array, 0)
    assert not access(array, last)
    for outside in (-1, last + 1):
        with pytest.raises(IndexError):
            access(array, outside)
