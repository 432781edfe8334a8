"""Options of the commands that read a run of frames, or store a run of flows."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import sureflow as sf
from sureflow.cli.groups import Group
from sureflow.cli.options import Mask, PresetOrDefault, Threads, positive
from sureflow.options import TrackerMethodName

if TYPE_CHECKING:
    from sureflow.video.settings import Settings

SOURCES = "a video, a GIF, a TIFF or .npy stack, a folder or quoted glob of images, or camera:0"
FRAMES, CAMERA, STORE = "Choosing frames", "A camera", "Storing a run of flows"


def _size(text: str) -> float | tuple[int, int]:
    width, by, height = text.lower().partition("x")
    try:
        return (int(width), int(height)) if by else float(text)
    except ValueError:
        raise typer.BadParameter("give a factor such as 0.5, or a size such as 640x360") from None


def _option(panel: str, *names: str, **keywords: Any) -> Any:
    return typer.Option(*names, rich_help_panel=panel, **keywords)


Source = Annotated[Path, typer.Argument(help=f"The frames: {SOURCES}.")]
Interval = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        callback=positive,
        help="From one frame of the source to the next.",
        show_default="from the file",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an older result.")]


@dataclass(frozen=True)
class RunOptions(Group):
    """What every command that reads a run takes. A field of `Selection` has its name here."""

    preset: PresetOrDefault = None
    mask: Mask = None
    threads: Threads = None
    start: Annotated[int, _option(FRAMES, metavar="N", help="The first frame to take, from 0.")] = 0
    end: Annotated[int | None, _option(FRAMES, metavar="N", help="Stop before this frame.")] = None
    step: Annotated[int, _option(FRAMES, metavar="N", help="Take every Nth frame, or pair.")] = 1
    pairs: Annotated[
        bool, _option(FRAMES, "--pairs", help="Double exposures: frames 0 and 1, 2 and 3, ...")
    ] = False
    resize: Annotated[
        Any,  # Typer takes no unions
        _option(FRAMES, parser=_size, metavar="SIZE", help="A factor such as 0.5, or 640x360."),
    ] = None
    channel: Annotated[int | None, _option(FRAMES, metavar="N", help="Of a stack, from 0.")] = None
    axes: Annotated[
        str | None,
        _option(FRAMES, metavar="TCYX", help="A stack's axes, if the file is silent or wrong."),
    ] = None
    camera_size: Annotated[
        Any, _option(CAMERA, parser=_size, metavar="WxH", help="To ask for, such as 1280x720.")
    ] = None
    camera_rate: Annotated[
        float | None, _option(CAMERA, metavar="FPS", help="Frames a second to ask for.")
    ] = None

    def of_frames(self) -> dict[str, Any]:
        """The options that choose frames."""
        return {k: v for k, v in vars(self).items() if k not in ("preset", "mask", "threads")}

    def settings(
        self, method: TrackerMethodName | None = None, storage: "sf.io.Storage | None" = None
    ) -> "Settings":
        from sureflow.video.settings import Settings

        selection = sf.io.Selection(**self.of_frames())
        mask = sf.io.read_mask(self.mask) if self.mask else None
        return Settings(self.preset, method, mask, selection, storage or sf.io.Storage())


@dataclass(frozen=True)
class StoreOptions(Group):
    """What the commands that store a run of flows take."""

    format: Annotated[
        Literal["zarr", "flo", "kitti"] | None,
        _option(STORE, help="A Zarr store, or a folder of .flo or KITTI files."),
    ] = None
    sigma: Annotated[bool, _option(STORE, "--sigma", help="Keep the uncertainty too.")] = False
    exact: Annotated[
        bool, _option(STORE, "--exact", help="Keep all of float32, not 1/256 px steps.")
    ] = False

    def storage(self, path: Path | None = None) -> "sf.io.Storage":
        """By default the format follows the `path`, or else is Zarr."""
        format = self.format or (sf.io.store_format(path) if path else "zarr")
        return sf.io.Storage(format, self.sigma, self.exact)
