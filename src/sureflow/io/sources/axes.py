"""What each axis of a stack or an array stands for."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from sureflow.errors import InputError
from sureflow.io.sources.selection import Selection

UNNAMED = ("I", "Q")  # tifffile's letters for a run of pages, and for an axis that has no name
MOST_CHANNELS = 3  # so few unnamed pages, over and over, may well be channels


@dataclass(frozen=True)
class Axes:
    """Axes as T (time), C (the channel to choose from), Y, X and S (colour).

    Several T or C axes count as one, with the last running fastest.
    """

    roles: str
    shape: tuple[int, ...]
    channel: int

    @property
    def count(self) -> int:
        """Of frames."""
        return math.prod(self.sizes("T"))

    def sizes(self, role: str) -> list[int]:
        return [size for each, size in zip(self.roles, self.shape, strict=True) if each == role]

    def place(self, number: int) -> list[int | slice]:
        """The index that takes a frame."""
        chosen = {
            role: map(int, np.unravel_index(index, self.sizes(role)))
            for role, index in (("T", number), ("C", self.channel))
            if role in self.roles
        }
        return [next(chosen[role]) if role in chosen else slice(None) for role in self.roles]


def assign(
    found: str, shape: tuple[int, ...], selection: Selection, timeless: bool = False
) -> Axes:
    """The user's names, or else those `found`. If `timeless`, it may be a single frame."""
    roles = (selection.axes or ("T" + found[1:] if found.startswith(UNNAMED) else found)).upper()
    if selection.channel is not None and "C" not in roles:
        roles = roles.replace("S", "C")
    if not (_can_stand_for(roles, found) and (timeless or "T" in roles)):
        raise InputError(
            f"{described(found, shape)}; name them in that order, with T for time and C for "
            "an axis to choose a channel from, as in axes TYX or TCYX"
        )
    axes = Axes(roles, shape, selection.channel or 0)
    channels = math.prod(axes.sizes("C"))
    if axes.channel >= channels or (channels > 1 and selection.channel is None):
        raise InputError(f"{described(found, shape)}; choose a channel from 0 to {channels - 1}")
    return axes


def described(found: str, shape: tuple[int, ...]) -> str:
    return f"its axes are {found}, of sizes {shape}"


def _can_stand_for(roles: str, found: str) -> bool:
    return len(roles) == len(found) and all(
        new == old if new in "YXS" else new in "TC" and old not in "YX"
        for new, old in zip(roles, found, strict=True)
    )
