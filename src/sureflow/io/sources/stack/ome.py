"""OME-TIFF sets, whose planes are spread over several files."""

from __future__ import annotations

from pathlib import Path
from xml.etree import ElementTree

from tifffile import TiffFile

from sureflow.io.tiff import open_tiff


def open_described(path: Path) -> TiffFile:
    """The file with its set's description, which may be in another TIFF or a companion."""
    with open_tiff(str(path)) as tiff:
        pointer = description(tiff).find("{*}BinaryOnly")
    other = path.parent / Path("" if pointer is None else pointer.get("MetadataFile", "")).name
    if not other.is_file():
        return open_tiff(str(path))
    if other.suffix.lower() in (".ome", ".xml"):
        return open_tiff(str(path), omexml=other.read_text(encoding="utf-8-sig"))
    return open_tiff(str(other))


def description(tiff: TiffFile) -> ElementTree.Element:
    """Empty if it is not OME-TIFF."""
    return ElementTree.fromstring(tiff.ome_metadata or "<OME/>")


def members(path: Path) -> set[Path]:
    """The files of the set that a file belongs to; none if it stands alone."""
    with open_described(path) as tiff:
        links = description(tiff).iterfind("{*}Image/{*}Pixels/{*}TiffData/{*}UUID[@FileName]")
        files = {path.parent / link.attrib["FileName"] for link in links}
    return files if len(files) > 1 else set()
