"""Time to collision: undo the lens and the rotation, find surfaces, and fit their growth."""
