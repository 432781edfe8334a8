"""`sureflow batch`: the flow of every video in a folder."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from sureflow.cli.groups import Without
from sureflow.cli.messages import announcing_compilation, say, warn
from sureflow.cli.options import positive
from sureflow.cli.run_options import RunOptions, StoreOptions
from sureflow.options import TrackerMethodName

EXAMPLES = [
    "batch videos/ flows/ --preset fast",
    "batch stacks/ flows/ --match '*.tif' --channel 0 --scheduler tcp://127.0.0.1:8786",
]


def command(
    videos: Annotated[Path, typer.Argument(metavar="IN", help="A folder, with those below it.")],
    results: Annotated[Path, typer.Argument(metavar="OUT", help="The folder for the results.")],
    match: Annotated[
        str | None,
        typer.Option(metavar="GLOB", help="Which file names to take.", show_default="videos"),
    ] = None,
    workers: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Local processes.", show_default="one a core"),
    ] = None,
    scheduler: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Use this Dask cluster, which sees the same files."),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(metavar="SECONDS", callback=positive, help="For that cluster to get workers."),
    ] = 20,
    method: Annotated[
        TrackerMethodName | None, typer.Option(help="A paper's tracker, in place of a preset.")
    ] = None,
    *,
    options: Annotated[
        RunOptions, Without("threads"), Without("camera_size"), Without("camera_rate")
    ],
    store: StoreOptions,
) -> None:
    """Estimate the flow of every video in a folder. Run it again to resume."""
    if workers and scheduler:
        raise typer.BadParameter("give one or the other", param_hint="--workers, --scheduler")
    from sureflow import batch
    from sureflow.cli.progress import progress
    from sureflow.video.tally import Tally

    jobs = batch.find_jobs(videos, results, options.settings(method, store.storage()), match)
    with announcing_compilation(), progress(len(jobs), "videos") as count:

        def report(outcome: batch.Outcome) -> None:
            count(outcome)
            if outcome.error:
                warn(f"{outcome.status}: {outcome.video}: {outcome.error}")

        outcomes = batch.run_batch(
            jobs, results, workers=workers, scheduler=scheduler, wait=wait, on_outcome=report
        )
    ends = Counter(outcome.status for outcome in outcomes)
    summary = f"{ends['ok']} ok, {ends['partial']} partial, {ends['failed']} failed"
    say(f"{summary}; see {results / batch.REPORT}")
    done = (job for job, outcome in zip(jobs, outcomes, strict=True) if outcome.status == "ok")
    if (tally := sum(filter(None, (job.tally() for job in done)), Tally())).flows:
        warn(str(tally))
    if ends["ok"] < len(outcomes):
        raise typer.Exit(1)
