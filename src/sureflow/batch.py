"""The flow of many videos, on Dask. Running a batch needs the `cluster` extra."""

from sureflow.video.batch.jobs import Job, Outcome, find_jobs
from sureflow.video.batch.runner import REPORT, run_batch
from sureflow.video.settings import Settings

__all__ = ["REPORT", "Job", "Outcome", "Settings", "find_jobs", "run_batch"]
