"""The engine's fitted numbers. `python -m fitting` writes them, from generated scenes only."""

from __future__ import annotations

import json
from functools import cache
from pathlib import Path
from typing import Any

from sureflow.engine.networks import Network, new_network

PATH = Path(__file__).with_name("weights.json")


class Weights:
    """Constants by stage, and networks by name."""

    def __init__(self, stored: dict[str, Any]) -> None:
        self.constants: dict[str, dict[str, float]] = stored["constants"]
        self.networks: dict[str, Network] = {
            name: new_network(**layers) for name, layers in stored["networks"].items()
        }


@cache
def fitted_weights() -> Weights:
    """The weights that ship with the package."""
    return Weights(json.loads(PATH.read_bytes()))
