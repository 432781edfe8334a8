"""Dense optical flow in real time on a CPU, with sharp boundaries and honest uncertainty.

Flow is (u, v) = (right, down), in pixels, from the first frame to the second, on the first
frame's grid.
"""

import lazy_loader

# The public names are listed in __init__.pyi. Each loads on first use, since Numba is slow to load.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
