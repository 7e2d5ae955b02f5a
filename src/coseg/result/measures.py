"""The areas of an image's labels and the borders between them, measured on its runs."""

from collections.abc import Sequence

import numpy as np

from coseg.files import Array
from coseg.result.runs import Runs


def measure(images: Sequence[Runs]) -> Array:
    """(N, 4) rows of an image's place, two labels and a number of pixels, in the order of the images.

    The number is the length of the border between the two labels, or the area where they are the same.
    """
    return np.concatenate([np.insert(_measure(runs), 0, place, axis=1) for place, runs in enumerate(images)])


def _measure(runs: Runs) -> Array:
    values, lengths = runs.values.astype(np.int64), runs.lengths.astype(np.int64)
    width, size = runs.shape[1], runs.shape[0] * runs.shape[1]
    starts = np.cumsum(lengths) - lengths
    inner = np.flatnonzero(starts % width)
    beside = values[inner - 1], values[inner], np.ones(len(inner), np.int64)
    # Between two of these places neither a pixel's label changes, nor that of the pixel under it.
    places = np.union1d(starts[starts < size - width], starts[starts >= width] - width)
    upper, lower = (values[np.searchsorted(starts, places + down, "right") - 1] for down in (0, width))
    borders = np.hstack([beside, (upper, lower, np.diff(places, append=size - width))])
    first, second, pixels = np.hstack([(values, values, lengths), borders[:, borders[0] != borders[1]]])
    labelled = (first > 0) & (second > 0)
    base = values.max() + 1
    codes = np.minimum(first, second) * base + np.maximum(first, second)
    pairs, members = np.unique(codes[labelled], return_inverse=True)
    return np.column_stack([*np.divmod(pairs, base), np.bincount(members, pixels[labelled])]).astype(np.int32)


def by_frame(rows: Array, shown: Array) -> Array:
    """The rows of `measure` for frames that show the images at `shown`, with the frame's place first."""
    firsts, afters = np.searchsorted(rows[:, 0], [shown, shown + 1])
    counts = afters - firsts
    picked: Array = rows[np.repeat(afters - np.cumsum(counts), counts) + np.arange(counts.sum())]
    picked[:, 0] = np.repeat(np.arange(len(shown)), counts)
    return picked
