"""Start a Dask cluster, or join one, and run jobs on it."""

from __future__ import annotations

import logging
import signal
import threading
import time
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from queue import Empty, SimpleQueue
from typing import TypeVar

import numpy as np
from dask.system import CPU_COUNT
from distributed import Client, Future, KilledWorker, LocalCluster

from sureflow.errors import InputError
from sureflow.tracker import Tracker
from sureflow.video.batch.jobs import Job, Outcome
from sureflow.video.settings import Settings

T = TypeVar("T")

LOOPBACK = "127.0.0.1"
LOCAL_WAIT = 300.0  # s for our own workers to start again, once all have died


def outcomes(
    jobs: Sequence[Job], workers: int | None, scheduler: str | None, wait: float
) -> Generator[Outcome, None, None]:
    """Run the jobs, and give each outcome as it comes. Dask runs a lost worker's job again."""
    if scheduler:
        with _join(scheduler) as client:
            _check_installed(client, scheduler)
            warming = client.submit(warm_up, jobs[0].settings, pure=False)
            for future in _finished(client, [warming], wait):
                if error := future.exception():
                    raise InputError(f"a worker of {scheduler} cannot run sureflow: {error!r}")
            yield from _gather(client, jobs, wait)
    else:
        warm_up(jobs[0].settings)
        with local_client(min(workers or CPU_COUNT, len(jobs))) as client:
            yield from _gather(client, jobs, LOCAL_WAIT)


@contextmanager
def local_client(workers: int) -> Iterator[Client]:
    """A cluster of one-thread processes, none of which listens beyond this machine."""
    with _deaf_to_ctrl_c():
        cluster = LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host=LOOPBACK,
            dashboard_address=f"{LOOPBACK}:0",  # Dask's default is every interface
            silence_logs=logging.CRITICAL,
        )
    with cluster, Client(cluster, set_as_default=False) as client:
        yield client


def warm_up(settings: Settings) -> None:
    """Fill the kernels' cache, which workers would otherwise all compile and write at once."""
    noise = np.random.default_rng(0).integers(0, 256, (3, 64, 64))
    for dtype in (np.uint8, np.uint16):  # what videos decode to
        mask = None if settings.mask is None else noise[0] > 0
        tracker = Tracker(settings.preset, method=settings.method, mask=mask, threads=1)
        for frame in noise.astype(dtype):
            flow = tracker.update(frame)
            if flow is not None:
                _ = flow.sigma


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Workers that start here leave Ctrl-C to this process, rather than each print a traceback."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # no other may set a handler
            before = signal.signal(signal.SIGINT, signal.SIG_IGN)
            stack.callback(signal.signal, signal.SIGINT, before)
        yield


def _join(scheduler: str) -> Client:
    try:
        return Client(scheduler, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach the scheduler {scheduler}: {error}") from error


def _check_installed(client: Client, scheduler: str) -> None:
    found = {f"the scheduler {scheduler}": client.run_on_scheduler(find_spec, "sureflow")}
    found |= {f"the worker {at}": spec for at, spec in client.run(find_spec, "sureflow").items()}
    for where, spec in found.items():
        if spec is None:
            raise InputError(f"{where} lacks sureflow; install it on the scheduler and all workers")


def _finished(client: Client, futures: Collection[Future[T]], wait: float) -> Iterator[Future[T]]:
    """Each future as it ends. Dask itself would wait for a worker for ever."""
    ended: SimpleQueue[Future[T]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    left, deadline = len(futures), time.monotonic() + wait
    while left:
        try:
            yield ended.get(timeout=min(wait, 1.0))
            left -= 1
        except Empty:
            if not client.nthreads():
                if time.monotonic() < deadline:
                    continue
                raise InputError(
                    f"the scheduler has had no workers for {wait:g} s; start some, or wait longer"
                ) from None
        deadline = time.monotonic() + wait


def _gather(client: Client, jobs: Sequence[Job], wait: float) -> Iterator[Outcome]:
    futures = dict(zip(client.map(Job.run, jobs, pure=False), jobs, strict=True))
    for future in _finished(client, futures, wait):
        name = futures[future].name
        try:
            yield future.result()
        except KilledWorker:
            yield Outcome(name, "failed", "its worker died at every attempt; is memory short?")
        except Exception as error:  # one video's bug must not end the rest
            yield Outcome(name, "failed", repr(error))
