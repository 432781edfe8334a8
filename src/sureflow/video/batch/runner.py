"""Run what is left of a batch, and keep its report."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from pathlib import Path

from sureflow._runtime.extras import require
from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.headers import VERSION_KEY, check_version
from sureflow.io.outputs import write_json
from sureflow.io.paths import PathLike
from sureflow.options import positive, whole_number
from sureflow.video.batch.jobs import Job, Outcome, check_settings

REPORT = "sureflow-batch.json"
VERSION = 1


def run_batch(
    jobs: Sequence[Job],
    results: PathLike,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    wait: float = 20,
    on_outcome: Callable[[Outcome], object] = lambda outcome: None,
) -> list[Outcome]:
    """Run the jobs of `find_jobs` that are not done yet, and write a report in `results`.

    Parameters
    ----------
    workers : int, optional
        The size of the local cluster; one worker a core by default.
    scheduler : str, optional
        The address of a Dask cluster to use instead, whose workers see the same files.
    wait : float
        How many seconds that cluster may be without workers.
    on_outcome : callable, optional
        Called as each video ends, and at the start for those that are done.

    Raises
    ------
    FileError
        Before any work, if the folder holds results that were made with other settings.
    InputError
        If the cluster cannot be reached, has no workers, or lacks sureflow.
    """
    require("cluster")
    from sureflow.video.batch.cluster import outcomes

    if workers is not None:
        whole_number("workers", workers, 1)
    positive("wait", wait)
    if not jobs:
        return []
    report = Path(results) / REPORT
    _check_report(report, jobs[0])
    states = {job: job.state() for job in jobs}
    ended = {job.name: Outcome(job.name, "ok") for job in jobs if states[job] == "done"}
    for job in jobs:
        if states[job] == "outdated":
            job.set_aside()
    with naming(results, "write"):
        report.parent.mkdir(parents=True, exist_ok=True)
    _write_report(report, jobs, ended)
    for outcome in ended.values():
        on_outcome(outcome)
    if left := [job for job in jobs if job.name not in ended]:
        try:
            with closing(outcomes(left, workers, scheduler, wait)) as arriving:
                for outcome in arriving:
                    ended[outcome.video] = outcome
                    on_outcome(outcome)
        finally:
            _write_report(report, jobs, ended)
    return [ended[job.name] for job in jobs]


def _check_report(report: Path, job: Job) -> None:
    if not report.exists():
        return
    with naming(report, "read"):
        record = json.loads(report.read_bytes())
        if VERSION_KEY not in record:
            raise FileError("sureflow did not write it")
        check_version(record[VERSION_KEY], VERSION)
    if any(video["status"] != "failed" for video in record["videos"].values()):
        check_settings(report.parent, record, job.settings)


def _write_report(report: Path, jobs: Sequence[Job], ended: Mapping[str, Outcome]) -> None:
    videos: dict[str, object] = {job.name: {"status": "pending", "error": None} for job in jobs}
    for name, status, error in ended.values():
        videos[name] = {"status": status, "error": error}
    settings = jobs[0].settings.as_json()
    write_json(report, {VERSION_KEY: VERSION, "settings": settings, "videos": videos})
