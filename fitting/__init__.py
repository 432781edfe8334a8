"""Fit the engine's weights on generated scenes. Run `python -m fitting --help`."""
