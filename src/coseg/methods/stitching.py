"""Joining streams across chunks, by their masks in the frame that two chunks share."""

from collections.abc import Sequence

import numpy as np

from coseg.files import Array
from coseg.vision.regions import resample

GLIMPSE = (48, 48)


def glimpse(mask: Array | None) -> Array:
    """A mask, or none, in a form that is small enough for a summary."""
    return np.zeros(GLIMPSE, np.uint8) if mask is None else np.rint(255 * resample(mask, GLIMPSE)).astype(np.uint8)


def glimpses(masks: Sequence[Array | None]) -> Array:
    return np.array([glimpse(mask) for mask in masks], np.uint8).reshape(-1, *GLIMPSE)


def overlaps(endings: Array, openings: Array) -> Array:
    """The IoU of each of one set of glimpses with each of another."""
    table = np.zeros((len(endings), len(openings)))
    for row, ending in zip(table, endings, strict=True):
        row[:] = np.minimum(ending, openings).sum((1, 2)) / np.maximum(np.maximum(ending, openings).sum((1, 2)), 1)
    return table


def best_pairs(scores: Array, least: float) -> list[tuple[int, int]]:
    """Rows and columns, each used once, the highest scores first and none under `least`."""
    pairs: dict[int, int] = {}
    rows, columns = np.nonzero(scores >= least)
    for place in np.argsort(-scores[rows, columns], kind="stable"):
        if rows[place] not in pairs and columns[place] not in pairs.values():
            pairs[int(rows[place])] = int(columns[place])
    return list(pairs.items())
