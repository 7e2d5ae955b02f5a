"""Scores of tracks by their boxes: HOTA (Luiten et al. 2021) and IDF1 (Ristani et al. 2016)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from coseg.files import Array

THRESHOLDS = np.arange(1, 20) / 20  # the IoUs that HOTA is averaged over
MATCH = 0.5  # the IoU at which a track and an individual coincide in a frame, for IDF1
EPSILON = np.finfo(float).eps  # so that an IoU that equals a threshold is not lost to rounding


@dataclass(frozen=True)
class Overlaps:
    """One frame's individuals and tracks, and the IoU of each pair."""

    true: Array
    found: Array
    ious: Array


@dataclass(frozen=True)
class Matches:
    """What one video adds to the scores."""

    boxes: int  # true and found together
    hits: Array  # true positives, at each threshold
    association: Array  # the sum of the true positives' association scores, at each threshold
    identified: float  # IDF1's true positives


def identified_frames(coinciding: Array) -> float:
    """IDF1's true positives, from the frames in which each individual and each track coincide."""
    return float(coinciding[linear_sum_assignment(coinciding, maximize=True)].sum())


def match_tracks(frames: Sequence[Overlaps]) -> Matches:
    """Pair each frame's boxes so as to favour the tracks and individuals that go together over the whole video."""
    individuals, true_lengths = np.unique(np.concatenate([frame.true for frame in frames]), return_counts=True)
    tracks, found_lengths = np.unique(np.concatenate([frame.found for frame in frames]), return_counts=True)
    lengths = np.add.outer(true_lengths, found_lengths)
    cells = [np.ix_(np.searchsorted(individuals, frame.true), np.searchsorted(tracks, frame.found)) for frame in frames]

    together, coinciding = np.zeros((2, *lengths.shape))
    for frame, cell in zip(frames, cells, strict=True):
        rivals = frame.ious.sum(0) + frame.ious.sum(1, keepdims=True) - frame.ious
        together[cell] += frame.ious / np.maximum(rivals, EPSILON)
        coinciding[cell] += frame.ious >= MATCH
    alignment = together / (lengths - together)

    pairs, ious = [], []
    for frame, cell in zip(frames, cells, strict=True):
        rows, columns = linear_sum_assignment(alignment[cell] * frame.ious, maximize=True)
        pairs.append(cell[0][rows, 0] * len(tracks) + cell[1][0, columns])
        ious.append(frame.ious[rows, columns])
    pair, iou = np.concatenate(pairs), np.concatenate(ious)

    hits, association = np.zeros((2, len(THRESHOLDS)))
    for place, threshold in enumerate(THRESHOLDS):
        matched, counts = np.unique(pair[iou >= threshold - EPSILON], return_counts=True)
        hits[place] = counts.sum()
        association[place] = (counts**2 / (lengths.flat[matched] - counts)).sum()
    return Matches(int(true_lengths.sum() + found_lengths.sum()), hits, association, identified_frames(coinciding))


def track_scores(videos: Sequence[Matches]) -> dict[str, float | None]:
    """The scores of these videos together. There are none where there is no box, true or found."""
    names = ("hota", "det_a", "ass_a", "box_idf1")
    boxes = sum(video.boxes for video in videos)
    if not boxes:
        return dict.fromkeys(names)
    hits = np.sum([video.hits for video in videos], axis=0)
    detection = hits / (boxes - hits)
    association = np.sum([video.association for video in videos], axis=0) / np.maximum(hits, 1)
    idf1 = 2 * sum(video.identified for video in videos) / boxes
    scores = np.sqrt(detection * association).mean(), detection.mean(), association.mean(), idf1
    return dict(zip(names, map(float, scores), strict=True))
