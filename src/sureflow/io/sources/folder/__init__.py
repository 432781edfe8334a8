"""Folders and globs: which files are frames, and in what order."""
