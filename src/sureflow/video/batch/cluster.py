"""Start a Dask cluster, or join one, and run jobs on it."""

from __future__ import annotations

import logging
import signal
import threading
from collections.abc import Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
from dask.system import CPU_COUNT
from distributed import Client, KilledWorker, LocalCluster, as_completed

from sureflow.errors import InputError
from sureflow.tracker import Tracker
from sureflow.video.batch.jobs import Job, Outcome
from sureflow.video.settings import Settings

LOOPBACK = "127.0.0.1"


def outcomes(
    jobs: Sequence[Job], workers: int | None, scheduler: str | None
) -> Generator[Outcome, None, None]:
    """Run the jobs, and give each outcome as it comes. Dask runs a lost worker's job again."""
    if scheduler:
        with _join(scheduler) as client:
            client.submit(warm_up, jobs[0].settings, pure=False).result()
            yield from _gather(client, jobs)
    else:
        warm_up(jobs[0].settings)
        with local_client(min(workers or CPU_COUNT, len(jobs))) as client:
            yield from _gather(client, jobs)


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


def _gather(client: Client, jobs: Sequence[Job]) -> Iterator[Outcome]:
    futures = dict(zip(client.map(Job.run, jobs, pure=False), jobs, strict=True))
    for future in as_completed(futures, loop=client.loop):
        name = futures[future].name
        try:
            yield future.result()
        except KilledWorker:
            yield Outcome(name, "failed", "its worker died at every attempt; is memory short?")
        except Exception as error:  # one video's bug must not end the rest
            yield Outcome(name, "failed", repr(error))
