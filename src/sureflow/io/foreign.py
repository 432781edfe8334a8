"""Formats that our libraries would open, but read only a part of. They are refused by name."""

from pathlib import Path
from typing import BinaryIO

from sureflow.errors import FileError

HEIF_BRANDS = (b"ftypheic", b"ftypheix", b"ftypheim", b"ftypheis", b"ftypmif1")
RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2", ".srw"}
# Images that are never read. Among a folder's frames one is refused, lest it go unmissed.
UNREAD_SUFFIXES = {*RAW_SUFFIXES, ".dcm", ".dpx", ".exr", ".hdr", ".heic", ".heif", ".hif", ".jxl"}
OWN_LIBRARY = "open it with {}, and give the array to read_frames or save it as TIFF or .npy"


def refuse_foreign(file: BinaryIO) -> None:
    start = file.read(132)
    file.seek(0)
    if start[128:] == b"DICM":  # FFmpeg finds some of the JPEGs inside
        raise FileError(f"it is DICOM; {OWN_LIBRARY.format('pydicom')}")
    if start.startswith(b"\x89HDF"):
        raise FileError(f"it is HDF5; {OWN_LIBRARY.format('h5py')}")
    if start[4:12] in HEIF_BRANDS and b"avif" not in start[:32]:  # FFmpeg gives one tile
        raise FileError("it is a HEIC photo; export it as JPEG, PNG or TIFF")
    if Path(file.name).suffix.lower() in RAW_SUFFIXES:  # tifffile gives the preview
        raise FileError("it is a camera's raw photo; export it as TIFF")
