"""Read and write flow in the format that a file's name gives."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import BinaryIO

from sureflow._runtime.extras import require
from sureflow.errors import FileError
from sureflow.flow import FIELDS, Flow, FlowLike, as_flow
from sureflow.io import flo, flo5, kitti, npy, npz, pfm
from sureflow.io.failures import reading
from sureflow.io.outputs import writing
from sureflow.io.paths import PathLike, by_suffix


@dataclass(frozen=True)
class FlowFormat:
    """A file format for flow, and the fields that it keeps beside the vectors."""

    name: str
    read: Callable[[BinaryIO], Flow]
    write: Callable[[BinaryIO, Flow], None]
    fields: tuple[str, ...] = ("valid",)


FLOW_FORMATS = {
    ".flo": FlowFormat("Middlebury .flo", flo.read, flo.write),
    ".png": FlowFormat("KITTI 16-bit PNG", kitti.read, kitti.write),
    ".pfm": FlowFormat("PFM", pfm.read, pfm.write),
    ".flo5": FlowFormat("Spring .flo5", flo5.read, flo5.write),
    ".npy": FlowFormat("NumPy .npy", npy.read, npy.write),
    ".npz": FlowFormat("sureflow .npz", npz.read, npz.write, FIELDS),
}


def flow_format(path: PathLike) -> FlowFormat:
    """The format that a flow file's name gives. Raises `FileError` if it cannot be used."""
    chosen = by_suffix(path, FLOW_FORMATS, "a flow file")
    if chosen.read is flo5.read:
        require("flo5", FileError)
    return chosen


def read_flow(path: PathLike) -> Flow:
    """Read a flow file.

    Parameters
    ----------
    path : str or path
        Ends in .flo (Middlebury), .png (KITTI), .pfm, .flo5 (Spring), .npy or .npz (sureflow).

    Returns
    -------
    Flow
        `valid` is False where the file says unknown. Fields that the file lacks are None.

    Raises
    ------
    FileError
        If the file is missing, damaged, over the pixel limit or not what its name says.
    """
    read = flow_format(path).read
    with reading(path) as file:
        return read(file)


def write_flow(path: PathLike, flow: FlowLike) -> None:
    """Write a flow file, whole or not at all.

    Parameters
    ----------
    path : str or path
        Its ending gives the format, as for `read_flow`. Every format keeps unknown vectors
        unknown; only .npz keeps the other fields.
    flow : Flow or (H, W, 2) array

    Raises
    ------
    FileError
        If the file cannot be written, or the format cannot hold one of the values.
    """
    write, flow = flow_format(path).write, as_flow(flow)
    with writing(path) as file:
        write(file, flow)
