"""Where the subject of a picture is, from DINOv2's attention."""

from collections.abc import Iterator, Sequence

import numpy as np

from coseg.files import Array
from coseg.models.networks import Description

TEMPERATURE = 0.1  # patches whose cosine differs by this share a third as much of their values


def saturate(ratio: Array) -> Array:
    """0..infinity as 0..1, with 1 at one half."""
    return np.asarray(ratio**2 / (1 + ratio**2))


def diffuse(descriptions: Sequence[Description], values: Sequence[Array]) -> Iterator[Array]:
    """Average each picture's (rows, columns, C) `values` over similar patches, in it and the pictures beside it.

    Yields (C + 1, rows, columns). The last map is the share of similar patches that lie on the picture's border.
    """
    shape = descriptions[0].attention.shape
    border = np.pad(np.zeros((shape[0] - 2, shape[1] - 2), np.float32), 1, constant_values=1)
    patches = [description.patches.reshape(border.size, -1) for description in descriptions]
    raw = [np.dstack([own, border]).reshape(border.size, -1) for own in values]
    for index, own in enumerate(patches):
        near = slice(max(0, index - 1), index + 2)
        weights = np.exp((own @ np.concatenate(patches[near]).T - 1) / TEMPERATURE)
        yield (weights @ np.concatenate(raw[near]) / weights.sum(1, keepdims=True)).T.reshape(-1, *shape)


def subject_cue(description: Description) -> Array:
    """(rows, columns) with a peak of 1: patches that draw attention and do not resemble the picture's border."""
    ((attention, like_border),) = diffuse([description], [saturate(1.5 * description.attention)])
    cue = attention * (1 - like_border) ** 2
    return np.asarray(cue / cue.max())
