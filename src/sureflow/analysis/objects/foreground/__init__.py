"""Second: which cells belong to objects."""
