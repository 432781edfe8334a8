"""Videos, animations and cameras, through PyAV."""
