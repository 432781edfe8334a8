"""Tell whether a video is still the one that a result was made from."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any


def origin_of(video: Path) -> dict[str, Any]:
    """What a result's record keeps of its video."""
    return _stamp(video) | {"sha256": _digest(video)}


def is_unchanged(video: Path, origin: Mapping[str, Any]) -> bool:
    """The contents decide. They are read only if the file has been touched, copied or replaced."""
    stamp = _stamp(video)
    if origin.get("bytes") != stamp["bytes"]:
        return False
    untouched = all(origin[key] == stamp[key] for key in stamp.keys() & origin.keys())
    return untouched or ("sha256" in origin and origin["sha256"] == _digest(video))


def _stamp(video: Path) -> dict[str, int]:
    """A copy can keep a file's time of modification, but not the time of its last change."""
    stat = video.stat()
    changed = max(stat.st_ctime_ns, stat.st_mtime_ns)  # on Windows the first is of its creation
    return {"bytes": stat.st_size, "modified": int(stat.st_mtime), "changed": changed}


def _digest(video: Path) -> str:
    with video.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
