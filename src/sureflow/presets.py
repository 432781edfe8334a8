"""The engine's presets by name, for code that must not load Numba."""

from typing import Literal, TypeAlias

PresetName: TypeAlias = Literal["fast", "balanced", "accurate"]
