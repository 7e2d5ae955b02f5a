"""Section 3.3: choosing a stream for each object."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from coseg.files import Array
from coseg.vision.trws import trws

IDENTICAL = 1e-6  # the distance of a stream to itself, which eq. 6 makes all but impossible
INTER_WEIGHT = 0.8  # of all the objects in other videos together


def usual_inter_weight(counts: Sequence[int]) -> float:
    """Alpha 2 in eq. 4. That term sums over all pairs, so with a fixed weight it would rule a large collection."""
    others = sum(count * (sum(counts) - count) for count in counts) / sum(counts)
    return INTER_WEIGHT / max(others, 1)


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
