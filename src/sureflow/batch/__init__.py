"""The flow of many videos, on Dask. Running a batch needs the `cluster` extra."""

from sureflow.batch.jobs import Job, Outcome, find_jobs
from sureflow.batch.runner import REPORT, run_batch

__all__ = ["REPORT", "Job", "Outcome", "find_jobs", "run_batch"]
