"""Run a list of kernels on several threads, with the same result on any number of them.

Every thread calls every kernel. A kernel divides its work into phases, and each phase into a fixed
number of bands that write to separate places::

    for band in bands(crew, count):
        ...

No band starts before the previous phase has ended. Each thread takes the same part of the frame in
every phase, since moving data between cores can cost more than working on it. Then it takes what
the others have left, so a thread that is late or absent holds nobody up. Threads wait, and move
from one kernel to the next, in compiled code. That costs under a microsecond, where a hand-off
through Python costs about 60.
"""

from __future__ import annotations

import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from queue import SimpleQueue
from typing import Any, Concatenate, ParamSpec, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from sureflow._runtime.jit import COMPILED, ONE, ZERO, inline, kernel
from sureflow._runtime.replay import RECORD, RECORDING, replay
from sureflow._runtime.simd.atomics import add, give_way, read, replace
from sureflow.options import whole_number

# Counters that all threads share, and one thread's own.
Crew: TypeAlias = tuple[NDArray[np.int64], NDArray[np.int64]]
# A kernel, then its arguments after the crew.
Step: TypeAlias = tuple[Any, ...]

Arguments = ParamSpec("Arguments")

# Bands are numbered on through all phases. Shared: how many are done, then each thread's next one.
_DONE, _APART = 0, 16  # counters lie far enough apart to share no cache line
_MEMBER, _PHASE_START = 0, 1  # own
_ABANDONED = 1 << 62
_SPINS = 1_000_000  # a third of a millisecond of waiting before the core is offered to others
_PIXELS_PER_THREAD = 20_000  # with less to do, a thread costs more to wake than it saves


def step(
    function: Callable[Concatenate[Crew, Arguments], None],
    *arguments: Arguments.args,
    **keywords: Arguments.kwargs,
) -> Step:
    """A call to a kernel, to be made later by each thread. Type checkers see it as that call."""
    if keywords:
        raise TypeError("a step takes its arguments by position")
    return function, *arguments


