"""Classes for the tracks of all videos, and what those classes make of the doubtful tracks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from coseg.files import Array
from coseg.methods.base import Known
from coseg.methods.classes import find_classes
from coseg.methods.embedding import EMBEDDING
from coseg.methods.hybrid.settings import BALANCED, Settings
from coseg.methods.hybrid.tracks import FIRST, LAST, Track
from coseg.models.labels import NO_OBJECT, WELL_KNOWN
from coseg.vision.vectors import sum_by

WIDTH = EMBEDDING + NO_OBJECT + 1
# Under this metric, two votes add the product of their probabilities if they agree, and take it away if they do not.
METRIC = np.append(np.ones(WIDTH - 1, np.float32), np.float32(-1))
CAR, TRUCK = 3, 8
LASTING = 4  # pictures, which is more than a camera trap's usual burst
VAGUE = 24**2  # pixels, under which an embedding says little


@dataclass(eq=False)
class Entry:
    """A track on its way to a class."""

    video: int
    track: Track
    vector: Array
    group: int = -1
    suggestion: Literal["still", "movement"] | None = None


def with_vote(embedding: Array, label: int, probability: float, weight: float) -> Array:
    """(WIDTH,): an embedding, then one vote."""
    vector = np.zeros(WIDTH, np.float32)
    vector[:EMBEDDING] = embedding
    if label:
        vector[EMBEDDING + label], vector[-1] = probability * (2 * weight) ** 0.5, probability * weight**0.5
    return vector


def _vote_weight(label: int, settings: Settings) -> float:
    """The detector is seldom wrong about people and cars. It calls a rhino an elephant, and every bird a bird."""
    return settings.votes * (2.5 if label in WELL_KNOWN else 1)


def label_of(vector: Array) -> tuple[int, float]:
    """The detector's label in a track's or a class's mean vector, and its probability; 0 and 0 if it has no vote."""
    votes = vector[EMBEDDING : WIDTH - 1]
    if not votes.any():
        return 0, 0.0
    label = int(votes.argmax())
    return label, float(votes[label] / (2 * _vote_weight(label, BALANCED)) ** 0.5) ** 0.5


def vector_of(track: Track, settings: Settings) -> Array:
    label, probability = track.label
    return with_vote(track.embedding, CAR if label == TRUCK else label, probability**2, _vote_weight(label, settings))


def widened(known: Known) -> Known:
    """Classes from a result of format 1 have no votes."""
    return Known(known.class_ids, np.pad(known.sums, ((0, 0), (0, WIDTH - known.sums.shape[1]))), known.counts)


class Classes:
    """The mean vector of each group: first the known ones, then those that the entries have opened."""

    def __init__(self, entries: Sequence[Entry], known: Known) -> None:
        groups = np.array([entry.group for entry in entries], int)
        count = max(len(known), groups.max(initial=-1) + 1)
        sums = sum_by(groups, np.array([entry.vector for entry in entries], np.float32).reshape(-1, WIDTH), count)
        counts = np.bincount(groups, minlength=count).astype(float)
        sums[: len(known)] += known.sums
        counts[: len(known)] += known.counts
        self.groups = np.flatnonzero(counts)
        self.means = (sums[self.groups] / counts[self.groups, None]).astype(np.float32)

    def nearest(self, vector: Array, among: Sequence[int] | None = None) -> tuple[int, float]:
        """The most similar group and its similarity; -1 and 0 if there is none."""
        rows = np.arange(len(self.groups)) if among is None else np.searchsorted(self.groups, among)
        if not len(rows):
            return -1, 0.0
        similarities = self.means[rows] @ (vector * METRIC)
        return int(self.groups[rows[similarities.argmax()]]), float(similarities.max())


def is_vague(track: Track) -> bool:
    return track.largest < VAGUE and not track.label[0]


def is_flicker(track: Track) -> bool:
    """A tiny blob that stays in one place for long, as a digit or a glint does."""
    if not is_vague(track) or track.moves or track.seen < LASTING:
        return False
    centres = np.array([member.centre(end) for member in track.members for end in (FIRST, LAST)])
    return bool(np.linalg.norm(np.ptp(centres, axis=0)) < track.largest**0.5)


def classify(entries: Sequence[Entry], known: Known, settings: Settings, count: int | None) -> None:
    """Give each entry its group. A far or partial view of something takes a class that its own video shows well."""
    clearest: dict[int, Entry] = {}
    for entry in entries:
        if entry.video not in clearest or entry.track.largest > clearest[entry.video].track.largest:
            clearest[entry.video] = entry
    vague = {entry for entry in entries if entry is not clearest[entry.video] and is_vague(entry.track)}
    clear = [entry for entry in entries if entry not in vague]
    vectors = np.array([entry.vector for entry in clear], np.float32).reshape(-1, WIDTH)
    weights = np.array([entry.track.score * entry.track.seen * entry.track.largest**0.5 for entry in clear])
    own: dict[int, set[int]] = {}
    for entry, group in zip(
        clear, find_classes(vectors, weights, known, settings.same_class, count, METRIC), strict=True
    ):
        entry.group = int(group)
        own.setdefault(entry.video, set()).add(entry.group)
    classes = Classes(clear, known)
    for entry in vague:
        entry.group, _ = classes.nearest(entry.vector, sorted(own[entry.video]))
        entry.vector = classes.means[np.searchsorted(classes.groups, entry.group)]


def reconsider(entry: Entry, classes: Classes, alone: bool, settings: Settings, still: bool) -> bool:
    """Whether a track that the scorer rejected is kept, as a track or a suggestion. `alone`: its video has no other.

    An instance of a class is an object if it moves, or if nothing else is the subject.
    """
    track = entry.track
    group, similarity = classes.nearest(entry.vector)
    least = settings.instance if track.embedding.any() else 0.6 * _vote_weight(track.label[0], settings)
    is_instance = similarity >= least
    entry.group = group if is_instance else -1
    # What does not move must look like the class. The detector's word alone would let in every seated person.
    vote = _vote_weight(track.label[0], settings) * track.label[1]
    needed = settings.resemblance if track.moves else max(least, settings.resemblance + vote)
    if track.score >= settings.accepted and similarity >= needed:
        entry.group = group
        return True
    if is_instance and settings.exemplars and track.score >= settings.doubtful and (track.moves or alone):
        return True
    if is_instance and not track.moves:
        entry.suggestion = None if still else "still"
        return True
    entry.suggestion = "movement"
    return track.score >= (settings.suggested if track.moves else settings.accepted) and not is_flicker(track)
