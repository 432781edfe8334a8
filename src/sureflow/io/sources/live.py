"""Keep up with a source that does not wait."""

import threading
from collections.abc import Generator
from contextlib import closing, suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

T = TypeVar("T")

PATIENCE = 2.0  # s to wait for a stalled source to close


def newest(items: Generator[T, None, None]) -> Generator[T, None, None]:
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
        while not isinstance(item := mailbox.get(), Exception):
            yield item
        if not isinstance(item, StopIteration):
            raise item
    finally:
        stopped.set()
        thread.join(PATIENCE)