def thread_count(threads: int | None, pixels: int) -> int:
    """How many threads to use on a frame: at most `threads`, or all usable cores for None."""
    if threads is None:
        usable = getattr(os, "sched_getaffinity", None)
        threads = len(usable(0)) if usable else os.cpu_count() or 1
    return min(whole_number("threads", threads, 1), max(pixels // _PIXELS_PER_THREAD, 1))


class Script:
    """Kernels that are recorded once, for threads to replay without taking the GIL.

    `(script,)` is itself a step. With `alone`, one thread runs all of it: for work too small to
    share. Such a script has counters of its own, so only one call can use it at a time.
    """

    def __init__(self, steps: Sequence[Step], alone: bool = False) -> None:
        self.steps = tuple(steps)  # the records hold only the addresses of their arrays
        self._records = np.zeros((len(steps), RECORD), np.int64)
        self._solo = _new_crews(1)[0] if alone else None
        if COMPILED:
            for (function, *arguments), record in zip(steps, self._records, strict=True):
                function((RECORDING, record), *arguments)
                if not record[0]:
                    raise TypeError(f"{function} is not a kernel whose first argument is `crew`")

    def __call__(self, crew: Crew) -> None:
        if not COMPILED:
            _call(crew, self.steps)
        elif self._solo is None:
            _replay(crew, self._records)
        else:
            _replay_alone(crew, self._records, self._solo)


def unrolled(steps: Sequence[Step]) -> Iterator[Step]:
    """The kernels that `steps` call, with every script opened."""
    for each in steps:
        yield from unrolled(each[0].steps) if isinstance(each[0], Script) else [each]


def run(steps: Sequence[Step], threads: int) -> None:
    """Call `kernel(crew, *arguments)` for each step in turn, on `threads` threads with this one."""
    if threads == 1 or not COMPILED:
        _call(_new_crews(1)[0], steps)
        return
    script, crews = Script(steps), _new_crews(threads)
    shared = crews[0][0]
    failures: list[BaseException] = []

    def work(crew: Crew) -> None:
        try:
            script(crew)
        except BaseException as failure:
            failures.append(failure)
            shared[:] = _ABANDONED

    try:
        _pool.start([partial(work, crew) for crew in crews[1:]])
        work(crews[0])
    except BaseException:  # Ctrl-C outside `work`; the others are to stop too
        shared[:] = _ABANDONED
        raise
    if failures:
        raise failures[0]


def _call(crew: Crew, steps: Sequence[Step]) -> None:
    for function, *arguments in steps:
        function(crew, *arguments)


def _new_crews(threads: int) -> list[Crew]:
    shared = np.zeros((threads + 1) * _APART, np.int64)
    crews = [(shared, np.zeros(_APART, np.int64)) for _ in range(threads)]
    for number, (_, own) in enumerate(crews):
        own[_MEMBER] = number
    return crews


@inline
def bands(crew: Crew, count: int) -> Iterator[int]:
    """This thread's share of a phase of `count` bands. The loop over it must run to its end."""
    shared, own = crew
    start, spins, threads = own[_PHASE_START], 0, len(shared) // _APART - 1
    own[_PHASE_START] += count
    while read(shared, _DONE) < start:
        spins += 1
        if spins > _SPINS:
            give_way()
    for turn in range(threads):
        owner, done = (own[_MEMBER] + turn) % threads, 0
        first, end = start - (-count * owner) // threads, start - (-count * (owner + 1)) // threads
        while True:
            seen = read(shared, (owner + 1) * _APART)
            band = max(seen, first)
            if band >= end:
                break
            if replace(shared, (owner + 1) * _APART, seen, band + 1):
                yield band - start
                done += 1
        if done:
            add(shared, _DONE, done)


@inline
def bands_of(crew: Crew, rows: int, height: int) -> Iterator[int]:
    """As `bands`, for `rows` rows in bands of `height`."""
    return bands(crew, -(-rows // height))


@inline
def band_rows(band: int, rows: int, height: int) -> range:
    """The rows of one band."""
    return range(band * height, min((band + 1) * height, rows))


@inline
def member(crew: Crew) -> int:
    """This thread's number, from 0: the index of its scratch space."""
    return int(crew[1][_MEMBER])


@kernel
def _replay(crew: Crew, records: NDArray[np.int64]) -> None:
    for k in range(len(records)):
        replay(crew, records[k])
    for _ in bands(crew, ZERO):  # wait for the last phase to end
        pass


@kernel
def _replay_alone(crew: Crew, records: NDArray[np.int64], solo: Crew) -> None:
    for _ in bands(crew, ONE):
        solo[0][_DONE] = solo[0][_APART] = solo[1][_PHASE_START] = 0
        for k in range(len(records)):
            replay(solo, records[k])


@cache
def _libc() -> ctypes.PyDLL:
    return ctypes.PyDLL(None)


class _Pool:
    """Idle threads, started as needed. Unlike an executor, it works until the process ends."""

    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self.jobs: SimpleQueue[Callable[[], None]] = SimpleQueue()
        self.threads: list[threading.Thread] = []
        self.cores: set[int] = set()

    def start(self, jobs: Sequence[Callable[[], None]]) -> None:
        with suppress(RuntimeError):  # at the system's limit on threads, fewer do the same work
            while len(self.threads) < len(jobs):
                thread = threading.Thread(target=self.serve, name="sureflow", daemon=True)
                thread.start()
                self.threads, self.cores = [*self.threads, thread], set()
        if jobs and sys.platform == "linux":
            self.leave_callers_core()
        for job in jobs[: len(self.threads)]:
            self.jobs.put(job)

    def leave_callers_core(self) -> None:
        """Linux often wakes a thread on the waker's own core, and moves it milliseconds later."""
        allowed = os.sched_getaffinity(0)
        cores = allowed - {_libc().sched_getcpu()} or allowed
        if cores != self.cores:
            self.cores = cores
            for thread in self.threads:
                with suppress(OSError):  # a sandbox may forbid it, which costs only time
                    os.sched_setaffinity(cast(int, thread.native_id), cores)

    def serve(self) -> None:
        while True:
            self.jobs.get()()


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.forget)  # a child inherits no threads
