"""`sureflow inspect`: one pixel's constraint lines and likelihood."""

from pathlib import Path
from typing import Annotated

import typer

import sureflow as sf
from sureflow.cli.messages import announcing_compilation, say

EXAMPLES = ["inspect a.png b.png --at 64,48", "inspect a.png b.png --at 64,48 --picture pixel.svg"]

_FORMATS = {".png": "png", ".svg": "svg", ".pdf": "pdf"}


def command(
    first: Annotated[Path, typer.Argument(help="The first frame.")],
    second: Annotated[Path, typer.Argument(help="The second frame.")],
    at: Annotated[str, typer.Option(metavar="X,Y", help="The pixel's column and row, from 0.")],
    picture: Annotated[Path, typer.Option(help="A .png, .svg or .pdf file.")] = Path("inspect.png"),
    patch: Annotated[int, typer.Option(metavar="PX", help="Side of the patch; odd.")] = 5,
    radius: Annotated[int, typer.Option(metavar="PX", help="The longest displacement.")] = 3,
) -> None:
    """Draw one pixel's constraint lines and likelihood."""
    from sureflow.io.outputs import writing
    from sureflow.io.paths import by_suffix

    try:
        x, y = map(int, at.split(","))
    except ValueError:
        raise typer.BadParameter("give two whole numbers, as X,Y", param_hint="--at") from None
    kind = by_suffix(picture, _FORMATS, "the picture")
    sf.io.check_outputs([picture], [first, second])
    frames = sf.io.read_image_pair(first, second)

    from sureflow.papers.experiments import inspect_pixel, new_figure

    figure = new_figure()
    with announcing_compilation():
        clustered, likelihood = inspect_pixel(figure, *frames, (x, y), patch, radius)
    say("clustered    ({:.2f}, {:.2f})".format(*clustered))
    say("maximum      ({:.2f}, {:.2f})".format(*likelihood.maximum))
    say("expectation  ({:.2f}, {:.2f})".format(*likelihood.expectation))
    say(f"class        {likelihood.kind}")
    with writing(picture) as file:
        figure.savefig(file, format=kind)
    say(f"wrote {picture} (picture)")
