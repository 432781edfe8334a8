"""`sureflow show`: describe a flow file, and draw it."""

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
]


def command(
    file: Annotated[Path, typer.Argument(help=f"A flow file: {FLOW_FORMATS}.")],
    picture: Annotated[
        Path | None, typer.Option("--picture", "-o", help="Write a picture of the flow.")
    ] = None,
    view: View = "colour",
    scale: Scale = None,
    frame: Annotated[
        Path | None, typer.Option(help="The first frame, to go behind arrows and the sheet.")
    ] = None,
) -> None:
    """Describe a flow file, and draw it."""
    outputs.check(file, frame, picture=picture)
    flow = sf.read_flow(file)
    pixels = sf.read_image(frame) if frame else None
    say(f"{file}: {repr(flow).strip('<>')}")
    say(f"fields: {', '.join(['vectors', *flow.fields()])}")
    if picture:
        outputs.save_picture(picture, outputs.draw(flow, pixels, view, scale))
