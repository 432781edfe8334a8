"""Flow files, images, folders of pairs, and runs of frames and flows. Nothing here loads Numba."""

from sureflow.io.flows import flow_format, read_flow, write_flow
from sureflow.io.headers import check_same_size
from sureflow.io.images import picture_format, read_image, read_image_pair, read_mask, write_picture
from sureflow.io.outputs import check_outputs
from sureflow.io.pairs import Pair, PairFiles, find_pairs
from sureflow.io.sources.reader import Frames, read_frames
from sureflow.io.sources.selection import Selection
from sureflow.io.sources.source import Frame, PixelSize
from sureflow.io.stores.access import create_flows, open_flows, store_format
from sureflow.io.stores.flows import Flows
from sureflow.io.stores.store import FlowWriter, Storage

__all__ = [
    "FlowWriter",
    "Flows",
    "Frame",
    "Frames",
    "Pair",
    "PairFiles",
    "PixelSize",
    "Selection",
    "Storage",
    "check_outputs",
    "check_same_size",
    "create_flows",
    "find_pairs",
    "flow_format",
    "open_flows",
    "picture_format",
    "read_flow",
    "read_frames",
    "read_image",
    "read_image_pair",
    "read_mask",
    "store_format",
    "write_flow",
    "write_picture",
]
