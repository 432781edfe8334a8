"""The papers' methods that need more than two frames."""
