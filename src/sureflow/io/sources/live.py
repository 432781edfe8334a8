"""Keep up with a source that does not wait."""

import threading
from collections.abc import Generator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

from sureflow.errors import FileError

T = TypeVar("T")

PATIENCE = 2.0  # s to wait for a stalled source to close
TIME_OUT = 15.0  # s to wait for a frame; a camera may take several to wake


def newest(items: Generator[T, None, None], name: str = "it") -> Generator[T, None, None]:
    """Read items on a thread as they come, and give the latest that has not been given yet."""
    mailbox: SimpleQueue[T | Exception] = SimpleQueue()  # at most one item, then the ending
    stopped = threading.Event()

    def follow() -> None:
        try:
            with closing(items):
                while not stopped.is_set():
                    item = next(items)
                    with suppress(Empty):
                        mailbox.get_nowait()
                    mailbox.put(item)
        except Exception as ending:
            mailbox.put(ending)

    thread = threading.Thread(target=follow, name="sureflow-live", daemon=True)
    thread.start()
    try:
        while not isinstance(item := mailbox.get(timeout=TIME_OUT), Exception):
            yield item
        if not isinstance(item, StopIteration):
            raise item
    except Empty:  # FFmpeg's own time-out does not reach a driver that blocks
        raise FileError(f"{name} gave no frame for {TIME_OUT:g} s") from None
    finally:
        stopped.set()
        thread.join(PATIENCE)
