"""The algorithms of the two papers; docs/papers.md maps their equations to these files."""

from sureflow.papers.methods.coarse_to_fine import Method, solve

__all__ = ["Method", "solve"]
