"""Arithmetic on lanes, and their rearrangement, as LLVM IR."""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer
from numba.extending import lower_builtin

import sureflow._runtime.simd.memory  # noqa: F401
from sureflow._runtime.simd import operations
from sureflow._runtime.simd.operations import LANES
from sureflow._runtime.simd.registry import Emitter, LanesType, Typed, lowers

_BINARY = (LanesType, LanesType), (LanesType, types.Number), (types.Number, LanesType)

# The instruction for float, signed and unsigned lanes.
_INSTRUCTIONS = {
    "add": ("fadd", "add", "add"),
    "sub": ("fsub", "sub", "sub"),
    "mul": ("fmul", "mul", "mul"),
    "truediv": ("fdiv", None, None),
    "and": (None, "and_", "and_"),
    "or": (None, "or_", "or_"),
    "xor": (None, "xor", "xor"),
    "lshift": (None, "shl", "shl"),
    "rshift": (None, "ashr", "lshr"),
}
_COMPARISONS = {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}


def _is_float(lanes: LanesType) -> bool:
    return isinstance(lanes.dtype, types.Float)


def _is_signed(lanes: LanesType) -> bool:
    return bool(getattr(lanes.dtype, "signed", False))


def _common(*operands: Any) -> Any:
    """The one lanes type among the operands. A float never silently joins integer lanes."""
    found = {operand for operand in operands if isinstance(operand, LanesType)}
    if len(found) != 1:
        return None
    lanes = found.pop()
    truncates = not _is_float(lanes) and any(isinstance(each, types.Float) for each in operands)
    return None if truncates else lanes


def _truth(*operands: Any) -> Any:
    lanes = _common(*operands)
    return lanes and LanesType(types.boolean, lanes.count)


def _instruction(names: tuple[Any, ...], lanes: LanesType) -> Any:
    return names[0 if _is_float(lanes) else 1 if _is_signed(lanes) else 2]


def _arithmetic_type(names: tuple[Any, ...], *operands: Any) -> Any:
    lanes = _common(*operands)
    return lanes if lanes and _instruction(names, lanes) else None


def _arithmetic(names: tuple[Any, ...], emit: Emitter, left: Typed, right: Typed) -> Any:
    lanes = emit.result
    operands = emit.lanes(left, lanes), emit.lanes(right, lanes)
    flags = {"flags": ["contract"]} if _is_float(lanes) else {}
    return getattr(emit.builder, _instruction(names, lanes))(*operands, **flags)


def _compare(symbol: str, emit: Emitter, left: Typed, right: Typed) -> Any:
    lanes, builder = _common(left.type, right.type), emit.builder
    if _is_float(lanes):
        compare = builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered
    else:
        compare = builder.icmp_signed if _is_signed(lanes) else builder.icmp_unsigned
    return compare(symbol, emit.lanes(left, lanes), emit.lanes(right, lanes))


def _extreme(symbol: str, emit: Emitter, left: Typed, right: Typed) -> Any:
    return _where(emit, Typed(_compare(symbol, emit, left, right), None), left, right)


for _name, _names in _INSTRUCTIONS.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _type = partial(_arithmetic_type, _names)
        lowers(getattr(operator, _form), _type, *_BINARY)(partial(_arithmetic, _names))
for _name, _symbol in _COMPARISONS.items():
    lowers(getattr(operator, _name), _truth, *_BINARY)(partial(_compare, _symbol))
lowers(operations.minimum, _common)(partial(_extreme, "<"))
lowers(operations.maximum, _common)(partial(_extreme, ">"))


@lowers(operations.clamp, _common)
def _clamp(emit: Emitter, lanes: Typed, low: Typed, high: Typed) -> Any:
    return _extreme("<", emit, Typed(_extreme(">", emit, lanes, low), emit.result), high)


@lowers(operations.where, lambda condition, yes, no: _common(yes, no))
def _where(emit: Emitter, condition: Typed, yes: Typed, no: Typed) -> Any:
    choices = emit.lanes(yes, emit.result), emit.lanes(no, emit.result)
    return emit.builder.select(condition.value, *choices)


@lowers(operator.neg, _common, (LanesType,))
def _negate(emit: Emitter, lanes: Typed) -> Any:
    if _is_float(lanes.type):
        return emit.builder.fneg(lanes.value)
    return emit.builder.sub(lanes.value.type(None), lanes.value)


@lowers(operator.invert, _common, (LanesType,))
def _invert(emit: Emitter, lanes: Typed) -> Any:
    return emit.builder.xor(lanes.value, lanes.value.type([-1] * lanes.type.count))


@lowers(abs, _common, (LanesType,))
def _absolute(emit: Emitter, lanes: Typed) -> Any:
    if _is_float(lanes.type):
        return emit.call("fabs", lanes.value.type, lanes.value)
    if not _is_signed(lanes.type):
        return lanes.value
    return emit.call("abs", lanes.value.type, lanes.value, cgutils.false_bit)


@lowers(operations.sqrt, _common)
def _sqrt(emit: Emitter, lanes: Typed) -> Any:
    return emit.call("sqrt", lanes.value.type, lanes.value)


