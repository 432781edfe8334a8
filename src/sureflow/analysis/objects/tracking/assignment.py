"""Share a frame's blobs among the tracks that are expected there."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from sureflow.analysis.objects.cells import Labels
from sureflow.analysis.objects.tracking.blobs import Blob
from sureflow.analysis.objects.tracking.tracks import Track

_EXPECTED = 12  # frames for which an unseen track's box still claims cells
_LEAST_OVERLAP = 0.15  # of the smaller of a track and a blob
_FRAGMENT = 0.1  # of a track's area: what is smaller and next to it is a piece of it
_LEAST_VISIBLE = 0.2  # of a track's area, for it to be told apart within a blob
_OVERLAPPED = 10  # frames for which a track may lie on an older one


def share_out(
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
    reach = track.reach
    beside = numbers[reach.window(track.area**0.5 / 4)]
    claimed = []
    for number in np.bincount(beside.ravel()).nonzero()[0].tolist():
        if (blob := blobs.get(number)) is None:
            continue
        within = np.count_nonzero(numbers[reach.window(0.5)] == number)
        overlaps = within > _LEAST_OVERLAP * min(track.area, blob.area)
        if overlaps or blob.area < _FRAGMENT * track.area:
            claimed.append(number)
    return claimed


def _divided(blob: Blob, tracks: dict[int, Track]) -> dict[int, Blob]:
    """Each cell goes to the track that it suits best. A track that gets too few is hidden."""
    settled = {
        k: track for k, track in tracks.items() if track.id and track.overlapped < _OVERLAPPED
    }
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
