"""All that decides the result for a source."""

from __future__ import annotations

import hashlib
import json
from dataclasses import asdict, dataclass, field
from typing import Any

from sureflow.errors import InputError
from sureflow.flow import Bools
from sureflow.io import Selection, Storage
from sureflow.options import PresetName, TrackerMethodName


@dataclass(frozen=True, eq=False)
class Settings:
    """Which frames to take, how to estimate their flow, and how to store it."""

    preset: PresetName | None = None
    method: TrackerMethodName | None = None
    mask: Bools | None = None
    """At the source's own size."""
    selection: Selection = field(default_factory=Selection)
    storage: Storage = field(default_factory=Storage)

    def __post_init__(self) -> None:
        if self.preset and self.method:
            raise InputError("give a preset or a method, not both")

    def as_json(self) -> dict[str, Any]:
        """As they come back from a result's record, with a digest for the mask."""
        mask = None if self.mask is None else hashlib.sha256(self.mask.tobytes()).hexdigest()
        preset = None if self.method else self.preset or "balanced"
        settings = {"method": self.method, "preset": preset, "mask": mask}
        return dict(
            json.loads(json.dumps(settings | asdict(self.selection) | asdict(self.storage)))
        )
