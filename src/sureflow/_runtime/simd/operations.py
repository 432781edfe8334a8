"""What each vector operation means, in NumPy.

Arrays are C-contiguous. An index is a tuple with one non-negative integer for each axis. Counts and
sizes must be constants. With NUMBA_BOUNDSCHECK=1 every lane of every access is checked.
"""

from __future__ import annotations

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Lanes: TypeAlias = Any  # a 1-D array here, a vector register in a kernel
Array: TypeAlias = NDArray[Any]
Index: TypeAlias = tuple[int, ...]

LANES = 8  # float32 values in a 256-bit register


def load(array: Array, index: Index, count: int = LANES) -> Lanes:
    """`count` neighbours along the last axis, from `index` on."""
    return array[index[:-1]][index[-1] + np.arange(count)]


def store(array: Array, index: Index, lanes: Lanes) -> None:
    """Write along the last axis, from `index` on. Lanes and array have one type."""
    array[index[:-1]][index[-1] + np.arange(len(lanes))] = lanes


def load_clipped(array: Array, index: Index, count: int = LANES) -> Lanes:
    """As `load`, with zeros past the end of the row. For arrays that have no margin."""
    inside = array[index[:-1]][index[-1] : index[-1] + count]
    return np.pad(inside, (0, count - len(inside)))


def store_clipped(array: Array, index: Index, lanes: Lanes) -> None:
    """As `store`, dropping the lanes past the end of the row."""
    store(array, index, lanes[: array.shape[-1] - index[-1]])


def gather(array: Array, index: Index, offsets: Lanes) -> Lanes:
    """The elements that lie `offsets` after `index` in memory."""
    return array.ravel()[np.ravel_multi_index(index, array.shape) + offsets]


def gather_words(array: Array, index: Index, offsets: Lanes) -> Lanes:
    """As `gather` from bytes, but eight in a row for each lane, as a little-endian uint64."""
    return gather(array, index, offsets[:, None] + np.arange(8)).view("<u8").ravel()


def add_at(array: Array, offsets: Lanes, lanes: Lanes) -> None:
    """Add each lane to the element at its offset in memory, in turn, so that offsets may repeat."""
    np.add.at(array.reshape(-1), offsets, lanes)


def patch_differences(
    array: Array, ours: Lanes, theirs: Lanes, stride: int, rows: int, width: int
) -> Lanes:
    """The int32 sum of absolute differences between two patches of bytes, for each lane.

    `ours` and `theirs` are the patches' offsets in memory. A patch is `rows` runs of `width` bytes,
    `stride` apart, and 16 or a multiple of 32 bytes in all.
    """
    patch = (np.arange(rows)[:, None] * stride + np.arange(width)).ravel()
    one, other = (array.ravel()[at[:, None] + patch].astype(np.int32) for at in (ours, theirs))
    return np.abs(one - other).sum(axis=1, dtype=np.int32)


def full(value: Any, dtype: type, count: int = LANES) -> Lanes:
    """One value in every lane."""
    return np.full(count, value, dtype)


def lane_numbers() -> Lanes:
    """0 to 7, as int32."""
    return np.arange(LANES, dtype=np.int32)


def cast(lanes: Lanes, dtype: type) -> Lanes:
    """Convert each lane. Floats are cut towards zero, and must fit the new type."""
    return lanes.astype(dtype)


def to_float(lanes: Lanes) -> Lanes:
    """Convert to float32, or to float64 where that would lose digits."""
    return lanes.astype(np.result_type(lanes.dtype, np.float32))


def view(lanes: Lanes, dtype: type) -> Lanes:
    """The same bits as lanes of another type."""
    return np.ascontiguousarray(lanes).view(dtype)


def join(*parts: Lanes) -> Lanes:
    """2, 4 or 8 equal vectors end to end."""
    return np.concatenate(parts)


def interleave(even: Lanes, odd: Lanes) -> Lanes:
    """Lanes from the two vectors in turn."""
    return np.stack([even, odd], axis=1).ravel()


def transpose(lanes: Lanes) -> Lanes:
    """Transpose 64 lanes as an 8x8 matrix."""
    return lanes.reshape(LANES, LANES).T.ravel()


def where(condition: Lanes, yes: Lanes, no: Lanes) -> Lanes:
    """`yes` in the lanes where the condition holds, else `no`. One of them may be a scalar."""
    return np.where(condition, yes, no)


def minimum(lanes: Lanes, other: Lanes) -> Lanes:
    """The lesser in each lane; `other` where either is NaN."""
    return np.where(lanes < other, lanes, other)


def maximum(lanes: Lanes, other: Lanes) -> Lanes:
    """The greater in each lane; `other` where either is NaN."""
    return np.where(lanes > other, lanes, other)


def clamp(lanes: Lanes, low: Lanes, high: Lanes) -> Lanes:
    """Hold each lane between the bounds. NaN becomes `low`, so the result is safe as an index."""
    return minimum(maximum(lanes, low), high)


def sqrt(lanes: Lanes) -> Lanes:
    """The square root of each lane."""
    return np.sqrt(lanes)


def rint(lanes: Lanes) -> Lanes:
    """Each lane rounded to a whole number, halves to even."""
    return np.rint(lanes)


def anywhere(condition: Lanes) -> bool:
    """Whether the condition holds in any lane."""
    return bool(condition.any())
