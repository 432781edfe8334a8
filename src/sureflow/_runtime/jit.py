"""The one place that decides how kernels are compiled and cached."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config, event
from numba.core.compiler_lock import global_compiler_lock

from sureflow._runtime.kernel_cache import KernelCache
from sureflow._runtime.replay import RecordingCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILED = not config.DISABLE_JIT  # type: ignore[attr-defined]

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},  # fused multiply-add only: NaN guards must survive
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels allocate nothing, so they need no reference counts
}


def kernel(function: Function) -> Function:
    """Compile on first call from Python, without the GIL, and cache on disk."""
    compiled = numba.njit(nogil=True, pipeline_class=RecordingCompiler, **_OPTIONS)(function)
    if COMPILED:
        compiled._cache = KernelCache(function)
    return cast(Function, compiled)


def inline(function: Function) -> Function:
    """Compile a helper into each kernel that calls it. Python cannot call it."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


def variable(value: int) -> int:
    """An integer constant that kernels treat as any other integer.

    Numba compiles a helper once more for each plain constant that is passed to it.
    """
    return cast(int, np.int64(value))


ZERO, ONE = variable(0), variable(1)


@contextmanager
def on_compile(callback: Callable[[], object]) -> Iterator[None]:
    """Call `callback` once if any kernel has to be compiled inside the block."""
    with event.install_listener("numba:compile", _FirstCompile(callback)):
        yield


class _FirstCompile(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self.pending = [callback]

    def on_start(self, event: object) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, event: object) -> None:
        pass


if hasattr(os, "register_at_fork"):
    # A child must not inherit this lock from a thread that it does not have.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
