"""The presets and methods by name, for code that must not load Numba."""

from typing import Literal, TypeAlias

PresetName: TypeAlias = Literal["fast", "balanced", "accurate"]
MethodName: TypeAlias = Literal["constraint-lines", "sum-difference", "bayesian", "horn-schunck"]
TrackerMethodName: TypeAlias = Literal["condensation", "sum-difference"]
