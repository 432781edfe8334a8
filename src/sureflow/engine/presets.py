"""How much work each preset does."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TypeAlias

from sureflow.engine.layout import FLOW, INHERITED, MATCH
from sureflow.engine.match.search import Particle
from sureflow.errors import InputError
from sureflow.options import PresetName

Sweep: TypeAlias = tuple[Particle, ...]

_PARENT = (Particle(FLOW), Particle(INHERITED))
_PARENTS_NEARBY = (
    Particle(FLOW, -3, -3),
    Particle(FLOW, 3, 3),
    Particle(INHERITED, 2, -2),
    Particle(INHERITED, -2, 2),
)
_ABOVE = (Particle(MATCH, 0, -1), Particle(MATCH, -1, 0))
_BELOW = (Particle(MATCH, 0, 1), Particle(MATCH, 1, 0))
_CHANCE = (Particle(MATCH, scatter=4), Particle(MATCH, scatter=12))
_DESCENT = tuple(Particle(MATCH, u=u, v=v) for u, v in ((1, 0), (-1, 0), (0, 1), (0, -1)))
_ALL_NEAR = tuple(Particle(FLOW, u=u, v=v) for u in range(-5, 6) for v in range(-4, 5))

TOP_SWEEPS = (_PARENT[:1] + _ALL_NEAR, _BELOW + _DESCENT)


@dataclass(frozen=True, eq=False)
class Preset:
    """Level 0 is the frames' own size, and each further level halves it."""

    search_level: int
    """The finest level whose cells search..."""
    detail_level: int
    """...and the level that the nodes, at half of their spacing, measure on."""
    sweeps: tuple[tuple[Sweep, ...], ...]
    """The particles of each sweep, from `search_level` up; the last entry serves all the rest."""
    rounds: tuple[int, ...]
    """Of weighing and propagating, by level likewise."""
    refinements: int
    """How often the nodes measure again..."""
    relaxations: int
    """...and the rounds of relaxation that follow each time."""


_BARE = (_PARENT + _PARENTS_NEARBY[:2] + _ABOVE,)
_BRIEF = (_BARE[0] + _DESCENT,)
_WIDE = (_PARENT + _PARENTS_NEARBY + _ABOVE + _CHANCE + _DESCENT, _BELOW + _CHANCE + _DESCENT)

PRESETS: dict[PresetName, Preset] = {
    "fast": Preset(2, 1, (_BARE, _BRIEF), (2, 1), refinements=1, relaxations=2),
    "balanced": Preset(1, 0, (_BARE, _BRIEF, _WIDE), (2, 1), refinements=1, relaxations=3),
    "accurate": Preset(0, 0, (_WIDE, _WIDE * 2, _WIDE * 3), (2,), refinements=4, relaxations=8),
}


def find_preset(name: PresetName | None) -> Preset:
    """The preset of that name, or the default."""
    name = "balanced" if name is None else name
    if not isinstance(name, str) or name not in PRESETS:
        raise InputError(f"unknown preset {name!r}; choose from {', '.join(PRESETS)}")
    return PRESETS[name]
