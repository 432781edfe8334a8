"""Find where each cell went, and gather the evidence on that match."""
