"""Joining streams across chunks, by their masks in the frame that two chunks share."""

from collections.abc import Iterator, Sequence

import numpy as np

from coseg.files import Array
from coseg.methods.base import Footage
from coseg.methods.stitching import stitch
from coseg.vision.regions import resample

COARSE = (48, 48)

Member = tuple[int, int]  # a chunk, and a stream's place in its summary


def coarse_masks(masks: Sequence[Array | None]) -> Array:
    """(streams, 48, 48) uint8, small enough for a summary. A stream with no mask gets zeros."""
    coarse = np.zeros((len(masks), *COARSE), np.uint8)
    for place, mask in enumerate(masks):
        if mask is not None:
            coarse[place] = np.rint(255 * resample(mask, COARSE))
    return coarse


def _links(footage: Footage, least: float) -> Iterator[tuple[float, Member, Member]]:
    for chunk, summary in enumerate(footage):
        openings = summary["openings"]
        for before, ending in enumerate(footage[chunk - 1]["endings"] if summary.continues else ()):
            ious = np.minimum(ending, openings).sum((1, 2)) / np.maximum(np.maximum(ending, openings).sum((1, 2)), 1)
            for after in np.flatnonzero(ious >= least).tolist():
                yield -ious[after], (chunk - 1, before), (chunk, after)


def join_streams(footage: Footage, least: float) -> list[list[Member]]:
    """The streams of a whole video. One goes on in the next chunk where its IoU is at least `least`."""
    members = [(chunk, place) for chunk, summary in enumerate(footage) for place in range(len(summary["openings"]))]
    return stitch(members, _links(footage, least))
