"""One video of a batch: where its result goes, whether that is there, and how it is made."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from sureflow.errors import FileError, SureflowError
from sureflow.io.failures import naming
from sureflow.io.outputs import patiently
from sureflow.io.paths import PathLike, natural_key
from sureflow.io.stores.record import read_record, remove_result
from sureflow.video.batch.origin import is_unchanged, origin_of
from sureflow.video.clip import Clip, ClipFlow
from sureflow.video.settings import Settings
from sureflow.video.tally import Tally

VIDEO_SUFFIXES = (
    *(".3gp", ".avi", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg"),
    *(".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv"),
)


class Outcome(NamedTuple):
    """How a video ended. A partial result holds the flows up to the error."""

    video: str
    status: Literal["ok", "partial", "failed"]
    error: str | None = None


@dataclass(frozen=True)
class Job:
    """The paths are absolute, since workers have working folders of their own."""

    name: str
    """The video's path within the folder of videos."""
    source: Path
    result: Path
    settings: Settings

    def is_done(self) -> bool:
        """Whether the result is whole, and was made from the video as it is now."""
        return self.state() == "done"

    def state(self) -> Literal["done", "outdated", "due"]:
        """A whole result is outdated if its video has since been replaced."""
        record = self._record()
        if record is None:
            return "due"
        check_settings(self.result, record, self.settings)
        if not record["complete"]:
            return "due"
        try:
            unchanged = is_unchanged(self.source, record.get("source", {}))
        except OSError:  # which `run` reports, leaving the result alone
            return "due"
        return "done" if unchanged else "outdated"

    def set_aside(self) -> None:
        """Keep an outdated result until the new one is whole, where it cannot pass for that."""
        with naming(self.result, "move"):
            remove_result(self._aside)
            patiently(lambda: self.result.rename(self._aside))

    def tally(self) -> Tally | None:
        """The counts of cuts, repeats and unsure vectors, if the result is whole and has them."""
        counts = (self._record() or {}).get("counts")
        return counts and Tally(**counts)

    def run(self) -> Outcome:
        """Make the result from the first frame on, so that an earlier attempt leaves no trace."""
        writer = None
        try:
            if not self.is_done():  # as it is if a worker died just after its last flow
                with naming(self.source, "read"):
                    origin = {"name": self.name, **origin_of(self.source)}
                clip = Clip(self.source, self.settings, threads=1)
                self.result.parent.mkdir(parents=True, exist_ok=True)
                with clip.create_store(self.result, overwrite=True, origin=origin) as writer:
                    clip.track(partial(ClipFlow.store, writer=writer))
                    writer.about["counts"] = asdict(clip.tally)
            remove_result(self._aside)
        except (SureflowError, OSError) as error:
            return Outcome(
                self.name, "partial" if writer and writer.count else "failed", str(error)
            )
        return Outcome(self.name, "ok")

    @property
    def _aside(self) -> Path:
        return self.result.with_stem(f"{self.result.stem}.outdated")

    def _record(self) -> dict[str, Any] | None:
        with naming(self.result, "read"):
            return read_record(self.result)


def find_jobs(
    videos: PathLike, results: PathLike, settings: Settings, match: str | None = None
) -> list[Job]:
    """A job for each video in a folder and those below it, or each file whose name fits `match`.

    The result of ``a/clip.mp4`` is ``a/clip.mp4.zarr``, or the folder ``a/clip.mp4.flows``.
    """
    root, results = Path(videos).absolute(), Path(results).absolute()
    ending = ".zarr" if settings.storage.format == "zarr" else ".flows"
    patterns = [match.lower()] if match else [f"*{suffix}" for suffix in VIDEO_SUFFIXES]
    with naming(videos, "read"):
        names = [
            path.relative_to(root).as_posix()
            for path in sorted(_files(root), key=natural_key)
            if any(fnmatchcase(path.name.lower(), pattern) for pattern in patterns)
        ]
        if not names:
            raise FileError(f"it holds no {match or 'videos'}")
    return [Job(name, root / name, results / (name + ending), settings) for name in names]


def check_settings(path: Path, record: Mapping[str, Any], settings: Settings) -> None:
    """Refuse to add to work that was done with other settings."""
    before = Settings().as_json() | record.get("settings", {})  # an older result lacks new options
    for name, value in settings.as_json().items():
        if before.get(name) != value:
            raise FileError(
                f"{path} was made with {name} {before.get(name)}, not {value}; "
                "use the same settings, or another folder"
            )


def _files(root: Path) -> Iterator[Path]:
    """All files but hidden ones and results. A folder that cannot be listed is an error."""
    with os.scandir(root) as entries:
        for entry in [entry for entry in entries if not entry.name.startswith(".")]:
            if not entry.is_dir():
                yield Path(entry)
            elif not entry.name.endswith((".zarr", ".flows")):
                yield from _files(Path(entry))
