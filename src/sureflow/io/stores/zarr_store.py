"""A run of flows as a Zarr group that plain zarr and xarray open.

It is Zarr format 2, whose consolidated metadata is standard. That one file is replaced whole and
last, so readers see arrays of one length wherever the writing was stopped.
"""

from __future__ import annotations

import json
import math
import time
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numcodecs import Blosc
from numpy.typing import NDArray

from sureflow._runtime.memory import recycled
from sureflow.errors import FileError, InputError
from sureflow.flow import Floats, Flow
from sureflow.io.failures import naming
from sureflow.io.headers import check_size
from sureflow.io.outputs import patiently, write_json
from sureflow.io.sources.source import PixelSize
from sureflow.io.stores import prediction
from sureflow.io.stores.flows import Flows, Row
from sureflow.io.stores.record import ZARR_INDEX, ZARR_RECORD
from sureflow.io.stores.store import FlowWriter, Storage
from sureflow.io.vectors import adopted, filled

CHECKPOINT = 1.0  # s between updates of the metadata: the most work that a kill can lose
ROWS_PER_CHUNK = 4096
COMPONENTS = {"vectors": 2, "sigma": 1}

# For all but the rounded fields. Shuffling 8 bytes gathers each byte of u and of v into a run.
LOSSLESS = Blosc("lz4", shuffle=Blosc.SHUFFLE, typesize=8)

# Each array's axes after `frame`, and its unit.
ARRAYS: dict[str, tuple[tuple[str, ...], str | None]] = {
    "vectors": (("y", "x", "component"), "px"),
    "sigma": (("y", "x"), "px"),
    "frame": ((), None),
    "time": ((), "s"),
    "interval": ((), "s"),
    "cut": ((), None),
}


class ZarrWriter(FlowWriter):
    """Writes the fields' chunks itself: by way of zarr, a whole run takes a fifth more work."""

    records = ZARR_RECORD, ZARR_INDEX

    def __init__(
        self,
        path: Path,
        storage: Storage,
        about: Mapping[str, Any],
        overwrite: bool,
        pixel_size: PixelSize | None = None,
    ) -> None:
        super().__init__(path, storage, about, overwrite)
        self._pixel_size = pixel_size or PixelSize(1, 1, "px")

    def _append(self, flow: Flow, row: Row) -> None:
        fields = self._fields(flow)
        with naming(self.path, "write"):
            if not self.count:
                patiently(lambda: self._create(fields, row))
            for name, data in fields.items():
                self._write_chunk(name, data)
            self._rows.append(row)
            self.count += 1
            if time.monotonic() >= self._due:
                patiently(self._checkpoint)

    def _flush(self) -> None:
        with naming(self.path, "write"):
            patiently(self._checkpoint)

    def _mark(self, complete: bool) -> None:
        self._write_index(complete)
        super()._mark(complete)

    def _fields(self, flow: Flow) -> dict[str, Floats]:
        fields = {"vectors": filled(flow)}
        if self.storage.sigma:
            if flow.sigma is None:
                raise InputError("sigma cannot be stored: this method gives none")
            fields["sigma"] = sigma = np.where(flow.valid, flow.sigma, np.float32(np.nan))
            if not self.storage.exact:  # rounded up, so that it never claims too much
                sigma *= prediction.STEPS_PER_PIXEL
                np.ceil(sigma, out=sigma)
                sigma /= prediction.STEPS_PER_PIXEL
        return fields

    def _create(self, fields: Mapping[str, Floats], row: Row) -> None:
        samples = {**fields, **{n: np.array(v) for n, v in row._asdict().items() if v is not None}}
        (self.path / ".zgroup").write_text('{"zarr_format": 2}')  # makes the record its attributes
        group = zarr.open_group(self.path, mode="r+", zarr_format=2)
        self._arrays = {
            name: _empty_array(group, name, data, self.storage.exact)
            for name, data in samples.items()
        }
        (height, width, _), size = fields["vectors"].shape, self._pixel_size
        _write_coordinate(group, "y", height, size.y, size.unit)
        _write_coordinate(group, "x", width, size.x, size.unit)
        self._rows: list[Row] = []  # since the last checkpoint
        self._due = 0.0

    def _write_chunk(self, name: str, data: Floats) -> None:
        """It lies beyond the array's end until the next checkpoint, so no reader sees it partly."""
        chunk = self.path / _chunk_name(self._arrays[name], self.count)
        if self.storage.exact:
            packed = LOSSLESS.encode(np.ascontiguousarray(data))
        else:
            components = COMPONENTS[name]
            predicted = prediction.encode(data, components)
            packed = prediction.compressor(data, components).encode(predicted)
        try:
            chunk.write_bytes(packed)
        except BaseException:
            chunk.unlink(missing_ok=True)  # on a full disk, this leaves room for the metadata
            raise

    def _checkpoint(self) -> None:
        for name, array in self._arrays.items():
            array.resize((self.count, *array.shape[1:]))
            if name in Row._fields and self._rows:
                array[-len(self._rows) :] = np.array([getattr(row, name) for row in self._rows])
        self._write_index(complete=False)
        self._rows.clear()
        self._due = time.monotonic() + CHECKPOINT

    def _write_index(self, complete: bool) -> None:
        """Zarr's own call would copy the record, which must be the last to say complete."""
        keys = [
            f"{name}/{file}"
            for name in (*self._arrays, "y", "x")
            for file in (".zarray", ".zattrs")
        ]
        with naming(self.path, "write"):
            held = {key: json.loads((self.path / key).read_bytes()) for key in [".zgroup", *keys]}
        metadata = held | {ZARR_RECORD: self._record(complete)}
        write_json(self.path / ZARR_INDEX, {"metadata": metadata, "zarr_consolidated_format": 1})


