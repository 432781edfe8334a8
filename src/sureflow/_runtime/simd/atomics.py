"""Atomic operations on the elements of an int64 array, for threads that share work in a kernel."""

from __future__ import annotations

import os
import threading
import time
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numpy.typing import NDArray

from sureflow._runtime.simd.registry import Emitter, Typed, lowers

_lock = threading.Lock()


def read(counters: NDArray[np.int64], index: int) -> int:
    """Read a counter, and see all that was written before it took this value."""
    return int(counters[index])


def add(counters: NDArray[np.int64], index: int, amount: int) -> None:
    """Add to a counter, and publish all that this thread has written."""
    with _lock:
        counters[index] += amount


def replace(counters: NDArray[np.int64], index: int, expected: int, value: int) -> bool:
    """Set a counter only if it still holds `expected`; say whether it did."""
    with _lock:
        unchanged = bool(counters[index] == expected)
        if unchanged:
            counters[index] = value
    return unchanged


def give_way() -> None:
    """Let another thread have this core, if one is waiting for it."""
    time.sleep(0)


def _address(emit: Emitter, counters: Typed, index: Typed) -> Any:
    array = emit.context.make_array(counters.type)(emit.context, emit.builder, counters.value)
    return emit.builder.gep(array.data, [index.value])


@lowers(read, lambda *_: types.int64)
def _read(emit: Emitter, counters: Typed, index: Typed) -> Any:
    return emit.builder.load_atomic(_address(emit, counters, index), "acquire", 8)


@lowers(add, lambda *_: types.none)
def _add(emit: Emitter, counters: Typed, index: Typed, amount: Typed) -> Any:
    emit.builder.atomic_rmw("add", _address(emit, counters, index), amount.value, "acq_rel")
    return emit.context.get_dummy_value()


@lowers(replace, lambda *_: types.boolean)
def _replace(emit: Emitter, counters: Typed, index: Typed, expected: Typed, value: Typed) -> Any:
    address = _address(emit, counters, index)
    outcome = emit.builder.cmpxchg(address, expected.value, value.value, "acq_rel", "acquire")
    return emit.builder.extract_value(outcome, 1)


@lowers(give_way, lambda: types.none)
def _give_way(emit: Emitter) -> Any:
    name = "SwitchToThread" if os.name == "nt" else "sched_yield"
    signature = ir.FunctionType(cgutils.int32_t, [])
    emit.builder.call(emit.declare(name, signature), [])
    return emit.context.get_dummy_value()
