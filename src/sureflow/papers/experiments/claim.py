"""A statement from a paper, beside our measurement of it."""

from typing import Any, Literal, NamedTuple

import numpy as np


class Claim(NamedTuple):
    """It holds if `value` lies on the right side of `bound`.

    Where the paper gives no figure, the bound is our reading of its words.
    """

    source: str
    statement: str
    measure: str
    value: float | np.number[Any]
    relation: Literal["at most", "at least"]
    bound: float

    @property
    def holds(self) -> bool:
        at_most = self.relation == "at most"
        return bool(self.value <= self.bound if at_most else self.value >= self.bound)
