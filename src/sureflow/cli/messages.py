"""What commands print. Results go to stdout; notes and errors go to stderr, one line each."""

import sys
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from typing import TextIO


def say(text: str) -> None:
    _print(text, sys.stdout)


def warn(text: str) -> None:
    with suppress(OSError):  # the terminal may be gone, and a note is no reason to stop
        _print(f"sureflow: {text}", sys.stderr)


def examples(commands: Iterable[str]) -> str:
    """The end of a help page."""
    return "Examples:\n\n" + "\n".join(f"sureflow {command}" for command in commands)


def announcing_compilation() -> AbstractContextManager[None]:
    """Explain the wait, if kernels are compiled within the block. This loads Numba."""
    from sureflow._runtime.jit import on_compile

    return on_compile(
        lambda: warn("compiling for this processor; each part does so once per install")
    )


def _print(text: str, stream: TextIO) -> None:
    """File names may hold line breaks, terminal codes, or letters that the stream cannot encode."""
    line = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    encoding = stream.encoding or "utf-8"
    print(line.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
