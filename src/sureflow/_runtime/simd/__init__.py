"""Explicit, portable vectors for kernels.

Inside a kernel a `Lanes` value is a short vector held in registers. It has NumPy's arithmetic,
bitwise and comparison operators, `abs`, and indexing by an integer or a constant slice. A scalar
operand takes the type of the lanes, so nothing is ever promoted to float64 by accident.

Each function in `operations` is written in plain NumPy. That is its definition and its test twin;
`lowering` gives the compiler the same thing as LLVM vector IR, for any CPU.
"""

import sureflow._runtime.simd.lowering  # noqa: F401
from sureflow._runtime.simd.operations import (
    LANES,
    Lanes,
    add_at,
    anywhere,
    cast,
    clamp,
    full,
    gather,
    gather_words,
    interleave,
    join,
    lane_numbers,
    load,
    load_clipped,
    maximum,
    minimum,
    patch_differences,
    rint,
    sqrt,
    store,
    store_clipped,
    to_float,
    transpose,
    view,
    where,
)

__all__ = [
    "LANES",
    "Lanes",
    "add_at",
    "anywhere",
    "cast",
    "clamp",
    "full",
    "gather",
    "gather_words",
    "interleave",
    "join",
    "lane_numbers",
    "load",
    "load_clipped",
    "maximum",
    "minimum",
    "patch_differences",
    "rint",
    "sqrt",
    "store",
    "store_clipped",
    "to_float",
    "transpose",
    "view",
    "where",
]
