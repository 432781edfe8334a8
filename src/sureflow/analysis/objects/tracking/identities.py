"""Begin, name, split and end tracks, so that each object keeps one id."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from sureflow.analysis.objects.cells import CELL, Labels
from sureflow.analysis.objects.motion.cell_motion import CellMotion
from sureflow.analysis.objects.tracking.assignment import share_out
from sureflow.analysis.objects.tracking.blobs import FIELDS, Blob
from sureflow.analysis.objects.tracking.splitting import watched
from sureflow.analysis.objects.tracking.tracks import Track
from sureflow.analysis.samples import Window
from sureflow.flow import Floats

_PATIENCE = 40  # frames for which an unseen object may come back
_LEAST_CELLS = 4
_LEAST_SEEDS, _SEEDED = 2, 0.01  # of a track that is moving: cells, and a share of them
_PROOF, _PROOF_SHARE = 30, 0.15  # seeds over all its frames that earn a track an id; of its area
_AT_ONCE = 3  # times as many
_ALIKE, _NEARNESS = 0.45, 0.3  # likeness of a new track and a lost one; the weight of distance
_ON = 0.3  # of a box, within which another's centre lies on it
_REST, _LONGEST_REST = 4, 150  # frames that an object may rest: for each that it moved, and in all
_GHOST = 0.25  # of the other half's speed


class Sighting(NamedTuple):
    """A track in one frame, with its cells."""

    track: Track
    blob: Blob
    at_edge: bool


class Identities(NamedTuple):
    """The tracks, how many ids have been given, and whether the shot has had a flow."""

    tracks: tuple[Track, ...] = ()
    given: int = 0
    begun: bool = False


def identify(
    before: Identities, numbers: Labels, blobs: dict[int, Blob], motion: CellMotion, pace: float
) -> tuple[Identities, list[Sighting]]:
    """The tracks after a frame, and those seen in it.

    `numbers` maps the `blobs`, and `pace` is this interval over the last one.
    """
    camera, window = motion.scenery.plane.inside, motion.scenery.window
    tracks = [track.predicted(_shift(camera, track), pace) for track in before.tracks]
    parts, company, unclaimed = share_out(tracks, numbers, blobs)
    seen, unseen = [], []
    for k, track in enumerate(tracks):
        if sum(part.area for part in parts[k]) >= _LEAST_CELLS:
            others = [tracks[other] for other in company[k]]
            seen += _sighted(track, Blob.joined(parts[k]), others, window)
        elif track.id and track.unseen < _PATIENCE and _in_view(track, numbers.shape):
            unseen.append(track._replace(merged=track.merged or bool(company[k])))
    seen += [Sighting(Track.of(blob), blob, blob.touches_edge(window)) for blob in unclaimed]

    count, first = before.given, not before.begun
    for k, (track, blob, at_edge) in enumerate(seen):
        if not track.id and _is_proved(track, first):
            if (lost := _recognised(track, unseen)) is None:
                count += 1
                track = track._replace(id=count)
            else:
                track = _resumed(unseen.pop(lost), track)
            seen[k] = Sighting(track, blob, at_edge)
    tracks = [*(each.track for each in seen), *unseen]
    return Identities(tuple(tracks), count, begun=True), seen


def compile_identities() -> None:
    """So that the first object to come stalls nothing."""
    blob = Blob(np.zeros((1, len(FIELDS)), np.float32), 1)
    Track.of(blob).costs(blob)
    watched(Track.of(blob), blob)


def _is_proved(track: Track, first: bool) -> bool:
    """It takes two frames. But a shot's `first` flow may be its only one, and much must then do."""
    needed = max(_PROOF, _PROOF_SHARE * track.area)
    return track.seeds >= needed if track.age else first and track.seeds >= _AT_ONCE * needed


def _shift(camera: Floats, track: Track) -> complex:
    """How the scenery has moved at a track, in cells."""
    _, rows, columns = camera.shape
    x, y = int(track.box.centre.real), int(track.box.centre.imag)
    u, v = camera[:, min(max(y, 0), rows - 1), min(max(x, 0), columns - 1)].tolist()
    return -complex(u, v) / CELL


def _in_view(track: Track, shape: tuple[int, ...]) -> bool:
    centre = track.box.centre
    return track.unseen < 2 or (0 < centre.real < shape[1] - 1 and 0 < centre.imag < shape[0] - 1)


def _sighted(track: Track, blob: Blob, others: list[Track], window: Window) -> list[Sighting]:
    """One sighting; two if the track turns out to hold two objects; none if it has come to rest."""
    at_edge = blob.touches_edge(window)
    moves = blob.seeds >= max(_LEAST_SEEDS, _SEEDED * blob.area)
    rest = min(track.rest + _REST, _LONGEST_REST) if moves else track.rest - 1
    if rest < 0:
        return []
    overlapped = track.overlapped + 1 if any(_lies_on(track, other) for other in others) else 0
    track = track.seen(blob, bool(others), at_edge)._replace(rest=rest, overlapped=overlapped)
    track, part = watched(track, blob)
    if part is None or not track.id:
        return [Sighting(track, blob, at_edge)]
    return _split(track, [blob[part], blob[~part]], window)


def _split(track: Track, halves: list[Blob], window: Window) -> list[Sighting]:
    """The half that looks most like the track keeps its id. One that lies still is a ghost."""
    fastest = max(abs(half.velocity) for half in halves)
    halves = [half for half in halves if half.seeds or abs(half.velocity) >= _GHOST * fastest]
    sightings = []
    for half in halves:
        new = Track.of(half)._replace(age=2, rest=track.rest, seeds=track.seeds)
        new = new._replace(merged=len(halves) > 1)
        sightings.append(Sighting(new, half, half.touches_edge(window)))
    heir, *rest = sorted(sightings, key=lambda each: -each.track.likeness(track))
    return [heir._replace(track=heir.track._replace(id=track.id, age=track.age)), *rest]


def _lies_on(track: Track, other: Track) -> bool:
    apart, size = track.box.centre - other.box.centre, other.box.size
    near = abs(apart.real) < _ON * size.real and abs(apart.imag) < _ON * size.imag
    return near and (other.age, track.id) > (track.age, other.id)


def _recognised(track: Track, unseen: list[Track]) -> int | None:
    """The index of the lost track that a new one continues, by looks and place."""
    scores = {}
    for k, lost in enumerate(unseen):
        if (distance := lost.distance(track)) < 1 and (likeness := lost.likeness(track)) > _ALIKE:
            scores[k] = likeness - _NEARNESS * distance
    return max(scores, key=scores.__getitem__, default=None)


def _resumed(lost: Track, new: Track) -> Track:
    """A new track with a lost one's id, and all that was known of its looks and size."""
    ours, theirs = new.box.size, lost.box.size
    size = complex(max(ours.real, theirs.real), max(ours.imag, theirs.imag))
    box, area = new.box._replace(size=size), max(new.area, lost.area)
    return new._replace(
        box=box, area=area, appearance=lost.appearance, id=lost.id, age=lost.age, rest=lost.rest
    )