def open_zarr(path: Path, record: Mapping[str, Any]) -> Flows:
    arrays = {}
    if record["complete"] or (path / ".zmetadata").exists():
        arrays = dict(zarr.open_consolidated(path, mode="r", zarr_format=2).arrays())
        check_size(*arrays["vectors"].shape[1:3])
    columns = {
        name: _rows(path, arrays[name], 0, arrays[name].shape[0])
        for name in Row._fields
        if name in arrays
    }
    return Flows(partial(_read, path, arrays), len(columns.get("frame", ())), columns, record)


def _read(path: Path, arrays: Mapping[str, zarr.Array[Any]], index: int) -> Flow:
    with naming(path, "read"):
        sigma = _field(path, arrays["sigma"], index) if "sigma" in arrays else None
        return adopted(_field(path, arrays["vectors"], index), sigma)


def _field(path: Path, array: zarr.Array[Any], index: int) -> Floats:
    """One frame of a field. Zarr reads any that is not stored just as we round it."""
    components, shape = COMPONENTS[array.basename], array.shape[1:]
    ours = prediction.filters(components), (1, *shape), "C", [Blosc]
    if (array.filters, array.chunks, array.order, list(map(type, array.compressors))) != ours:
        return np.array(_rows(path, array, index, index + 1)[0], np.float32, copy=None, order="C")
    field = recycled(shape)
    packed = _chunk(path, array, index).read_bytes()
    if _sizes(packed) != (field.nbytes, len(packed)):  # Blosc would trust them
        raise FileError(f"its chunk {_chunk_name(array, index)} is cut off or damaged")
    prediction.compressor(field, components).decode(packed, out=field)
    prediction.decode(field, components)
    return field


def _sizes(packed: bytes) -> tuple[int, ...]:
    """The whole and the compressed size in bytes, as a Blosc header states them."""
    return tuple(int.from_bytes(packed[at : at + 4], "little") for at in (4, 12))


def _rows(path: Path, array: zarr.Array[Any], start: int, stop: int) -> NDArray[Any]:
    for number in range(start // array.chunks[0], math.ceil(stop / array.chunks[0])):
        _chunk(path, array, number)
    return np.asarray(array[start:stop])


def _chunk(path: Path, array: zarr.Array[Any], number: int) -> Path:
    """Zarr would put its fill value in the place of a chunk that a copy has lost."""
    if not (path / (key := _chunk_name(array, number))).exists():
        raise FileError(f"its chunk {key} is missing")
    return path / key


def _chunk_name(array: zarr.Array[Any], number: int) -> str:
    return f"{array.path}/{array.metadata.encode_chunk_key((number, *(array.ndim - 1) * [0]))}"


def _write_coordinate(group: zarr.Group, axis: str, count: int, step: float, unit: str) -> None:
    """Where each pixel's centre lies along an axis. A vector times `step` is in the same unit."""
    group.create_array(
        axis,
        data=np.arange(count) * float(step),
        fill_value=None,
        compressors=LOSSLESS,
        overwrite=True,
        attributes={"_ARRAY_DIMENSIONS": [axis], "units": unit, "pixel_size": float(step)},
        config={"write_empty_chunks": True},
    )


def _empty_array(
    group: zarr.Group, name: str, sample: NDArray[Any], exact: bool
) -> zarr.Array[Any]:
    axes, unit = ARRAYS[name]
    components = None if exact else COMPONENTS.get(name)
    return group.create_array(
        name,
        shape=(0, *sample.shape),
        chunks=(1 if axes else ROWS_PER_CHUNK, *sample.shape),
        dtype=sample.dtype,
        fill_value=np.nan if sample.dtype.kind == "f" else None,  # xarray reads it as unknown
        filters=prediction.filters(components) if components else None,
        compressors=prediction.compressor(sample, components) if components else LOSSLESS,
        overwrite=True,
        attributes={"_ARRAY_DIMENSIONS": ["frame", *axes], **({"units": unit} if unit else {})},
        config={"write_empty_chunks": True},  # or zarr compares every chunk with the fill value
    )
