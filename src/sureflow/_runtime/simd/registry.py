"""Numba's type for `Lanes`, and the way that an operation on them is declared."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model


class LanesType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        super().__init__(f"Lanes({dtype}, {count})")


@register_model(LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: LanesType) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, lanes.count))


class Typed(NamedTuple):
    """An LLVM value with its Numba type."""

    value: Any
    type: Any


class Emitter:
    """Writes the IR of one operation, whose result has the Numba type `result`."""

    def __init__(self, context: Any, builder: Any, result: Any) -> None:
        self.context, self.builder, self.result = context, builder, result

    def llvm_type(self, numba_type: Any) -> Any:
        return self.context.get_value_type(numba_type)

    def scalar(self, operand: Typed, dtype: Any) -> Any:
        return self.context.cast(self.builder, operand.value, operand.type, dtype)

    def lanes(self, operand: Typed, like: LanesType) -> Any:
        """The operand itself, or a scalar spread over lanes of the given type."""
        if isinstance(operand.type, LanesType):
            return operand.value
        one = self.build([self.scalar(operand, like.dtype)])
        return self.shuffle(one, one, [0] * like.count)

    def build(self, scalars: Sequence[Any]) -> Any:
        vector = ir.VectorType(scalars[0].type, len(scalars))(ir.Undefined)
        for lane, scalar in enumerate(scalars):
            vector = self.builder.insert_element(vector, scalar, cgutils.int32_t(lane))
        return vector

    def shuffle(self, one: Any, other: Any, order: Sequence[int]) -> Any:
        mask = ir.VectorType(cgutils.int32_t, len(order))(list(order))
        return self.builder.shuffle_vector(one, other, mask)

    def join(self, parts: Sequence[Any]) -> Any:
        if len(parts) == 1:
            return parts[0]
        low, high = self.join(parts[: len(parts) // 2]), self.join(parts[len(parts) // 2 :])
        return self.shuffle(low, high, range(2 * low.type.count))

    def call(self, name: str, result: Any, vector: Any, *rest: Any) -> Any:
        """Call the LLVM intrinsic `name`, in its version for the type of `vector`."""
        suffix = f"v{vector.type.count}{vector.type.element.intrinsic_name}"
        signature = ir.FunctionType(result, [value.type for value in (vector, *rest)])
        return self.builder.call(self.declare(f"llvm.{name}.{suffix}", signature), [vector, *rest])

    def declare(self, name: str, signature: Any) -> Any:
        return cgutils.get_or_insert_function(self.builder.module, signature, name)

    def check(self, position: Any, length: Any) -> None:
        """With bounds checks on, raise IndexError unless 0 <= position < length."""
        if self.context.enable_boundscheck:
            cgutils.do_boundscheck(self.context, self.builder, position, length)


Emit = Callable[..., Any]


def lowers(
    function: Any, result: Callable[..., Any], *patterns: tuple[Any, ...]
) -> Callable[[Emit], Emit]:
    """Make kernels compile `function` with the decorated `emit(emitter, *typed_arguments)`.

    `result` maps the arguments' types to the result's, or to None if they do not fit. `patterns`
    limit the claim on a function that Numba also knows for other types.
    """

    class Template(AbstractTemplate):
        prefer_literal = True

        def generic(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> Any:
            if keywords or (patterns and not any(isinstance(a, LanesType) for a in arguments)):
                return None
            found = result(*arguments)
            return None if found is None else found(*arguments)

    def register(emit: Emit) -> Emit:
        def lower(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
            emitter = Emitter(context, builder, signature.return_type)
            return emit(emitter, *map(Typed, values, signature.args))

        infer_global(function)(Template)
        for pattern in patterns or [(types.VarArg(types.Any),)]:
            lower_builtin(function, *pattern)(lower)
        return emit

    return register
