"""The fields beside the vectors. They are worked out on first use, from what the engine left."""
