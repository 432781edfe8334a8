"""The names that options take, and checks of their values. This does not load Numba."""

import math
from numbers import Integral, Real
from typing import Literal, TypeAlias

from sureflow.errors import InputError

PresetName: TypeAlias = Literal["fast", "balanced", "accurate"]
MethodName: TypeAlias = Literal["constraint-lines", "sum-difference", "bayesian", "horn-schunck"]
TrackerMethodName: TypeAlias = Literal["condensation", "sum-difference"]


def whole_number(name: str, value: object, least: int, most: int | None = None) -> int:
    """Check an integer option, and give it as a plain `int`."""
    if isinstance(value, Integral) and least <= int(value) <= (math.inf if most is None else most):
        return int(value)
    span = f"of at least {least}" if most is None else f"from {least} to {most}"
    raise InputError(f"{name} must be a whole number {span}, not {described(value)}")


def positive(name: str, value: float | None) -> float | None:
    """Check an optional size or duration."""
    if value is not None and not (isinstance(value, Real) and 0 < float(value) < math.inf):
        raise InputError(f"{name} must be a positive number, not {described(value)}")
    return value


def described(value: object) -> str:
    """A value for a one-line message. An array is named, not printed."""
    shape = getattr(value, "shape", ())
    return f"an array of shape {tuple(shape)}" if shape else repr(value)
