"""Options of the commands that read a run of frames, or store a run of flows."""

from typing import Annotated, Any, Literal

import typer

SOURCES = "a video, a GIF, a TIFF stack, a folder or quoted glob of images, or camera:0"
FRAMES, STORE = "Choosing frames", "Storing a run of flows"


def _size(text: str) -> float | tuple[int, int]:
    width, by, height = text.lower().partition("x")
    try:
        return (int(width), int(height)) if by else float(text)
    except ValueError:
        raise typer.BadParameter("give a factor such as 0.5, or a size such as 640x360") from None


def _option(panel: str, *names: str, **keywords: Any) -> Any:
    return typer.Option(*names, rich_help_panel=panel, **keywords)


Start = Annotated[int, _option(FRAMES, metavar="N", help="The first frame to take, from 0.")]
End = Annotated[int | None, _option(FRAMES, metavar="N", help="Stop before this frame.")]
Step = Annotated[int, _option(FRAMES, metavar="N", help="Take every Nth frame.")]
Resize = Annotated[
    Any,  # Typer takes no unions
    _option(FRAMES, parser=_size, metavar="SIZE", help="A factor such as 0.5, or 640x360."),
]
Channel = Annotated[int | None, _option(FRAMES, metavar="N", help="Of a TIFF stack, from 0.")]
Axes = Annotated[
    str | None,
    _option(FRAMES, metavar="TCYX", help="A TIFF stack's axes, if the file is silent or wrong."),
]

Format = Annotated[
    Literal["zarr", "flo", "kitti"] | None,
    _option(STORE, help="A Zarr store, or a folder of .flo or KITTI files."),
]
Sigma = Annotated[bool, _option(STORE, "--sigma", help="Keep the uncertainty too.")]
Exact = Annotated[bool, _option(STORE, "--exact", help="Keep all of float32, not 1/256 px steps.")]
Overwrite = Annotated[bool, _option(STORE, "--overwrite", help="Replace an older result.")]
