"""`sureflow flow`: two images or a run of frames in, flow out."""

from dataclasses import asdict
from itertools import compress
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

import sureflow as sf
from sureflow.cli import outputs, run_options
from sureflow.cli.messages import announcing_compilation
from sureflow.cli.options import FLOW_FORMATS, Mask, PresetOrDefault, Scale, Threads, View
from sureflow.options import MethodName, TrackerMethodName

PAIR_METHODS, RUN_METHODS = get_args(MethodName), get_args(TrackerMethodName)

EXAMPLES = [
    "flow a.png b.png -o out.flo --picture out.png",
    "flow a.tif b.tif -o out.npz --picture out.png --view sheet",
    "flow a.png b.png -o out.flo --method constraint-lines",
    "flow clip.mp4 -o out.zarr --picture out.mp4",
    "flow 'shots/*.png' -o flows/ --format kitti --resize 0.5",
]


def command(
    source: Annotated[Path, typer.Argument(help=f"The first frame, or {run_options.SOURCES}.")],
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
    preset: PresetOrDefault = None,
    method: Annotated[
        Any,
        typer.Option(
            parser=str,
            metavar="NAME",
            help=f"A paper's algorithm, in place of a preset. For two images: "
            f"{', '.join(PAIR_METHODS)}. For a run: {', '.join(RUN_METHODS)}.",
        ),
    ] = None,
    mask: Mask = None,
    threads: Threads = None,
    start: run_options.Start = 0,
    end: run_options.End = None,
    step: run_options.Step = 1,
    resize: run_options.Resize = None,
    channel: run_options.Channel = None,
    axes: run_options.Axes = None,
    format: run_options.Format = None,
    sigma: run_options.Sigma = False,
    exact: run_options.Exact = False,
    overwrite: run_options.Overwrite = False,
) -> None:
    """Estimate the flow from one image to another, or through a run of frames."""
    if not (output or picture):
        raise typer.BadParameter(
            "nothing to write; give either or both", param_hint="-o, --picture"
        )
    selection = sf.io.Selection(start, end, step, resize, channel, axes)
    methods, given = (PAIR_METHODS, "two images") if second else (RUN_METHODS, "a run of frames")
    if method and method not in methods:
        raise typer.BadParameter(f"{given} can take {', '.join(methods)}", param_hint="--method")
    if second:
        whole = asdict(sf.io.Selection())
        for_runs = [name for name, value in asdict(selection).items() if value != whole[name]]
        for_runs += compress(("format", "sigma", "exact"), (format, sigma, exact))
        if for_runs:
            raise typer.BadParameter(f"--{for_runs[0]} is for a run of frames, not for two images")
        outputs.check(source, second, mask, flow=output, picture=picture)
    used = sf.io.read_mask(mask) if mask else None
    if not second:
        from sureflow.cli import clip
        from sureflow.video.clip import Settings

        format = format or (sf.io.store_format(output) if output else "zarr")
        settings = Settings(preset, method, used, selection, sf.io.Storage(format, sigma, exact))
        clip.run(source, settings, clip.Targets(output, picture, view, scale, overwrite), threads)
        return
    frames = sf.io.read_image_pair(source, second)
    with announcing_compilation():  # fields beside the vectors are computed on first use
        flow = sf.estimate(*frames, preset=preset, mask=used, threads=threads, method=method)
        if output:
            outputs.save_flow(output, flow)
        if picture:
            outputs.save_picture(picture, outputs.draw(flow, frames[0], view, scale))
