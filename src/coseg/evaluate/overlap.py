"""Scores of tables of pixel counts, true class by found label. Equations are Chiu and Fritz's."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from coseg.files import Array


def ious(counts: Array) -> Array:
    """Eq. 7, for each true class and label."""
    return np.asarray(counts / np.maximum(counts.sum(1, keepdims=True) + counts.sum(0) - counts, 1))


def f_measure(counts: Array) -> float | None:
    """changedetection.net's F-measure of any label against any class. There is none where neither shows."""
    hits, errors = counts[1:, 1:].sum(), counts[0, 1:].sum() + counts[1:, 0].sum()
    return float(2 * hits / (2 * hits + errors)) if hits + errors else None


def relaxed_ious(counts: Array) -> Array:
    """Eq. 8 where a class may take several labels. The best set is among those with the purest labels."""
    order = np.argsort(-counts / np.maximum(counts.sum(0), 1), axis=1)
    hits = np.take_along_axis(counts, order, 1).cumsum(1)
    return np.asarray(
        (hits / np.maximum(counts.sum(1, keepdims=True) + counts.sum(0)[order].cumsum(1) - hits, 1)).max(1)
    )


def pooled_ious(tables: Sequence[Array], one_to_one: bool) -> Array:
    """Each class's IoU, with labels given to classes in each table by itself. Row 0 is the background.

    One to one, a label serves one class at most, and the background's none. Else each takes its best (eq. 8).
    """
    shared, union = np.zeros((2, len(tables[0])))
    for counts in tables:
        present = 1 + np.flatnonzero(counts[1:].any(1))
        overlap = ious(counts)[present]
        union[present] += counts[present].sum(1)
        if one_to_one:
            rows, columns = linear_sum_assignment(overlap[:, 1:], maximize=True)
            classes, labels = present[rows], columns + 1
        else:
            classes, labels = present, overlap.argmax(1)
        hits = counts[classes, labels]
        shared[classes] += hits
        union[classes] += np.where(hits > 0, counts.sum(0)[labels] - hits, 0)
    return np.asarray(shared / np.maximum(union, 1))
