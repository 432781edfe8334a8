"""Open and create runs of flows, in whichever format."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sureflow.errors import FileError
from sureflow.io.failures import naming
from sureflow.io.flows import FLOW_FORMATS
from sureflow.io.paths import PathLike
from sureflow.io.sources.source import PixelSize
from sureflow.io.stores.flows import Flows
from sureflow.io.stores.folder_store import FolderWriter, open_folder, open_foreign_folder
from sureflow.io.stores.record import FOLDER_RECORD, read_record
from sureflow.io.stores.store import FlowWriter, Storage, StoreName

# Whoever gives one of these expects a file, and not a folder of that name.
FILE_ENDINGS = (".avi", ".csv", ".gif", ".h5", ".mat", ".mkv", ".mov", ".mp4", ".npy", ".tif")


def open_flows(path: PathLike) -> Flows:
    """Open a Zarr store that sureflow wrote, or any folder of flow files.

    Returns
    -------
    Flows
        A sequence of `Flow`, with `times`, `intervals`, `cuts` and `settings`. Check `complete`:
        a result whose writing was stopped opens too, with the flows that it has.

    Raises
    ------
    FileError
        If the path is missing, damaged or of a newer format version.
    """
    with naming(path, "read"):
        path = Path(path).absolute()  # the flows may be read later, or by another process
        record = read_record(path)
        if record is None:
            return open_foreign_folder(path)
        if (path / FOLDER_RECORD).exists():
            return open_folder(path, record)
        from sureflow.io.stores.zarr_store import open_zarr

        return open_zarr(path, record)


def create_flows(
    path: PathLike,
    storage: Storage | None = None,
    *,
    about: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    pixel_size: PixelSize | None = None,
) -> FlowWriter:
    """Start a run of flows, to `append` to within a `with` block.

    Parameters
    ----------
    path : str or path
        A folder that is new or empty.
    storage : Storage, optional
        `format` is "zarr", "flo" or "kitti", and by default follows the name. A Zarr store keeps
        `sigma` if asked, and is rounded to 1/256 px unless `exact`.
    about : mapping, optional
        JSON values for the record, such as "source" and "settings".
    overwrite : bool
        Replace an older result, once the new one is complete. Files that sureflow did not write
        are never replaced.
    pixel_size : PixelSize, optional
        Of the flows' pixels, for a Zarr store's `x` and `y`. Without it they are in px.
    """
    path = Path(path)
    storage = storage or Storage(store_format(path))
    if storage.format != "zarr":
        return FolderWriter(path, storage, about or {}, overwrite)
    from sureflow.io.stores.zarr_store import ZarrWriter

    return ZarrWriter(path, storage, about or {}, overwrite, pixel_size)


def store_format(path: Path) -> StoreName:
    """The format that a name gives: Zarr for .zarr, and otherwise a folder of .flo files."""
    if path.suffix.lower() in (*FLOW_FORMATS, *FILE_ENDINGS):
        raise FileError(f"{path}: a run of flows needs a folder, or a name that ends in .zarr")
    return "zarr" if path.suffix.lower() == ".zarr" else "flo"
