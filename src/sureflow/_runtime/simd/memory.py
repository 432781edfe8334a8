"""Loads, stores and gathers as LLVM IR, with the range checks that Numba's own cannot see."""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types

from sureflow._runtime.simd import operations
from sureflow._runtime.simd.operations import LANES
from sureflow._runtime.simd.registry import Emitter, LanesType, Typed, lowers

_intp = cgutils.intp_t


class _Place:
    """An element of an array, from which runs of elements are reached."""

    def __init__(self, emit: Emitter, array: Typed, index: Typed | None = None) -> None:
        if array.type.layout != "C":
            raise errors.TypingError(f"lanes need a C-contiguous array, not {array.type}")
        self.builder, self.check = emit.builder, emit.check
        self.array = emit.context.make_array(array.type)(emit.context, emit.builder, array.value)
        self.element = emit.context.get_data_type(array.type.dtype)
        self.offset = _intp(0)
        if index is not None:
            values = cgutils.unpack_tuple(self.builder, index.value)
            lengths = cgutils.unpack_tuple(self.builder, self.array.shape)
            for value, kind, length in zip(values, index.type, lengths, strict=True):
                position = emit.scalar(Typed(value, kind), types.intp)
                self.check(position, length)
                self.offset = self.builder.add(self.builder.mul(self.offset, length), position)
                self.rest_of_row = self.builder.sub(length, position)

    def pointer(self, further: Any, count: int) -> Any:
        """The address `further` elements on, from which `count` elements will be used."""
        start = self.builder.add(self.offset, further)
        self.check(start, self.builder.sub(self.array.nitems, _intp(count - 1)))
        return self.builder.gep(self.array.data, [start], source_etype=self.element)

    def read(self, further: Any, count: int) -> Any:
        vector = ir.VectorType(self.element, count)
        pointer = self.builder.bitcast(self.pointer(further, count), vector.as_pointer())
        return self.builder.load(pointer, align=1, typ=vector)

    def write(self, lanes: Any) -> None:
        pointer = self.pointer(_intp(0), lanes.type.count)
        self.builder.store(lanes, self.builder.bitcast(pointer, lanes.type.as_pointer()), align=1)

    def fits(self, count: int) -> Any:
        return self.builder.icmp_signed(">=", self.rest_of_row, _intp(count))

    def spare(self, vector: Any) -> Any:
        """Room on the stack. Numba's `alloca_once` would also clear it in every turn of a loop."""
        with self.builder.goto_entry_block():
            return self.builder.alloca(vector)

    def copy_rest(self, target: Any, source: Any) -> None:
        cgutils.raw_memcpy(self.builder, target, source, self.rest_of_row, self.array.itemsize)


def _loaded_type(array: Any, index: Any, count: Any = None) -> Any:
    return LanesType(array.dtype, LANES if count is None else count.literal_value)


def _stored_type(array: Any, index: Any, lanes: Any) -> Any:
    return types.none if array.mutable and array.dtype == lanes.dtype else None


def _offsets(emit: Emitter, offsets: Typed) -> list[Any]:
    lanes = range(offsets.type.count)
    values = [emit.builder.extract_element(offsets.value, cgutils.int32_t(k)) for k in lanes]
    return [emit.scalar(Typed(value, offsets.type.dtype), types.intp) for value in values]


@lowers(operations.load, _loaded_type)
def _load(emit: Emitter, array: Typed, index: Typed, *_: Typed) -> Any:
    place = _Place(emit, array, index)
    place.check(_intp(emit.result.count - 1), place.rest_of_row)
    return place.read(_intp(0), emit.result.count)


@lowers(operations.store, _stored_type)
def _store(emit: Emitter, array: Typed, index: Typed, lanes: Typed) -> Any:
    place = _Place(emit, array, index)
    place.check(_intp(lanes.type.count - 1), place.rest_of_row)
    place.write(lanes.value)
    return emit.context.get_dummy_value()


