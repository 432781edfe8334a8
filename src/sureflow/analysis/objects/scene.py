"""What the object tracker reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sureflow.analysis.regions import Velocity
from sureflow.flow import Bools, Doubles


@dataclass(frozen=True)
class MovingObject:
    """One object in one frame."""

    id: int
    """From 1. It stays with the object, and is never given to another."""
    box: tuple[int, int, int, int]
    """x, y, width and height. It includes any part that is known to be hidden."""
    centre: tuple[float, float]
    """Of its pixels."""
    area: int
    """px."""
    velocity: Velocity
    """In px since the last new frame, with the camera's motion taken out. NaN if unknown."""
    merged: bool = False
    """Whether it touches another object, or seems to be two. Its outline is then a guess."""
    at_edge: bool = False
    """Whether the edge of the picture cuts it off."""

    @property
    def foot(self) -> tuple[float, float]:
        """The middle of its box's lower edge, where it is taken to meet the ground."""
        x, y, width, height = self.box
        return x + (width - 1) / 2, y + height - 0.5


@dataclass(frozen=True, eq=False)
class Scene:
    """What moves in one frame."""

    labels: NDArray[np.int32]
    """int32 (H, W): the id of the object at each pixel of this frame, or 0."""
    objects: tuple[MovingObject, ...] = ()
    interval: float | None = None
    """The time since the last new frame, if the frames have times and this one is later."""
    span: int = 1
    """Frames since the last new one: more than 1 after repeated frames."""
    time: float | None = None
    """As given with the frame."""
    camera: Doubles = field(default_factory=lambda: np.eye(3))
    """3x3: takes the scenery from the last frame to this one. NaN across a scene cut."""

    @cached_property
    def mask(self) -> Bools:
        """bool (H, W): the pixels of all the objects."""
        return self.labels > 0
