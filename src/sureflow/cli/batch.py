"""`sureflow batch`: the flow of every video in a folder."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

import sureflow as sf
from sureflow.cli.messages import announcing_compilation, say, warn
from sureflow.cli.options import Mask, PresetOrDefault
from sureflow.cli.run_options import Axes, Channel, End, Exact, Format, Resize, Sigma, Start, Step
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
    preset: PresetOrDefault = None,
    method: Annotated[
        TrackerMethodName | None, typer.Option(help="A paper's tracker, in place of a preset.")
    ] = None,
    mask: Mask = None,
    start: Start = 0,
    end: End = None,
    step: Step = 1,
    resize: Resize = None,
    channel: Channel = None,
    axes: Axes = None,
    format: Format = None,
    sigma: Sigma = False,
    exact: Exact = False,
) -> None:
    """Estimate the flow of every video in a folder. Run it again to resume."""
    if workers and scheduler:
        raise typer.BadParameter("give one or the other", param_hint="--workers, --scheduler")
    from sureflow import batch
    from sureflow.cli.progress import progress

    settings = batch.Settings(
        preset,
        method,
        sf.io.read_mask(mask) if mask else None,
        sf.io.Selection(start, end, step, resize, channel, axes),
        sf.io.Storage(format or "zarr", sigma, exact),
    )
    jobs = batch.find_jobs(videos, results, settings, match)
    with announcing_compilation(), progress(len(jobs), "videos") as count:

        def report(outcome: batch.Outcome) -> None:
            count(outcome)
            if outcome.error:
                warn(f"{outcome.status}: {outcome.video}: {outcome.error}")

        outcomes = batch.run_batch(
            jobs, results, workers=workers, scheduler=scheduler, on_outcome=report
        )
    tally = Counter(outcome.status for outcome in outcomes)
    summary = f"{tally['ok']} ok, {tally['partial']} partial, {tally['failed']} failed"
    say(f"{summary}; see {results / batch.REPORT}")
    if tally["ok"] < len(outcomes):
        raise typer.Exit(1)
