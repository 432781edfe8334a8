"""Spring .flo5: HDF5 with one (H, W, 2) data set, `flow`, which is NaN where unknown."""

from io import BytesIO
from typing import BinaryIO

from sureflow.errors import FileError
from sureflow.flow import Flow
from sureflow.io.headers import MAX_DEFLATE_RATIO, check_length, check_size
from sureflow.io.vectors import filled


def read(file: BinaryIO) -> Flow:
    import h5py

    with h5py.File(file, "r") as store:
        vectors = store.get("flow")
        if not isinstance(vectors, h5py.Dataset) or vectors.shape[2:] != (2,):
            raise FileError("it has no data set 'flow' of shape (H, W, 2)")
        check_size(*vectors.shape[:2])
        check_length(vectors.nbytes, vectors.id.get_storage_size() * MAX_DEFLATE_RATIO)
        return Flow(vectors[()])


def write(file: BinaryIO, flow: Flow) -> None:
    import h5py

    memory = BytesIO()  # h5py crashes the process if a write to a file object fails
    with h5py.File(memory, "w") as store:
        store.create_dataset("flow", data=filled(flow), compression="gzip", compression_opts=5)
    file.write(memory.getbuffer())
