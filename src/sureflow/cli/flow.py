"""`sureflow flow`: two images or a run of frames in, flow out."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

import sureflow as sf
from sureflow.cli import outputs
from sureflow.cli.messages import announcing_compilation, warn
from sureflow.cli.options import FLOW_FORMATS, Scale, View, ViewName
from sureflow.cli.run_options import SOURCES, Overwrite, RunOptions, StoreOptions
from sureflow.cli.runs import running
from sureflow.options import MethodName, TrackerMethodName

if TYPE_CHECKING:
    from sureflow.video.clip import ClipFlow, Sink

PAIR_METHODS, RUN_METHODS = get_args(MethodName), get_args(TrackerMethodName)

EXAMPLES = [
    "flow a.png b.png -o out.flo --picture out.png",
    "flow a.tif b.tif -o out.npz --picture out.png --view sheet",
    "flow a.png b.png -o out.flo --method constraint-lines",
    "flow clip.mp4 -o out.zarr --picture out.mp4",
    "flow 'shots/*.png' -o flows/ --format kitti --resize 0.5",
]


def command(
    source: Annotated[Path, typer.Argument(help=f"The first frame, or {SOURCES}.")],
    second: Annotated[Path | None, typer.Argument(help="The second frame.")] = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output",
            "-o",
            help=f"Write the flow: {FLOW_FORMATS} (every field). For a run, .zarr or a folder.",
        ),
    ] = None,
    picture: Annotated[
        Path | None, typer.Option(help="Write a picture of the flow. For a run, .mp4.")
    ] = None,
    view: View = "colour",
    scale: Scale = None,
    method: Annotated[
        Any,
        typer.Option(
            parser=str,
            metavar="NAME",
            help=f"A paper's algorithm, in place of a preset. For two images: "
            f"{', '.join(PAIR_METHODS)}. For a run: {', '.join(RUN_METHODS)}.",
        ),
    ] = None,
    overwrite: Overwrite = False,
    *,
    options: RunOptions,
    store: StoreOptions,
) -> None:
    """Estimate the flow from one image to another, or through a run of frames."""
    if not (output or picture):
        raise typer.BadParameter(
            "nothing to write; give either or both", param_hint="-o, --picture"
        )
    methods, given = (PAIR_METHODS, "two images") if second else (RUN_METHODS, "a run of frames")
    if method and method not in methods:
        raise typer.BadParameter(f"{given} can take {', '.join(methods)}", param_hint="--method")
    if second:
        _refuse_run_options(options, store)
        _two_images(source, second, options, method, output, picture, view, scale)
        return

    storage = store.storage(output)
    with running(source, options, outputs=[picture], method=method, storage=storage) as run:
        show = run.video(picture, overwrite) if picture else None
        sinks: list[Sink[ClipFlow]] = [run.store(output, overwrite)] if output else []
        if show:
            scale = scale or run.clip.colour_scale()
            sinks.append(
                lambda motion: show(
                    outputs.draw(motion.flow, motion.first.pixels, view, scale), motion.interval
                )
            )
        run.track(*sinks)


def _refuse_run_options(options: RunOptions, store: StoreOptions) -> None:
    defaults = RunOptions().of_frames() | vars(StoreOptions())
    for name, value in (options.of_frames() | vars(store)).items():
        if value != defaults[name]:
            raise typer.BadParameter(f"--{name} is for a run of frames, not for two images")


def _two_images(
    first: Path,
    second: Path,
    options: RunOptions,
    method: MethodName | None,
    output: Path | None,
    picture: Path | None,
    view: ViewName,
    scale: float | None,
) -> None:
    from sureflow.video.tally import Tally

    outputs.check(first, second, options.mask, flow=output, picture=picture)
    mask = sf.io.read_mask(options.mask) if options.mask else None
    frames, tally = sf.io.read_image_pair(first, second), Tally()
    with announcing_compilation():  # fields beside the vectors are computed on first use
        flow = sf.estimate(
            *frames, preset=options.preset, mask=mask, threads=options.threads, method=method
        )
        if output:
            outputs.save_flow(output, flow)
        if picture:
            outputs.save_picture(picture, outputs.draw(flow, frames[0], view, scale))
        tally.count(flow, mask)
    warn(str(tally))
