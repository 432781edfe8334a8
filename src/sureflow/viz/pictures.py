"""Labelled pictures of flow, error and uncertainty, and the sheet that shows every field."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from sureflow.flow import Bools, Floats, Flow, FlowLike, as_flow
from sureflow.metrics import endpoint_error
from sureflow.viz.colours import (
    UNKNOWN,
    Colour,
    Pixels,
    backdrop,
    colour_flow,
    colour_lengths,
    flow_scale,
)
from sureflow.viz.layout import (
    fit,
    grid,
    length_legend,
    missing_note,
    panel,
    unknown_notes,
    wheel_legend,
)

BOUNDARY: Colour = (255, 230, 0)
OCCLUDED: Colour = (0, 105, 230)


def flow_picture(flow: FlowLike, scale: float | None = None) -> Image.Image:
    """Draw `colour_flow`, with the wheel and its scale as a legend."""
    flow = as_flow(flow)
    scale = flow_scale(flow, scale)
    notes = ["hue is direction, white is still, darker is past the rim", *unknown_notes(flow.valid)]
    title = "Scene cut: this flow means nothing" if flow.cut else "Flow"
    return panel(fit(colour_flow(flow, scale)), title, notes, wheel_legend(scale))


def error_picture(flow: FlowLike, truth: FlowLike) -> Image.Image:
    """Draw the endpoint error against the truth, with a logarithmic colour bar."""
    return _length_panel(endpoint_error(flow, truth), "Endpoint error")


def sigma_picture(flow: FlowLike) -> Image.Image:
    """Draw `Flow.sigma`, on the same colour bar as `error_picture`."""
    flow, title = as_flow(flow), "Uncertainty (sigma)"
    if flow.sigma is None:
        return panel(fit(backdrop(None, flow.shape, 150, 255)), title, [missing_note("covariance")])
    return _length_panel(np.where(flow.valid, flow.sigma, np.float32(np.nan)), title)


def sheet(
    flow: FlowLike, frame: ArrayLike | None = None, scale: float | None = None
) -> Image.Image:
    """Draw four panels: the frame with its motion boundaries, flow, sigma and occlusion.

    A panel whose field is None says so.

    Parameters
    ----------
    flow : Flow or (H, W, 2) array
    frame : array, optional
        The first frame, to show behind boundaries and occlusion.
    scale : float, optional
        As for `colour_flow`.
    """
    flow = as_flow(flow)
    dark, pale = backdrop(frame, flow.shape, 30, 190), backdrop(frame, flow.shape, 150, 255)
    panels = [
        _marked_panel(flow, "boundaries", dark, "Motion boundaries", "yellow", BOUNDARY),
        flow_picture(flow, scale),
        sigma_picture(flow),
        _marked_panel(flow, "occluded", pale, "Occluded in the second frame", "blue", OCCLUDED),
    ]
    return grid(panels, columns=2)


def _length_panel(lengths: Floats, title: str) -> Image.Image:
    known = ~np.isnan(lengths)
    values = lengths[known]
    summary = (
        [f"mean {values.mean():.2f} px, median {np.median(values):.2f} px"] if values.size else []
    )
    notes = summary + unknown_notes(known)
    return panel(fit(colour_lengths(lengths)), title, notes, length_legend())


def _marked_panel(
    flow: Flow, field: str, pixels: Pixels, title: str, colour_name: str, colour: Colour
) -> Image.Image:
    marked: Bools | None = getattr(flow, field)
    if marked is None:
        notes = [missing_note(field)]
    else:
        pixels[marked] = colour
        notes = [f"{colour_name}: {(marked & flow.valid).mean():.1%} of pixels"]
    pixels[~flow.valid] = UNKNOWN
    return panel(fit(pixels), title, notes + unknown_notes(flow.valid))
