"""A track's confidence in each frame: its own, lowered where its masks show the signs of a tracking error.

It comes from the stored masks and the record alone, so it holds for every method and after every edit.
"""

from typing import TYPE_CHECKING

import numpy as np

from coseg.files import Array
from coseg.result.layers import stored_measures
from coseg.result.measures import measure

if TYPE_CHECKING:
    from coseg.result.snapshot import Snapshot

ROW = np.dtype([("index", "i8"), ("track", "i8"), ("confidence", "f8")])

BLOCK = 256  # frames that are worked out together
TOUCHING, PRESSED = 0.8, 0.5  # the factors at the least contact, and at a border as long as the object is wide
USUAL_GROWTH = 1.25  # the ratio of areas in neighbouring frames that costs nothing
WORST_JUMP = 0.4
BESIDE_GAP = (0.7, 0.85)  # the factors one and two frames from a gap


def block_confidence(result: Snapshot, name: str, block: int) -> Array:
    """A ROW for each track in each of a video's frames from `block * BLOCK` to the next block, in order."""
    video = result.video(name)
    margin = len(BESIDE_GAP)  # to see jumps and gaps at the block's ends
    start, stop = max(block * BLOCK - margin, 0), min((block + 1) * BLOCK + margin, len(video.frames))
    every = result.spans_in(name)
    _, starts, stops, owners = every
    spans = every[:, (starts < stop) & (stops > start)]
    if not spans.size:
        return np.zeros(0, ROW)
    ids = np.unique(spans[3])
    areas, borders = _sum_by_track(_measures(result, name, spans, start, stop), ids, stop - start)
    earlier, later = np.isin(ids, owners[starts < start]), np.isin(ids, owners[stops > stop])
    factors = _jump_factors(areas) * _gap_factors(areas > 0, earlier, later)
    if not video.options.get("scene"):  # where the background has tracks, everything touches
        factors *= _contact_factors(areas, borders)
    own = [result.record.tracks[number].confidence for number in ids.tolist()]
    places, columns = np.nonzero(areas)
    rows = np.zeros(len(places), ROW)
    rows["index"], rows["track"] = start + places, ids[columns]
    rows["confidence"] = (factors * own)[places, columns].round(3)
    return np.compress(rows["index"] // BLOCK == block, rows)


def _measures(result: Snapshot, name: str, spans: Array, start: int, stop: int) -> Array:
    """The rows of `measure` for frames `start` to `stop`, in track ids, with 0 for a piece that is no track's."""
    base = result.video(name).layers[0]
    pieces = np.unique(spans[0])
    column_of = np.zeros(max(pieces[-1], base.pieces) + 1, np.int64)
    column_of[pieces] = np.arange(1, len(pieces) + 1)
    owners = np.zeros((stop - start, len(pieces) + 1), np.int32)
    for piece, first, after, track in spans.T.tolist():
        owners[max(first - start, 0) : after - start, column_of[piece]] = track
    rows = stored_measures(result.path, base, start, stop)
    is_border = rows[:, 1] != rows[:, 2]
    rows[:, 1:3] = owners[rows[:, :1], column_of[rows[:, 1:3]]]
    rows = rows[is_border == (rows[:, 1] != rows[:, 2])]  # two pieces of one track have no border
    # Where an added layer covers the run's, its stored measures no longer hold.
    layered = np.flatnonzero(owners[:, 1:][:, pieces > base.pieces].any(1))
    if len(layered):
        exact = measure([result.runs(name, start + place) for place in layered.tolist()])
        exact[:, 0] = layered[exact[:, 0]]
        rows = np.concatenate([rows[~np.isin(rows[:, 0], layered)], exact])
    return rows


def _sum_by_track(rows: Array, ids: Array, length: int) -> tuple[Array, Array]:
    """(frames, tracks) twice: each track's area, and the length of its border with other tracks."""
    places, first, second, pixels = rows[(rows[:, 1] > 0) & (rows[:, 2] > 0)].T
    areas, borders = np.zeros((2, length, len(ids)))
    own = first == second
    np.add.at(areas, (places[own], np.searchsorted(ids, first[own])), pixels[own])
    for side in (first, second):
        np.add.at(borders, (places[~own], np.searchsorted(ids, side[~own])), pixels[~own])
    return areas, borders


def _contact_factors(areas: Array, borders: Array) -> Array:
    pressure = np.minimum(borders / np.sqrt(np.maximum(areas, 1)), 1)
    return np.where(borders > 0, TOUCHING + (PRESSED - TOUCHING) * pressure, 1)


def _jump_factors(areas: Array) -> Array:
    """Both frames of a jump are lowered, since either may be the wrong one."""
    smaller, larger = np.minimum(areas[:-1], areas[1:]), np.maximum(areas[:-1], areas[1:])
    steps = np.where(smaller > 0, np.clip(USUAL_GROWTH * smaller / np.maximum(larger, 1), WORST_JUMP, 1), 1)
    steps = np.pad(steps, ((1, 1), (0, 0)), constant_values=1)
    return np.asarray(np.minimum(steps[:-1], steps[1:]))


def _gap_factors(present: Array, earlier: Array, later: Array) -> Array:
    """`earlier` and `later` say which tracks show before and after the frames of `present`."""
    begun = earlier | np.logical_or.accumulate(present)
    unfinished = later | np.logical_or.accumulate(present[::-1])[::-1]
    gaps = begun & unfinished & ~present
    factors = np.ones(present.shape)
    for distance, factor in reversed(list(enumerate(BESIDE_GAP, 1))):
        factors[distance:][gaps[:-distance]] = factor
        factors[:-distance][gaps[distance:]] = factor
    return factors
