"""`sureflow convert`: one flow format to another."""

from pathlib import Path
from typing import Annotated

import typer

import sureflow as sf
from sureflow.cli import outputs
from sureflow.cli.messages import warn
from sureflow.cli.options import FLOW_FORMATS

EXAMPLES = ["convert kitti.png out.flo"]


def command(
    source: Annotated[Path, typer.Argument(metavar="IN", help=f"A flow file: {FLOW_FORMATS}.")],
    target: Annotated[Path, typer.Argument(metavar="OUT", help="Its ending gives the format.")],
) -> None:
    """Convert a flow file to another format. Unknown vectors stay unknown."""
    outputs.check(source, flow=target)
    flow = sf.read_flow(source)
    outputs.save_flow(target, flow)
    kept = sf.io.flow_format(target).fields
    if lost := [name for name in flow.fields() if name not in kept]:
        warn(f"note: {target} has no room for {', '.join(lost)}; only .npz keeps every field")
