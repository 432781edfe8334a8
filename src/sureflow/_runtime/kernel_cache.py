"""Compiled kernels on disk, in a cache that heals itself.

Numba's own cache has an index that two processes can leave pointing at each other's code, trusts
what it reads, and ignores a folder that it cannot write to. Here an entry is one file, which is
named by its key and starts with a digest of the key and the contents. A torn, empty or swapped
file is then just a miss, and is written again.
"""

from __future__ import annotations

import hashlib
import logging
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
from numba.core import caching, config
from numba.core.compiler import CompileResult
from numba.core.serialize import dumps

_PACKAGE = Path(__file__).parents[1]
_IMPORT = re.compile(rb"^(?:from|import) sureflow([\w.]*)", re.MULTILINE)
_SEAL = hashlib.sha256().digest_size


class KernelCache(caching.NullCache):
    """One kernel's entries: beside its source or in NUMBA_CACHE_DIR, or else in the user's cache.

    They are pickles, so they never go to a folder that others can write to, such as /tmp.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function, self._source = function, Path(function.__code__.co_filename)
        name = re.sub(r"[<>]", "", function.__qualname__)
        self._prefix = f"{self._source.stem}.{name}-"
        self._current = f"{self._prefix}{_digest(self._source)}-"

    def load_overload(self, sig: object, target_context: Any) -> CompileResult | None:
        target_context.refresh()
        name = self._name(sig, target_context.codegen())
        for folder in self._folders():
            with suppress(OSError):
                entry = (folder / name).read_bytes()
                if entry[:_SEAL] == _seal(name, entry[_SEAL:]):
                    found: CompileResult
                    found = CompileResult._rebuild(target_context, *pickle.loads(entry[_SEAL:]))
                    return found
        return None

    def save_overload(self, sig: object, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # addresses that hold in this process alone
            return
        name, contents = self._name(sig, cres.codegen), dumps(cres._reduce())
        for folder in self._folders():
            with suppress(OSError):
                folder.mkdir(parents=True, exist_ok=True)
                (folder / name).write_bytes(_seal(name, contents) + contents)
                self._remove_outdated(folder)
                return
        _report_no_cache()

    def _name(self, sig: object, codegen: Any) -> str:
        closure = [cell.cell_contents for cell in self._function.__closure__ or ()]
        kernel = self._function.__code__.co_firstlineno, dumps(closure), sig
        compiler = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__
        target = codegen.magic_tuple(), bool(config.BOUNDSCHECK)  # type: ignore[attr-defined]
        key = hashlib.sha256(repr((kernel, compiler, target)).encode())
        return f"{self._current}{key.hexdigest()[:16]}.kernel"

    def _folders(self) -> list[Path]:
        chosen = config.CACHE_DIR  # type: ignore[attr-defined]
        first = caching.UserProvidedCacheLocator if chosen else caching.InTreeCacheLocator
        locators = first, caching.UserWideCacheLocator
        return [Path(each(self._function, str(self._source)).get_cache_path()) for each in locators]

    def _remove_outdated(self, folder: Path) -> None:
        for entry in folder.glob(f"{self._prefix}*.kernel"):
            if not entry.name.startswith(self._current):
                entry.unlink(missing_ok=True)


def _seal(name: str, contents: bytes) -> bytes:
    return hashlib.sha256(name.encode() + contents).digest()


@cache
def _digest(source: Path) -> str:
    """A fingerprint of a file and of all that it imports from sureflow, however indirectly."""
    reached, pending = {source}, [source]
    while pending:
        new = _imported(pending.pop()) - reached
        reached |= new
        pending += new
    digest = hashlib.sha256()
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
