"""Third: which object each of those cells belongs to."""
