"""Check, write and report the files that commands make."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import sureflow as sf
from sureflow.cli.messages import say
from sureflow.cli.options import ViewName

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from PIL.Image import Image


def check(*inputs: Path | None, flow: Path | None = None, picture: Path | None = None) -> None:
    """Refuse a flow file or a picture that cannot be written, before the long work."""
    if flow:
        sf.io.flow_format(flow)
    if picture:
        sf.io.picture_format(picture)
    sf.io.check_outputs(filter(None, (flow, picture)), filter(None, inputs))


def draw(flow: sf.Flow, frame: ArrayLike | None, view: ViewName, scale: float | None) -> Image:
    match view:
        case "colour":
            return sf.viz.flow_picture(flow, scale)
        case "plain":
            from PIL.Image import fromarray

            return fromarray(sf.viz.colour_flow(flow, scale))
        case "arrows" | "ellipses":
            return sf.viz.arrow_picture(flow, frame, scale, ellipses=view == "ellipses")
        case "sheet":
            return sf.viz.sheet(flow, frame, scale)


def save_flow(path: Path, flow: sf.Flow) -> None:
    sf.write_flow(path, flow)
    say(f"wrote {path} ({sf.io.flow_format(path).name})")


def save_picture(path: Path, picture: Image) -> None:
    sf.io.write_picture(path, picture)
    say(f"wrote {path} (picture)")