@lowers(operations.rint, _common)
def _rint(emit: Emitter, lanes: Typed) -> Any:
    return emit.call("rint", lanes.value.type, lanes.value)


@lowers(operations.anywhere, lambda condition: types.boolean)
def _anywhere(emit: Emitter, condition: Typed) -> Any:
    return emit.call("vector.reduce.or", cgutils.bool_t, condition.value)


def _full_type(value: Any, dtype: Any, count: Any = None) -> LanesType:
    return LanesType(dtype.dtype, LANES if count is None else count.literal_value)


@lowers(operations.full, _full_type)
def _full(emit: Emitter, value: Typed, *_: Typed) -> Any:
    return emit.lanes(value, emit.result)


@lowers(operations.lane_numbers, lambda: LanesType(types.int32, LANES))
def _lane_numbers(emit: Emitter) -> Any:
    return emit.llvm_type(emit.result)(list(range(LANES)))


def _float_type(lanes: LanesType) -> LanesType:
    narrow = lanes.dtype == types.float32 or lanes.dtype.bitwidth <= 16
    return LanesType(types.float32 if narrow else types.float64, lanes.count)


@lowers(operations.to_float, _float_type)
@lowers(operations.cast, lambda lanes, dtype: LanesType(dtype.dtype, lanes.count))
def _cast(emit: Emitter, lanes: Typed, *_: Typed) -> Any:
    source, target = lanes.type, emit.result
    widens = getattr(source.dtype, "bitwidth", 1) < target.dtype.bitwidth
    if _is_float(source) and _is_float(target):
        name = "fpext" if widens else "fptrunc"
    elif _is_float(source):
        name = "fptosi" if _is_signed(target) else "fptoui"
    elif _is_float(target):
        name = "sitofp" if _is_signed(source) else "uitofp"
    else:
        name = ("sext" if _is_signed(source) else "zext") if widens else "trunc"
    llvm_type = emit.llvm_type(target)
    if lanes.value.type == llvm_type:
        return lanes.value
    return getattr(emit.builder, name)(lanes.value, llvm_type)


def _view_type(lanes: LanesType, dtype: Any) -> LanesType:
    return LanesType(dtype.dtype, lanes.count * lanes.dtype.bitwidth // dtype.dtype.bitwidth)


@lowers(operations.view, _view_type)
def _view(emit: Emitter, lanes: Typed, _: Typed) -> Any:
    return emit.builder.bitcast(lanes.value, emit.llvm_type(emit.result))


def _joined_type(*parts: LanesType) -> Any:
    lanes = _common(*parts)
    return lanes and LanesType(lanes.dtype, lanes.count * len(parts))


@lowers(operations.join, _joined_type)
def _join(emit: Emitter, *parts: Typed) -> Any:
    return emit.join([part.value for part in parts])


@lowers(operations.interleave, _joined_type)
def _interleave(emit: Emitter, even: Typed, odd: Typed) -> Any:
    count = even.type.count
    order = [lane // 2 + lane % 2 * count for lane in range(2 * count)]
    return emit.shuffle(even.value, odd.value, order)


@lowers(operations.transpose, _common)
def _transpose(emit: Emitter, lanes: Typed) -> Any:
    # Three rounds of two-register shuffles, each of which is one instruction on x86 and Arm.
    rounds = (
        (1, [0, 8, 1, 9, 4, 12, 5, 13], 2),
        (2, [0, 1, 8, 9, 4, 5, 12, 13], 2),
        (4, [0, 1, 2, 3, 8, 9, 10, 11], 4),
    )
    rows = [emit.shuffle(lanes.value, lanes.value, range(at, at + 8)) for at in range(0, 64, 8)]
    for apart, low, step in rounds:
        high = [lane + step for lane in low]
        rows = [
            emit.shuffle(rows[row & ~apart], rows[row | apart], high if row & apart else low)
            for row in range(8)
        ]
    return emit.join([rows[row] for row in (0, 2, 1, 3, 4, 6, 5, 7)])


@lowers(
    operator.getitem,
    lambda lanes, lane: lanes.dtype if isinstance(lane, types.Integer) else None,
    (LanesType, types.Integer),
)
def _lane(emit: Emitter, lanes: Typed, lane: Typed) -> Any:
    position = emit.scalar(lane, types.intp)
    emit.check(position, position.type(lanes.type.count))
    return emit.builder.extract_element(lanes.value, position)


@infer
class _Slice(AbstractTemplate):
    key = "static_getitem"

    def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
        lanes, part = arguments
        if isinstance(lanes, LanesType) and isinstance(part, slice):
            return LanesType(lanes.dtype, len(range(lanes.count)[part]))(*arguments)
        return None


@lower_builtin("static_getitem", LanesType, types.SliceLiteral)
def _slice(context: Any, builder: ir.IRBuilder, signature: Any, values: Any) -> Any:
    lanes, part = values
    emit = Emitter(context, builder, signature.return_type)
    return emit.shuffle(lanes, lanes, range(lanes.type.count)[part])
