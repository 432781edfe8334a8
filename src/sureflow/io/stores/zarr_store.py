"""A run of flows as a Zarr group that plain zarr and xarray open.

It is Zarr format 2, whose consolidated metadata is standard. That one file is replaced whole and
last, so readers see arrays of one length wherever the writing was stopped.
"""

from __future__ import annotations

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
from sureflow.io.stores.flows import Flows, Row
from sureflow.io.stores.record import ZARR_INDEX, ZARR_RECORD
from sureflow.io.stores.store import FlowWriter
from sureflow.io.vectors import filled

STEPS_PER_PIXEL = 256
ROUNDINGS = {"vectors": np.rint, "sigma": np.ceil}  # sigma never claims too much
CHECKPOINT = 1.0  # s between updates of the metadata: the most work that a kill can lose
ROWS_PER_CHUNK = 4096
BAND = 16  # rows that are rounded at a time, so that they stay in the cache

# Rounding empties the low bits of a float, and shuffling 8 bytes gathers each byte of u and of v
# into a run. Zstandard saves a further sixth, in twice the time.
COMPRESSOR = Blosc("lz4", shuffle=Blosc.SHUFFLE, typesize=8)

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
    """Writes the fields' chunks itself: by way of zarr's threads, each takes half as long again."""

    records = ZARR_RECORD, ZARR_INDEX

    def _append(self, flow: Flow, row: Row) -> None:
        fields = self._fields(flow)
        with naming(self.path, "write"):
            if not self.count:
                self._create(fields, row)
            for name, data in fields.items():
                if not self.storage.exact:
                    data = _round(data, ROUNDINGS[name], recycled(data.shape))
                self._write_chunk(name, data)
            self._rows.append(row)
            self.count += 1
            if time.monotonic() >= self._due:
                self._checkpoint()

    def _flush(self) -> None:
        with naming(self.path, "write"):
            self._checkpoint()

    def _mark(self, complete: bool) -> None:
        with naming(self.path, "write"):
            self._consolidate()
        super()._mark(complete)
        with naming(self.path, "write"):
            self._consolidate()

    def _fields(self, flow: Flow) -> dict[str, Floats]:
        fields = {"vectors": filled(flow)}
        if self.storage.sigma:
            if flow.sigma is None:
                raise InputError("sigma cannot be stored: this method gives none")
            fields["sigma"] = np.where(flow.valid, flow.sigma, np.float32(np.nan))
        return fields

    def _create(self, fields: Mapping[str, Floats], row: Row) -> None:
        samples = {**fields, **{n: np.array(v) for n, v in row._asdict().items() if v is not None}}
        (self.path / ".zgroup").write_text('{"zarr_format": 2}')  # makes the record its attributes
        group = zarr.open_group(self.path, mode="r+", zarr_format=2)
        self._arrays = {name: _empty_array(group, name, data) for name, data in samples.items()}
        self._rows: list[Row] = []  # since the last checkpoint
        self._due = 0.0

    def _write_chunk(self, name: str, data: Floats) -> None:
        """It lies beyond the array's end until the next checkpoint, so no reader sees it partly."""
        chunk = self.path / _chunk_name(self._arrays[name], self.count)
        try:
            chunk.write_bytes(COMPRESSOR.encode(np.ascontiguousarray(data)))
        except BaseException:
            chunk.unlink(missing_ok=True)  # on a full disk, this leaves room for the metadata
            raise

    def _checkpoint(self) -> None:
        for name, array in self._arrays.items():
            array.resize((self.count, *array.shape[1:]))
            if name in Row._fields and self._rows:
                array[-len(self._rows) :] = np.array([getattr(row, name) for row in self._rows])
        self._consolidate()
        self._rows.clear()
        self._due = time.monotonic() + CHECKPOINT

    def _consolidate(self) -> None:
        zarr.consolidate_metadata(self.path, zarr_format=2)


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
        sigma = _rows(path, arrays["sigma"], index, index + 1)[0] if "sigma" in arrays else None
        return Flow(_rows(path, arrays["vectors"], index, index + 1)[0], sigma=sigma)


def _rows(path: Path, array: zarr.Array[Any], start: int, stop: int) -> NDArray[Any]:
    """Zarr would put its fill value in the place of a chunk that a copy has lost."""
    for chunk in range(start // array.chunks[0], math.ceil(stop / array.chunks[0])):
        if not (path / (key := _chunk_name(array, chunk))).exists():
            raise FileError(f"its chunk {key} is missing")
    return np.asarray(array[start:stop])


def _chunk_name(array: zarr.Array[Any], number: int) -> str:
    return f"{array.path}/{array.metadata.encode_chunk_key((number, *(array.ndim - 1) * [0]))}"


def _empty_array(group: zarr.Group, name: str, sample: NDArray[Any]) -> zarr.Array[Any]:
    axes, unit = ARRAYS[name]
    return group.create_array(
        name,
        shape=(0, *sample.shape),
        chunks=(1 if axes else ROWS_PER_CHUNK, *sample.shape),
        dtype=sample.dtype,
        fill_value=np.nan if sample.dtype.kind == "f" else None,  # xarray reads it as unknown
        compressors=COMPRESSOR,
        attributes={"_ARRAY_DIMENSIONS": ["frame", *axes], **({"units": unit} if unit else {})},
        config={"write_empty_chunks": True},  # or zarr compares every chunk with the fill value
    )


def _round(values: Floats, rounding: np.ufunc, out: Floats) -> Floats:
    for top in range(0, len(values), BAND):
        steps = values[top : top + BAND] * STEPS_PER_PIXEL
        rounding(steps, out=steps)
        steps += 0  # turns -0.0 into 0.0, whose sign would be noise to compress
        np.multiply(steps, 1 / STEPS_PER_PIXEL, out=out[top : top + BAND])
    return out
