"""Image operations that the engine and the methods share."""
