"""Eq. 7: the distance between streams."""

from collections.abc import Sequence

import numpy as np

from coseg.files import Array
from coseg.vision.compiled import compiled
from coseg.vision.vectors import unit

REGIONS = 8  # of a stream that are compared


@compiled
def _mean_chi_squared(regions: Array, starts: Array) -> Array:
    table = np.zeros((len(starts) - 1, len(starts) - 1))
    terms = np.empty(regions.shape[1], np.float32)
    for first in range(len(table)):
        for second in range(first + 1):
            terms[:] = 0
            for own in regions[starts[first] : starts[first + 1]]:
                for other in regions[starts[second] : starts[second + 1]]:
                    for n in range(len(terms)):
                        terms[n] += (own[n] - other[n]) * (own[n] - other[n]) / (own[n] + other[n] + np.float32(1e-9))
            pairs = (starts[first + 1] - starts[first]) * (starts[second + 1] - starts[second])
            table[first, second] = table[second, first] = terms.sum() / pairs / 2
    return table


def mean_distances(streams: Sequence[Array], weights: Array | None) -> Array:
    """Between each two streams, the mean over their pairs of regions, which are rows.

    With `weights`, one for each bin, it is the weighted chi-squared distance; without, one less the cosine.
    """
    if weights is None:
        means = np.array([regions.mean(0) for regions in streams])
        return np.asarray(np.maximum(1 - means @ means.T, 0))
    # Scaling both bins scales their term alike.
    regions = (np.concatenate(streams) * weights).astype(np.float32)
    return _mean_chi_squared(regions, np.cumsum([0, *map(len, streams)]))


def embedding_distances(embeddings: Array, weights: Array | None) -> Array:
    """In 0..1, between rows that are each the mean over a stream's regions.

    Eq. 7 also counts how much each stream varies in itself, which makes steady streams of two kinds seem alike.
    """
    if weights is None:
        return mean_distances(list(unit(embeddings)[:, None]), None)
    return mean_distances(list(embeddings[:, None]), weights / (embeddings @ weights).max())
