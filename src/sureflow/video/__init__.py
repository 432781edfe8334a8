"""Whole clips, from a source to their outputs."""
