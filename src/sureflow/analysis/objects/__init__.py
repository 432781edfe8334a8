"""Moving objects: motion finds them, appearance outlines them, and tracks name them."""
