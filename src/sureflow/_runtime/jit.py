"""The one place that decides how kernels are compiled and cached."""

from __future__ import annotations

import hashlib
import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import config, event
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock

from sureflow._runtime.replay import RecordingCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILED = not config.DISABLE_JIT  # type: ignore[attr-defined]

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^(?:from|import) sureflow([\w.]*)", re.MULTILINE)
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},  # fused multiply-add only: NaN guards must survive
    "no_cfunc_wrapper": True,
    "_nrt": False,  # kernels allocate nothing, so they need no reference counts
}


def kernel(function: Function) -> Function:
    """Compile on first call from Python, without the GIL, and cache on disk."""
    # Numba stamps a cache entry with the kernel's own file only, but names it by `__qualname__`.
    function.__qualname__ += "_" + _digest(Path(function.__code__.co_filename))
    compiled = numba.njit(nogil=True, pipeline_class=RecordingCompiler, **_OPTIONS)(function)
    if COMPILED:
        try:
            compiled._cache = _Cache(function)  # type: ignore[no-untyped-call]
        except RuntimeError:
            _report_no_cache()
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


class _Cache(FunctionCache):
    """Numba's own cache fails the call that compiled a kernel if the disk is full."""

    def save_overload(self, sig: object, data: object) -> None:
        try:
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]
        except OSError:
            _report_no_cache()


class _FirstCompile(event.Listener):
    def __init__(self, callback: Callable[[], object]) -> None:
        self.pending = [callback]

    def on_start(self, event: object) -> None:
        if self.pending:
            self.pending.pop()()

    def on_end(self, event: object) -> None:
        pass


@cache
def _digest(source: Path) -> str:
    """A fingerprint of a file and of all that it imports from sureflow, however indirectly."""
    reached, pending = {source}, [source]
    while pending:
        new = _imported(pending.pop()) - reached
        reached |= new
        pending += new
    digest = hashlib.sha256(repr(config.BOUNDSCHECK).encode())  # type: ignore[attr-defined]
    for path in sorted(reached):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:12]


@cache
def _imported(source: Path) -> frozenset[Path]:
    """The files that `source` imports from sureflow; a package counts with all of its files."""
    files: set[Path] = set()
    for name in _IMPORT.findall(source.read_bytes()):
        path = _PACKAGE.joinpath(*name.decode().split("."))
        files.update(path.rglob("*.py") if path.is_dir() else [path.with_suffix(".py")])
    return frozenset(files)


@cache
def _report_no_cache() -> None:
    logging.getLogger("sureflow").warning(
        "no writable cache folder, so kernels compile on every run; set NUMBA_CACHE_DIR to one"
    )


if hasattr(os, "register_at_fork"):
    # A child must not inherit this lock from a thread that it does not have.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )
