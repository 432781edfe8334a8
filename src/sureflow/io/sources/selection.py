"""The user's choice from a source."""

from __future__ import annotations

import math
from dataclasses import dataclass
from numbers import Real

from sureflow.errors import InputError
from sureflow.frames import MAX_PIXELS
from sureflow.options import described, positive, whole_number


@dataclass(frozen=True)
class Selection:
    """Which frames to take from a source, and at what size. See `read_frames`."""

    start: int = 0
    end: int | None = None
    step: int = 1
    resize: float | tuple[int, int] | None = None
    channel: int | None = None
    axes: str | None = None
    pairs: bool = False
    camera_size: tuple[int, int] | None = None
    camera_rate: float | None = None

    def __post_init__(self) -> None:
        whole_number("start", self.start, 0)
        whole_number("step", self.step, 1)
        if self.end is not None:
            whole_number("end", self.end, self.start + 1)
        if self.channel is not None:
            whole_number("channel", self.channel, 0)
        if not isinstance(self.axes, str | None):
            raise InputError(f"axes must be letters such as TCYX, not {described(self.axes)}")
        if not isinstance(self.resize, Real):
            _check_size("resize", self.resize)
        elif not 0 < float(self.resize) < math.inf:
            raise InputError(f"resize must be a positive factor or a size, not {self.resize!r}")
        _check_size("camera_size", self.camera_size)
        positive("camera_rate", self.camera_rate)

    @property
    def span(self) -> int:
        """From the number of a flow's first frame to that of its second."""
        return 1 if self.pairs else self.step

    def firsts(self, count: int) -> range:
        """The number of each flow's first frame, in a source of `count` frames."""
        numbers = range(count)[self.start : self.end]
        return numbers[: -self.span : 2 * self.step if self.pairs else self.step]

    def first_from(self, number: int) -> int | None:
        """The first frame from `number` on that is taken; None if there is none."""
        place, group = max(number - self.start, 0), 2 if self.pairs else 1
        if (beyond := place % (group * self.step)) >= group:
            place += group * self.step - beyond
        return self.start + place if self.end is None or self.start + place < self.end else None

    def follows(self, before: int | None, number: int) -> bool:
        """Whether there is a flow between two frames that were taken one after the other."""
        if self.pairs:
            return before == number - 1 and (number - self.start) % 2 == 1
        return before is not None

    def refuse_axes(self, name: str) -> None:
        """For a source that has none to choose from."""
        if self.channel is not None or self.axes:
            raise InputError(f"channel and axes are for TIFF stacks and arrays; {name} is neither")

    def size(self, width: int, height: int) -> tuple[int, int]:
        """The width and height that a frame is resized to."""
        match self.resize:
            case (width, height):
                pass
            case factor if factor:
                width, height = max(round(width * factor), 1), max(round(height * factor), 1)
        if width * height > MAX_PIXELS:
            raise InputError(f"{width}x{height} is over the limit of {MAX_PIXELS:,} pixels")
        return width, height


def _check_size(name: str, size: object) -> None:
    match size:
        case None:
            pass
        case (width, height):
            whole_number(f"the width of {name}", width, 1)
            whole_number(f"the height of {name}", height, 1)
        case _:
            raise InputError(f"{name} must be a width and a height, not {described(size)}")
