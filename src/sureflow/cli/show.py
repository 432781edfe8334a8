"""`sureflow show`: describe a flow file or a run of flows, and draw it."""

from pathlib import Path
from typing import Annotated

import typer

import sureflow as sf
from sureflow.cli import outputs
from sureflow.cli.messages import say
from sureflow.cli.options import FLOW_FORMATS, Scale, View

EXAMPLES = [
    "show out.flo",
    "show out.flo -o out.png --scale 20",
    "show out.npz -o out.png --view ellipses --frame a.png",
    "show out.zarr --index 10 -o out.png",
]


def command(
    file: Annotated[Path, typer.Argument(help=f"A flow file ({FLOW_FORMATS}), or a run.")],
    picture: Annotated[
        Path | None, typer.Option("--picture", "-o", help="Write a picture of the flow.")
    ] = None,
    view: View = "colour",
    scale: Scale = None,
    frame: Annotated[
        Path | None, typer.Option(help="The first frame, to go behind arrows and the sheet.")
    ] = None,
    index: Annotated[
        int, typer.Option(min=0, metavar="N", help="Which flow of a run, from 0.")
    ] = 0,
) -> None:
    """Describe a flow file, or one flow of a .zarr store or a folder, and draw it."""
    outputs.check(file, frame, picture=picture)
    flows = sf.open_flows(file) if file.is_dir() else [sf.read_flow(file)]
    if file.is_dir():
        say(f"{file}: {repr(flows).strip('<>')}")
    if index >= len(flows):
        raise sf.FileError(f"{file} has no flow {index}: it holds {len(flows)}")
    flow = flows[index]
    pixels = sf.read_image(frame) if frame else None
    say(f"{file}: {repr(flow).strip('<>')}")
    say(f"fields: {', '.join(['vectors', *flow.fields()])}")
    if picture:
        outputs.save_picture(picture, outputs.draw(flow, pixels, view, scale))
