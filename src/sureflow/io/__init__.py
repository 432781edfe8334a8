"""Flow files, image files and folders of pairs. Nothing here loads Numba."""

from sureflow.io.files import check_outputs, check_same_size
from sureflow.io.flows import flow_format, read_flow, write_flow
from sureflow.io.images import picture_format, read_image, read_image_pair, read_mask, write_picture
from sureflow.io.pairs import Pair, PairFiles, find_pairs

__all__ = [
    "Pair",
    "PairFiles",
    "check_outputs",
    "check_same_size",
    "find_pairs",
    "flow_format",
    "picture_format",
    "read_flow",
    "read_image",
    "read_image_pair",
    "read_mask",
    "write_flow",
    "write_picture",
]
