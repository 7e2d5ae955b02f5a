"""Candidates, and the tracklets that they form within one chunk."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from coseg.files import Array
from coseg.vision.masks import Mask
from coseg.vision.regions import Box


class Source(IntEnum):
    CHANGE = 0
    DETECTOR = 1
    SALIENCY = 2
    EXEMPLAR = 3


class Contrast(NamedTuple):
    """A mask against a still camera's background. All are 0 where there is none."""

    changed: float = 0.0  # the share of its pixels that have changed
    strength: float = 0.0  # log of their mean difference over the threshold
    noise: float = 0.0  # log of the threshold
    surroundings: float = 0.0  # the share of the pixels around it that have changed
    edge: float = 0.0  # log of how much sharper its outline is in the picture than in the background
    texture: float = 0.0  # the correlation of picture and background within it, which a shadow keeps


class Appearance(NamedTuple):
    embedding: Array
    colours: Array  # as `colour_signature` gives them


@dataclass(frozen=True, eq=False)
class Candidate:
    """A possible object in one picture."""

    mask: Mask
    probability: float = 0.0  # the detector's
    label: int = 0  # the detector's, or 0
    predicted_iou: float = 0.0  # SAM's, or 0 for a mask that it has not outlined
    colours: Array | None = None  # the square root of its colour histogram
    contrast: Contrast | None = None
    box: Box | None = None  # the detector's
    individual: bool = False  # it is known to be one whole object
    at_edge: bool = False  # a blob at the picture's edge, where the parts of what enters may show one by one


@dataclass(eq=False)
class Tracklet:
    """One object through part of a chunk."""

    source: Source
    candidates: dict[int, Candidate]  # by picture
    dense: bool = False  # it has a mask in every picture in which it shows, and not in keyframes alone
    score: float = 0.0  # the probability that it is an object
    moves: bool = False
    features: Array = field(default_factory=lambda: np.zeros(0))  # what the scorer was given
    appearance: Appearance | None = None

    @property
    def indices(self) -> list[int]:
        return sorted(self.candidates)

    @property
    def first(self) -> int:
        return min(self.candidates)

    @property
    def last(self) -> int:
        return max(self.candidates)

    @property
    def masks(self) -> list[Mask]:
        return [self.candidates[index].mask for index in self.indices]

    @property
    def is_outlined(self) -> bool:
        """False while its masks are a detector's boxes."""
        return self.source != Source.DETECTOR or any(each.predicted_iou for each in self.candidates.values())

    @property
    def area(self) -> float:
        return float(np.median([mask.area for mask in self.masks]))

    @property
    def label(self) -> tuple[int, float]:
        """The detector's likeliest label, and the share of the detections' probability that it has."""
        own = [candidate for candidate in self.candidates.values() if candidate.label]
        votes = np.bincount([each.label for each in own], [each.probability for each in own], minlength=1)
        return int(votes.argmax()), float(votes.max() / max(1, len(own)))

    def masks_near(self, index: int, reach: int) -> list[Mask]:
        """Its masks from the pictures on either side of `index`, moved to where it would be then."""
        if index in self.candidates:
            return [self.candidates[index].mask]
        before = max((i for i in range(index - reach, index) if i in self.candidates), default=None)
        after = min((i for i in range(index, index + reach + 1) if i in self.candidates), default=None)
        if self.dense or before is None or after is None:
            return []
        earlier, later = self.candidates[before].mask, self.candidates[after].mask
        step = (later.centre - earlier.centre) / (after - before)
        return [earlier.shifted(step * (index - before)), later.shifted(step * (index - after))]


def masks_in(tracklets: Iterable[Tracklet], index: int) -> list[Mask]:
    return [tracklet.candidates[index].mask for tracklet in tracklets if index in tracklet.candidates]


def shared(tracklet: Tracklet, other: Tracklet, measure: Callable[[Mask, Mask], float]) -> float:
    """The median of a measure over the pictures that have both."""
    both = tracklet.candidates.keys() & other.candidates.keys()
    return float(np.median([measure(tracklet.candidates[i].mask, other.candidates[i].mask) for i in both] or [0]))


def size_of(box: Sequence[float] | Array) -> float:
    """The side of a square of the box's area, by which distances are judged."""
    return float(np.sqrt(max(1.0, (box[2] - box[0]) * (box[3] - box[1]))))


def velocity_at(tracklet: Tracklet, index: int, steps: int = 3) -> Array:
    """Pixels a picture, over the candidates that are nearest to `index`."""
    near = sorted(tracklet.candidates, key=lambda other: abs(other - index))[: steps + 1 if tracklet.dense else 2]
    first, last = min(near), max(near)
    moved = tracklet.candidates[last].mask.centre - tracklet.candidates[first].mask.centre
    return np.asarray(moved / max(1, last - first))
