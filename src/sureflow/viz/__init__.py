"""Pictures of flow, drawn with NumPy and Pillow. Nothing here loads Numba.

`colour_flow` gives bare pixels. The other functions give a labelled `PIL.Image.Image`, which shows
itself in a notebook. Black always means unknown.
"""

from sureflow.viz.arrows import arrow_picture
from sureflow.viz.colours import colour_flow, flow_scale
from sureflow.viz.pictures import error_picture, flow_picture, sheet, sigma_picture

__all__ = [
    "arrow_picture",
    "colour_flow",
    "error_picture",
    "flow_picture",
    "flow_scale",
    "sheet",
    "sigma_picture",
]
