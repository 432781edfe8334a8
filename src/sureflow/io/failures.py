"""Turn any failure into one line that names the file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from sureflow.errors import FileError, SureflowError
from sureflow.io.paths import PathLike


@contextmanager
def naming(path: PathLike, action: str) -> Iterator[None]:
    """Raise any failure in the block as a `FileError` that names the path and the action."""
    try:
        yield
    except Exception as error:  # decoders raise almost any type on a damaged file
        if isinstance(error, OSError) and error.strerror:
            cause = error.strerror
        elif isinstance(error, SureflowError) or action == "write":
            cause = str(error)
        else:
            cause = f"it is damaged or unsupported ({str(error) or type(error).__name__})"
        raise FileError(f"cannot {action} {path}: {' '.join(cause.splitlines())}") from error


@contextmanager
def reading(path: PathLike) -> Iterator[BinaryIO]:
    """Open a file, and raise any failure in the block as a `FileError` that names it."""
    with naming(path, "read"), Path(path).open("rb") as file:
        if not file.peek(1):
            raise FileError("the file is empty")
        yield file
