"""One step of the object tracker: from a pair of frames and their flow to the objects.

A step reads a `Memory` and makes a new one, so an interrupt leaves the old one whole.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow._runtime.threads import run, thread_count
from sureflow.analysis.objects.cells import CELL, Labels
from sureflow.analysis.objects.foreground.background import (
    Background,
    compare_background,
    empty_background,
    learning_step,
)
from sureflow.analysis.objects.foreground.colours import no_colours
from sureflow.analysis.objects.foreground.evidence import (
    Evidence,
    carried_belief,
    no_belief,
    settling_step,
    weigh_cells,
)
from sureflow.analysis.objects.foreground.movers import Movers, find_movers, no_movers
from sureflow.analysis.objects.motion.cell_motion import CellMotion
from sureflow.analysis.objects.motion.scenery import Scenery, compile_scenery
from sureflow.analysis.objects.outlines import Outline, draw_outlines
from sureflow.analysis.objects.picture import Picture
from sureflow.analysis.objects.scene import MovingObject
from sureflow.analysis.objects.speeds import Speedometer
from sureflow.analysis.objects.tracking.blobs import Box, X, Y
from sureflow.analysis.objects.tracking.grouping import find_blobs
from sureflow.analysis.objects.tracking.identities import (
    Identities,
    Sighting,
    compile_identities,
    identify,
)
from sureflow.flow import Bools, Floats
from sureflow.frames import FramePair
from sureflow.imaging.planes import Planes


class Memory(NamedTuple):
    """What the frames since the last scene cut have shown."""

    picture: Picture
    scenery: Scenery | None
    belief: Planes
    movers: Movers
    background: Background
    colours: Floats
    identities: Identities
    owners: Labels
    """Each cell's object, by its place from 1 in `ids`; -1 for one that has no id yet."""
    ids: list[int]

    @property
    def taken(self) -> Bools:
        """The cells of objects, and of what may prove to be one."""
        taken: Bools = self.owners != 0
        return taken

    def outlines(self, pair: FramePair) -> tuple[Labels, list[Outline | None]]:
        """In the pair's first frame."""
        return draw_outlines(
            pair.first, pair.valid, self.picture, self.belief, self.owners, self.ids
        )


class Timing(NamedTuple):
    """Of a step from one picture to the next."""

    pace: float
    """Its length over the last step's."""
    share: float
    """Of it that lies after the last frame: under 1 if frames between were blank."""


def first_memory(picture: Picture, ids_given: int) -> Memory:
    """After the first frame of a shot."""
    shape = picture.colour.shape
    blank = no_belief(shape), no_movers(shape), empty_background(picture), no_colours()
    return Memory(picture, None, *blank, Identities((), ids_given), np.zeros(shape, np.int32), [])


def detect(
    before: Memory,
    pair: FramePair,
    picture: Picture,
    motion: CellMotion,
    timing: Timing,
    threads: int,
) -> tuple[Memory, Labels, tuple[MovingObject, ...]]:
    """The objects in the `pair`'s first frame, which is the later one."""
    if before.scenery is None:
        compile_scenery()
        compile_identities()
    threads = thread_count(threads, before.owners.size)  # the cells are few
    carried = carried_belief(before.belief, motion, threads)
    background, change = compare_background(before.background, picture, motion, carried, threads)
    movers = find_movers(before.movers, motion, carried, change, threads)
    evidence = Evidence(movers.seeds, change, carried)
    odds, _, colours = foreground = weigh_cells(picture, motion, evidence, before.colours, threads)

    blobs = find_blobs(foreground, picture.colour, motion)
    identities, sightings = identify(before.identities, *blobs, motion, timing.pace)
    named, owners = _owners(sightings, odds.shape)
    belief, settling = settling_step(odds, owners)
    run([settling, learning_step(background, picture, motion, belief)], threads)

    ids = [each.track.id for each in named]
    after = Memory(
        picture, motion.scenery, belief, movers, background, colours, identities, owners, ids
    )
    labels, outlines = after.outlines(pair)
    speedometer = Speedometer((picture, before.picture), motion, labels, timing.share)
    objects = tuple(
        _described(sighting, outline, speedometer, pair.shape)
        for sighting, outline in zip(named, outlines, strict=True)
        if outline
    )
    return after, labels, objects


def _owners(sightings: list[Sighting], shape: tuple[int, int]) -> tuple[list[Sighting], Labels]:
    """Those with an id, in its order, and the map for `Memory.owners`."""
    owners, named = np.zeros(shape, np.int32), []
    for each in sorted(sightings, key=lambda each: each.track.id):
        if each.track.id:
            named.append(each)
        places = each.blob.cells.astype(np.intp)
        owners[places[:, Y], places[:, X]] = len(named) or -1
    return named, owners


def _in_pixels(box: Box, shape: tuple[int, int]) -> tuple[int, int, int, int] | None:
    """As far as it lies within the frame."""
    rows, columns = box.window(scale=CELL)
    height, width = len(range(shape[0])[rows]), len(range(shape[1])[columns])
    return (columns.start, rows.start, width, height) if width and height else None


def _described(
    sighting: Sighting, outline: Outline, speedometer: Speedometer, shape: tuple[int, int]
) -> MovingObject:
    track, blob, at_edge = sighting
    hidden = track.merged or not track.shows_whole(blob)
    box = (hidden and _in_pixels(track.box, shape)) or outline.box
    flags = track.merged or bool(track.bimodal), at_edge
    return MovingObject(track.id, box, outline.centre, outline.area, speedometer(sighting), *flags)
