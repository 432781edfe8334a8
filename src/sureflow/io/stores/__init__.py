"""Runs of flows: a Zarr store, or a folder of flow files."""
