"""Large arrays whose memory is used again once nothing refers to it.

The system's allocator gives such blocks back at once, and faulting in fresh pages for each frame
can take longer than its flow.
"""

from __future__ import annotations

import math
import sys
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

# In bytes. The allocator keeps smaller blocks itself, and the largest is a 4K frame's covariance.
_LEAST, _MOST = 2**17, 2**27
_MOST_KEPT = 3 * _MOST
_blocks: deque[NDArray[np.uint8]] = deque(maxlen=32)  # in use or not; the newest last


def recycled(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> NDArray[Any]:
    """As `np.empty`."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if not _LEAST <= size <= _MOST:
        return np.empty(shape, dtype)
    block = _take(size)
    array = block.view(dtype).reshape(shape)
    _keep(block)
    return array


def aligned(
    shape: tuple[int, ...], dtype: DTypeLike = np.float32, brief: bool = False
) -> NDArray[Any]:
    """As `np.empty`, starting on a cache line, so that whole vectors never straddle two.

    A `brief` array is one that is made anew for each frame.
    """
    allocate = recycled if brief else np.empty
    memory = allocate((math.prod(shape) * np.dtype(dtype).itemsize + 64,), np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.__array_interface__["data"][0] % 64)


def release() -> None:
    """Give back the memory that is waiting to be used again."""
    _blocks.clear()


def _keep(block: NDArray[np.uint8]) -> None:
    _blocks.append(block)
    with suppress(IndexError):
        while sum(map(len, _blocks.copy())) > _MOST_KEPT:
            _blocks.popleft()


def _take(size: int) -> NDArray[np.uint8]:
    """A block that no array refers to, as every view refers to the block that owns its memory.

    Counting references needs no finaliser, which could swallow Ctrl-C or run during exit.
    """
    unused = object()
    with suppress(IndexError):  # another thread may take the last one
        for _ in range(len(_blocks)):
            block = _blocks.pop()
            if len(block) == size and sys.getrefcount(block) == sys.getrefcount(unused):
                return block
            _blocks.appendleft(block)
    return np.empty(size, np.uint8)
