"""Options that several commands share."""

import math
from pathlib import Path
from typing import Annotated, Literal, TypeAlias, get_args

import typer

from sureflow.options import MethodName, PresetName

ViewName: TypeAlias = Literal["colour", "plain", "arrows", "ellipses", "sheet"]

FLOW_FORMATS = ".flo, .png (KITTI), .pfm, .flo5, .npy or .npz"


def positive(value: float | None) -> float | None:
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter("it must be a positive number")
    return value


Preset = Annotated[PresetName, typer.Option(help="Trade time for accuracy.")]
PresetOrDefault = Annotated[
    PresetName | None, typer.Option(help="Trade time for accuracy.", show_default="balanced")
]
Method = Annotated[
    MethodName | None,
    typer.Option(
        metavar="NAME",
        help=f"A paper's algorithm, in place of a preset: {', '.join(get_args(MethodName))}.",
    ),
]
Mask = Annotated[
    Path | None, typer.Option(help="An image: white where pixels are used, black elsewhere.")
]
Threads = Annotated[
    int | None, typer.Option(min=1, metavar="N", help="Threads to use.", show_default="all cores")
]
View = Annotated[
    ViewName,
    typer.Option(
        metavar="VIEW",
        help="colour: the wheel, with a legend. plain: its bare pixels. arrows. ellipses: arrows "
        "with 90% ellipses. sheet: boundaries, flow, sigma and occlusion.",
    ),
]
Scale = Annotated[
    float | None,
    typer.Option(
        metavar="PX",
        callback=positive,
        help="The speed that gets full colour, or the longest arrow. Fix it to compare pictures.",
        show_default="from the flow",
    ),
]
