"""DAVIS's boundary measure F, and the scores of individuals: J and F by object, and IDF1."""

from collections import Counter
from dataclasses import dataclass, field

import cv2
import numpy as np
from scipy.optimize import linear_sum_assignment

from coseg.evaluate.hota import MATCH, identified_frames
from coseg.files import Array
from coseg.result.record import VOID
from coseg.vision.regions import box_of, grow, iou, within

TOLERANCE = 0.008  # of the diagonal


def _boundary(mask: Array) -> Array:
    padded = np.pad(mask, ((0, 1), (0, 1)), "edge")
    return np.asarray((mask != padded[:-1, 1:]) | (mask != padded[1:, :-1]) | (mask != padded[1:, 1:]))


def _tolerance(image: Array) -> int:
    return int(np.ceil(TOLERANCE * np.hypot(*image.shape)))


def boundary_f(true: Array, found: Array) -> float:
    radius = _tolerance(true)
    window = within(grow(box_of(true | found), 2, 2, true.shape))
    edges = [_boundary(mask[window]) for mask in (true, found)]
    if not all(edge.any() for edge in edges):
        return float(not any(edge.any() for edge in edges))
    disk = (np.hypot(*np.mgrid[-radius : radius + 1, -radius : radius + 1]) <= radius).astype(np.uint8)
    near = [cv2.dilate(edge.view(np.uint8), disk) for edge in edges]
    recall, precision = near[1][edges[0]].mean(), near[0][edges[1]].mean()
    return float(2 * precision * recall / (precision + recall)) if precision + recall else 0.0


@dataclass
class Individuals:
    """One video's true individuals against its tracks, frame by frame."""

    frames: int = 0
    true: Counter[int] = field(default_factory=Counter)  # frames in which each shows
    found: Counter[int] = field(default_factory=Counter)
    pairs: dict[tuple[int, int], Array] = field(default_factory=dict)  # frames together; sums of J, F and matches

    def add(self, true: Array, found: Array) -> None:
        counted = true != VOID
        masks = [
            {int(n): (image == n) & counted for n in np.unique(image[counted & (image > 0)])} for image in (true, found)
        ]
        self.frames += 1
        self.true.update(masks[0].keys())
        self.found.update(masks[1].keys())
        for individual, wanted in masks[0].items():
            reach = _tolerance(true) + 2
            near = set(np.unique(found[within(grow(box_of(wanted), reach, reach, true.shape))]).tolist())
            for track, given in masks[1].items():
                row = np.array([1.0, 0, 0, 0])
                if track in near:  # J and F are 0 for the others, which in a crowd are nearly all
                    overlap = iou(wanted, given)
                    row[1:] = overlap, boundary_f(wanted, given), overlap >= MATCH
                self.pairs[individual, track] = self.pairs.get((individual, track), 0) + row

    def _table(self) -> Array:
        """(individuals, tracks and as many empty ones as there are individuals, 4)."""
        tracks = [*self.found, *[0] * len(self.true)]
        rows = [self.pairs.get((individual, track), np.zeros(4)) for individual in self.true for track in tracks]
        return np.reshape(rows, (len(self.true), len(tracks), 4))

    def j_and_f(self) -> Array:
        """(individuals, 2), as in DAVIS 2017's unsupervised task: a frame in which neither shows scores 1."""
        table = self._table()
        shown = np.add.outer(list(self.true.values()), [*self.found.values(), *[0] * len(self.true)])
        scores = (table[..., 1:3] + (self.frames - shown + table[..., 0])[..., None]) / self.frames
        return np.asarray(scores[linear_sum_assignment(scores.sum(-1), maximize=True)])

    def identity_counts(self) -> tuple[float, int]:
        """The numerator and denominator of IDF1 (Ristani et al. 2016)."""
        return 2 * identified_frames(self._table()[..., 3]), self.true.total() + self.found.total()
