"""TIFF stacks. An axis is taken for time by its name, never by its size."""
