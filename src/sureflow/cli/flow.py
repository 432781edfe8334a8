"""`sureflow flow`: two images in, flow out."""

from pathlib import Path
from typing import Annotated

import typer

import sureflow as sf
from sureflow.cli import outputs
from sureflow.cli.messages import announcing_compilation
from sureflow.cli.options import FLOW_FORMATS, Method, PresetOrDefault, Scale, Threads, View

EXAMPLES = [
    "flow a.png b.png -o out.flo --picture out.png",
    "flow a.tif b.tif -o out.npz --picture out.png --view sheet",
    "flow a.png b.png -o out.flo --method constraint-lines",
]


def command(
    first: Annotated[Path, typer.Argument(help="The first frame.")],
    second: Annotated[Path, typer.Argument(help="The second frame.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help=f"Write the flow: {FLOW_FORMATS} (every field)."),
    ] = None,
    picture: Annotated[Path | None, typer.Option(help="Write a picture of the flow.")] = None,
    view: View = "colour",
    scale: Scale = None,
    preset: PresetOrDefault = None,
    method: Method = None,
    mask: Annotated[
        Path | None, typer.Option(help="An image: white where pixels are used, black elsewhere.")
    ] = None,
    threads: Threads = None,
) -> None:
    """Estimate the flow from one image to another."""
    if not (output or picture):
        raise typer.BadParameter(
            "nothing to write; give either or both", param_hint="-o, --picture"
        )
    outputs.check(first, second, mask, flow=output, picture=picture)
    frames = sf.io.read_image_pair(first, second)
    used = sf.io.read_mask(mask) if mask else None
    with announcing_compilation():  # fields beside the vectors are computed on first use
        flow = sf.estimate(*frames, preset=preset, mask=used, threads=threads, method=method)
        if output:
            outputs.save_flow(output, flow)
        if picture:
            outputs.save_picture(picture, outputs.draw(flow, frames[0], view, scale))
