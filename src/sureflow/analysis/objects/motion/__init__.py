"""First: what the camera and the scenery do, and so what each cell does by itself."""
