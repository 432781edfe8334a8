"""Share each frame's blobs among the tracks, so that an object keeps its id among others."""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from sureflow.analysis.objects.blobs import FIELDS, Blob
from sureflow.analysis.objects.cells import CELL, Labels
from sureflow.analysis.objects.motion import CellMotion
from sureflow.analysis.objects.splitting import watched
from sureflow.analysis.objects.tracks import Track
from sureflow.analysis.samples import Window
from sureflow.flow import Floats

_PATIENCE = 40  # frames for which an unseen object may come back
_EXPECTED = 12  # frames for which its box still claims cells
_LEAST_OVERLAP = 0.15  # of the smaller of a track and a blob
_LEAST_VISIBLE = 0.2  # of a track's area, for it to be told apart within a blob
_LEAST_CELLS = 4
_LEAST_SEEDS, _SEEDED = 2, 0.01  # of a track that is moving: cells, and a share of them
_PROOF, _PROOF_SHARE = 30, 0.15  # seeds over all its frames that earn a track an id; of its area
_AT_ONCE = 3  # times as many
_ALIKE = 0.45  # likeness of a new track and a lost one
_RIDING = 10  # frames for which a track may lie on an older one
_CREDIT, _MOST_CREDIT = 4, 150  # frames that an object may rest: for each that it moved, and in all
_GHOST = 0.25  # of the other half's speed
_FRAGMENT = 0.1  # of a track's area: what is smaller and next to it is a piece of it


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
    camera = motion.scenery.plane.inside
    tracks = [track.predicted(_shift(camera, track), pace) for track in before.tracks]
    parts, company, unclaimed = _shared_out(tracks, numbers, blobs)
    seen, unseen = [], []
    for k, track in enumerate(tracks):
        if sum(part.area for part in parts[k]) >= _LEAST_CELLS:
            others = [tracks[other] for other in company[k]]
            seen += _sighted(track, Blob.joined(parts[k]), others, motion.scenery.window)
        elif track.id and track.unseen < _PATIENCE and _in_view(track, numbers.shape):
            unseen.append(track._replace(merged=track.merged or bool(company[k])))
    seen += [Sighting(Track.of(blob), blob, False) for blob in unclaimed]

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


def _shared_out(
    tracks: list[Track], numbers: Labels, blobs: dict[int, Blob]
) -> tuple[dict[int, list[Blob]], dict[int, set[int]], list[Blob]]:
    """By each track's index, its cells and the tracks that it touches; then the blobs left over."""
    claims = defaultdict(list)
    for k, track in enumerate(tracks):
        for number in _claimed(track, numbers, blobs):
            claims[number].append(k)
    parts: dict[int, list[Blob]] = defaultdict(list)
    company: dict[int, set[int]] = defaultdict(set)
    for number, claimants in claims.items():
        shares = _divided(blobs[number], {k: tracks[k] for k in claimants})
        for k in claimants:
            parts[k] += [shares[k]] if k in shares else []
            company[k] |= shares.keys() - {k}
    return parts, company, [blob for number, blob in blobs.items() if number not in claims]


def _claimed(track: Track, numbers: Labels, blobs: dict[int, Blob]) -> list[int]:
    """The blobs that lie well within a track's box, and the scraps beside it."""
    if track.unseen > _EXPECTED:
        return []
    beside = numbers[track.box.window(track.area**0.5 / 4)]
    claimed = []
    for number in np.bincount(beside.ravel()).nonzero()[0].tolist():
        if (blob := blobs.get(number)) is None:
            continue
        within = np.count_nonzero(numbers[track.box.window(0.5)] == number)
        if blob.area < _FRAGMENT * track.area or within > _LEAST_OVERLAP * min(
            track.area, blob.area
        ):
            claimed.append(number)
    return claimed


def _divided(blob: Blob, tracks: dict[int, Track]) -> dict[int, Blob]:
    """Each cell goes to the track that it suits best. A track that gets too few is hidden."""
    settled = {k: track for k, track in tracks.items() if track.id and track.riding < _RIDING}
    tracks = settled or dict([max(tracks.items(), key=lambda item: item[1].area)])
    keys = list(tracks)
    if len(keys) > 1:
        costs = np.array([track.costs(blob) for track in tracks.values()])
    while len(keys) > 1:
        owners = costs.argmin(axis=0)
        visible = np.bincount(owners, minlength=len(keys)) / [tracks[k].area for k in keys]
        if visible.min() >= _LEAST_VISIBLE:
            return {k: blob[owners == place] for place, k in enumerate(keys)}
        costs = np.delete(costs, visible.argmin(), axis=0)
        del keys[visible.argmin()]
    return {keys[0]: blob}


def _sighted(track: Track, blob: Blob, others: list[Track], window: Window) -> list[Sighting]:
    """One sighting; two if the track turns out to hold two objects; none if it has come to rest."""
    at_edge = blob.touches_edge(window)
    moves = blob.seeds >= max(_LEAST_SEEDS, _SEEDED * blob.area)
    credit = min(track.credit + _CREDIT, _MOST_CREDIT) if moves else track.credit - 1
    if credit < 0:
        return []
    riding = track.riding + 1 if any(_lies_on(track, other) for other in others) else 0
    track = track.seen(blob, bool(others), at_edge)._replace(credit=credit, riding=riding)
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
        new = Track.of(half)._replace(age=2, credit=track.credit, seeds=track.seeds)
        new = new._replace(merged=len(halves) > 1)
        sightings.append(Sighting(new, half, half.touches_edge(window)))
    heir, *rest = sorted(sightings, key=lambda each: -each.track.likeness(track))
    return [heir._replace(track=heir.track._replace(id=track.id, age=track.age)), *rest]


def _lies_on(track: Track, other: Track) -> bool:
    apart, size = track.box.centre - other.box.centre, other.box.size
    near = abs(apart.real) < 0.3 * size.real and abs(apart.imag) < 0.3 * size.imag
    return near and (other.age, track.id) > (track.age, other.id)


def _recognised(track: Track, unseen: list[Track]) -> int | None:
    """The index of the lost track that a new one continues, by looks and place."""
    scores = {}
    for k, lost in enumerate(unseen):
        if (distance := lost.distance(track)) < 1 and (likeness := lost.likeness(track)) > _ALIKE:
            scores[k] = likeness - 0.3 * distance
    return max(scores, key=scores.__getitem__, default=None)


def _resumed(lost: Track, new: Track) -> Track:
    """A new track with a lost one's id, and all that was known of its looks and size."""
    ours, theirs = new.box.size, lost.box.size
    size = complex(max(ours.real, theirs.real), max(ours.imag, theirs.imag))
    box, area = new.box._replace(size=size), max(new.area, lost.area)
    return new._replace(
        box=box, area=area, appearance=lost.appearance, id=lost.id, age=lost.age, credit=lost.credit
    )
