"""`sureflow flow`: two images or a run of frames in, flow out."""

from pathlib import Path
from typing import Annotated

import typer

import sureflow as sf
from sureflow.cli import outputs, run_options
from sureflow.cli.messages import announcing_compilation
from sureflow.cli.options import FLOW_FORMATS, Mask, Method, PresetOrDefault, Scale, Threads, View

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
    method: Method = None,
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
    if second is None:
        if method:
            raise typer.BadParameter("it is for two images", param_hint="--method")
        from sureflow.cli import clip
        from sureflow.clips import Settings

        format = format or (sf.io.store_format(output) if output else "zarr")
        used = sf.io.read_mask(mask) if mask else None
        settings = Settings(
            preset or "balanced", used, selection, sf.io.Storage(format, sigma, exact)
        )
        clip.run(source, settings, clip.Targets(output, picture, view, scale, overwrite), threads)
        return
    if selection != sf.io.Selection() or format or sigma or exact:
        raise typer.BadParameter("options for a run of frames do not apply to two images")
    outputs.check(source, second, mask, flow=output, picture=picture)
    frames = sf.io.read_image_pair(source, second)
    used = sf.io.read_mask(mask) if mask else None
    with announcing_compilation():  # fields beside the vectors are computed on first use
        flow = sf.estimate(*frames, preset=preset, mask=used, threads=threads, method=method)
        if output:
            outputs.save_flow(output, flow)
        if picture:
            outputs.save_picture(picture, outputs.draw(flow, frames[0], view, scale))
