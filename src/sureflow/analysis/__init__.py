"""From flow to answers: camera motion, moving objects, time to collision and measurements."""
