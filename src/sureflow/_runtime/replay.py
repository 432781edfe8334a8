"""Record a call to a kernel, and replay it from another kernel, without Python.

A kernel's first argument, its crew, is two arrays. If the first of them is empty, the kernel does
no work: it writes its own address and its other arguments into the second, which becomes a record.
`replay` makes that call with a real crew. Recording compiles nothing beyond the kernel itself.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba.core import cgutils, compiler, lowering, types
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering
from numba.extending import intrinsic

RECORD = 160  # words: an address, then at most one for each number and pointer in the arguments
RECORDING = np.empty(0, np.int64)


class _Lower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        if self.fndesc.args[:1] != ("crew",):
            return
        builder, crew = self.builder, self.fndesc.argtypes[0]
        shared, record = (
            self.context.make_array(crew.dtype)(self.context, builder, array)
            for array in cgutils.unpack_tuple(builder, self.fnargs[0])
        )
        signature = _replayer_type(self.context, crew)
        rest = self.function.args[len(signature.args) - 1 :]
        if len(rest) >= RECORD:
            raise TypeError(f"{self.fndesc.qualname} has too many arguments to record")
        with builder.if_then(cgutils.is_null(builder, shared.nitems)):
            values = cgutils.pack_struct(builder, [_replayer(self.function, signature), *rest])
            builder.store(values, builder.bitcast(record.data, values.type.as_pointer()))
            self.call_conv.return_native_none(builder)


def _replayer_type(context: Any, crew: Any) -> Any:
    return context.call_conv.get_function_type(types.none, [crew, types.voidptr])


def _replayer(kernel: Any, signature: Any) -> Any:
    """A function of a crew and a record, that calls `kernel` with the recorded arguments."""
    replayer = ir.Function(kernel.module, signature, kernel.name + ".replay")
    replayer.linkage = "internal"
    builder, (*own, record) = ir.IRBuilder(replayer.append_basic_block()), replayer.args
    layout = ir.LiteralStructType([replayer.type, *kernel.ftype.args[len(own) :]])
    values = builder.load(builder.bitcast(record, layout.as_pointer()))
    rest = cgutils.unpack_tuple(builder, values)[1:]
    builder.ret(builder.call(kernel, [*own, *rest], attrs=("noinline",)))
    return replayer


@intrinsic
def _replay(_: Any, crew: Any, record: Any) -> Any:
    """Make a recorded call with this crew. What the kernel raises is raised here."""

    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        data = context.make_array(record)(context, builder, values[1]).data
        address = builder.bitcast(data, _replayer_type(context, crew).as_pointer().as_pointer())
        arguments = values[0], builder.bitcast(data, cgutils.voidptr_t)
        status, nothing = context.call_conv.call_function(
            builder, builder.load(address), types.none, [crew, types.voidptr], arguments
        )
        with builder.if_then(status.is_error):
            context.call_conv.return_status_propagate(builder, status)
        return nothing

    return types.none(crew, record), lower


replay = cast(Callable[[Any, Any], None], _replay)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(NativeLowering):
    _name = "sureflow_lowering"
    lowering_class = _Lower


class RecordingCompiler(compiler.CompilerBase):
    """Numba's own pipeline, in which a function whose first argument is `crew` can be recorded."""

    def define_pipelines(self) -> list[Any]:
        pipeline = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        pipeline.passes = [
            (_Lowering if step is NativeLowering else step, name) for step, name in pipeline.passes
        ]
        return [pipeline]
