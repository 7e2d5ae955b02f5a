"""Section 3.3: choosing a stream for each object, and giving the chosen streams shared ids."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from coseg.files import Array
from coseg.methods.streams.candidates import Candidate
from coseg.vision.trws import trws

IDENTICAL = 1e-6  # the distance of a stream to itself, which eq. 6 makes all but impossible
RIVAL_SHARE = 0.9  # of the best stream's likelihood, that a further object needs
TOGETHER = 0.4  # the least share of the frames in which two objects both show
APART = 0.2  # the most that one object's box lies within another's
SAME_CLASS = {"classic": 0.75, "deep": 0.9}  # in eq. 7's units, where 1 is the mean distance


def _shared(first: Candidate, second: Candidate) -> float:
    """How much of the smaller one's box lies within the other's, where both show; 1 if they seldom do."""
    low, high = np.maximum(first.boxes[:, 0], second.boxes[:, 0]), np.minimum(first.boxes[:, 1], second.boxes[:, 1])
    smaller = np.minimum(*((each.boxes[:, 1] - each.boxes[:, 0] + 1).prod(1) for each in (first, second)))
    shares = np.maximum(high - low + 1, 0).prod(1) / smaller
    return float(np.nanmean(shares)) if np.isfinite(shares).mean() >= TOGETHER else 1.0


def count_objects(candidates: Sequence[Candidate]) -> int:
    """The streams that are nearly as likely as the best and keep apart from each other."""
    kept: list[Candidate] = []
    for each in sorted(candidates, key=lambda each: -each.likelihood):
        if not kept or (
            each.likelihood >= RIVAL_SHARE * kept[0].likelihood and all(_shared(each, k) < APART for k in kept)
        ):
            kept.append(each)
    return len(kept)


def select(
    likelihoods: Array, videos: Array, counts: Sequence[int], distances: Array, intra: float, inter: float
) -> list[int]:
    """Minimise eq. 4. `videos` says whose each stream is, and `counts` how many objects each video has."""
    nodes = [(video, np.flatnonzero(videos == video)) for video, count in enumerate(counts) for _ in range(count)]
    distances = np.where(np.eye(len(distances), dtype=bool), 0, distances)
    pairwise = {}
    for (s, (video, states)), (t, (other, others)) in combinations(enumerate(nodes), 2):
        table = distances[np.ix_(states, others)]
        # Eq. 4 sums over ordered pairs, so each counts twice. Within a video eq. 6 holds, and between two eq. 8.
        pairwise[s, t] = 2 * (-intra * np.log(np.maximum(table, IDENTICAL)) if video == other else inter * table)
    solution = trws([-np.log(likelihoods[states]) for _, states in nodes], pairwise)  # eq. 5
    return sorted({int(states[label]) for (_, states), label in zip(nodes, solution.labels, strict=True)})


def match(distances: Array, videos: Array, known: int, features: str) -> Array:
    """Groups by average linkage on eq. 7, with one stream of a video at most. The first `known` rows are classes."""
    groups = np.arange(len(distances))
    table = np.where(np.equal.outer(videos, videos), np.inf, distances)
    while table.min(initial=np.inf) < SAME_CLASS[features]:
        kept, gone = sorted(np.unravel_index(table.argmin(), table.shape))
        sizes = [np.count_nonzero(groups == each) for each in (kept, gone)]
        table[kept] = table[:, kept] = (sizes[0] * table[kept] + sizes[1] * table[gone]) / sum(sizes)
        table[gone] = table[:, gone] = np.inf
        groups[groups == gone] = kept
    return groups[known:]
