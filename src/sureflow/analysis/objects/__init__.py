"""Moving objects: motion finds them, appearance outlines them, and tracks name them.

`detection.py` lists one frame's steps in order. Start reading there.
"""