@lowers(operations.load_clipped, _loaded_type)
def _load_clipped(emit: Emitter, array: Typed, index: Typed, *_: Typed) -> Any:
    place, builder, vector = _Place(emit, array, index), emit.builder, emit.llvm_type(emit.result)
    result, tail = place.spare(vector), place.spare(vector)
    with builder.if_else(place.fits(vector.count), likely=True) as (whole, clipped):
        with whole:
            builder.store(place.read(_intp(0), vector.count), result)
        with clipped:
            builder.store(vector(None), tail)
            place.copy_rest(tail, place.pointer(_intp(0), 1))
            builder.store(builder.load(tail), result)
    return builder.load(result)


@lowers(operations.store_clipped, _stored_type)
def _store_clipped(emit: Emitter, array: Typed, index: Typed, lanes: Typed) -> Any:
    place, builder = _Place(emit, array, index), emit.builder
    with builder.if_else(place.fits(lanes.type.count), likely=True) as (whole, clipped):
        with whole:
            place.write(lanes.value)
        with clipped:
            tail = place.spare(lanes.value.type)
            builder.store(lanes.value, tail)
            place.copy_rest(place.pointer(_intp(0), 1), tail)
    return emit.context.get_dummy_value()


@lowers(operations.gather, lambda array, index, offsets: LanesType(array.dtype, offsets.count))
@lowers(operations.gather_words, lambda array, index, at: LanesType(types.uint64, at.count))
def _gather(emit: Emitter, array: Typed, index: Typed, offsets: Typed) -> Any:
    place, lane = _Place(emit, array, index), emit.llvm_type(emit.result.dtype)
    count = emit.result.dtype.bitwidth // array.type.dtype.bitwidth
    runs = [place.read(offset, count) for offset in _offsets(emit, offsets)]
    return emit.build([emit.builder.bitcast(run, lane) for run in runs])


@lowers(operations.add_at, lambda array, offsets, lanes: _stored_type(array, None, lanes))
def _add_at(emit: Emitter, array: Typed, offsets: Typed, lanes: Typed) -> Any:
    place, builder = _Place(emit, array), emit.builder
    add = builder.fadd if isinstance(lanes.type.dtype, types.Float) else builder.add
    for lane, offset in enumerate(_offsets(emit, offsets)):
        pointer = place.pointer(offset, 1)
        amount = builder.extract_element(lanes.value, cgutils.int32_t(lane))
        builder.store(add(builder.load(pointer, typ=place.element), amount), pointer)
    return emit.context.get_dummy_value()


@lowers(operations.patch_differences, lambda array, ours, *_: LanesType(types.int32, ours.count))
def _patch_differences(
    emit: Emitter, array: Typed, ours: Typed, theirs: Typed, stride: Typed, *size: Typed
) -> Any:
    place, builder = _Place(emit, array), emit.builder
    rows, width = (each.type.literal_value for each in size)
    steps = [builder.mul(emit.scalar(stride, types.intp), _intp(row)) for row in range(rows)]
    # LLVM finds the CPU's own instruction (psadbw, uabal) for 32 bytes at a time, but not for more.
    wide = ir.VectorType(cgutils.int32_t, min(rows * width, 32))
    group = wide.count // width

    def chunk(start: Any, row: int) -> Any:
        runs = [place.read(builder.add(start, step), width) for step in steps[row : row + group]]
        return builder.zext(emit.join(runs), wide)

    sums = []
    for one, other in zip(_offsets(emit, ours), _offsets(emit, theirs), strict=True):
        total = wide(None)
        for row in range(0, rows, group):
            difference = builder.sub(chunk(one, row), chunk(other, row))
            total = builder.add(total, emit.call("abs", wide, difference, cgutils.false_bit))
        sums.append(emit.call("vector.reduce.add", cgutils.int32_t, total))
    return emit.build(sums)
