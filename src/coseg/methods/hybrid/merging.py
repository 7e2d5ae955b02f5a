"""Tracklets that overlap or touch: the same object twice, an object and its part, or a rider and a mount."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.features import MOVERS, attachment
from coseg.methods.hybrid.following import complete
from coseg.methods.hybrid.tracklets import Source, Tracklet, shared
from coseg.vision.masks import Mask, box_areas, box_overlaps, combined

SAME_OBJECT = 0.5  # IoU
CONTAINED = 0.7  # the share of a mask within another
CARRIED = frozenset((0, 27, 28, 31, 32, 33, 35, 36, 39, 40, 41, 42, 43))  # no label, or COCO's bags and sports gear
LARGER = 1.5  # times the area, from which a second mask shows more of an object
PART_GAP = 0.3  # of a part's size, which a trunk or a post in front may leave
SMALLEST_RIDER = 0.12  # of the area of what holds it; less is a passenger or a detail


def _inside(mask: Mask, other: Mask) -> float:
    return mask.overlap(other) / max(1, mask.area)


def _nested(mask: Mask, other: Mask) -> float:
    """The share of the smaller box that lies in the larger."""
    boxes = np.array([mask.box, other.box])
    return float(box_overlaps(boxes[:1], boxes[1:])[0, 0] / max(1, box_areas(boxes).min()))


def _are_two_kinds(first: Tracklet, second: Tracklet) -> bool:
    """Whether the detector takes them for things of different kinds that each move by themselves."""
    return len({first.label[0], second.label[0]} & MOVERS) == 2


def rides(tracklet: Tracklet, other: Tracklet) -> bool:
    """Whether it is an object of its own within another's mask."""
    return _are_two_kinds(tracklet, other) and shared(tracklet, other, _inside) > CONTAINED


def _is_duplicate(tracklet: Tracklet, other: Tracklet) -> bool:
    if shared(tracklet, other, Mask.iou) > SAME_OBJECT + 0.2 * _are_two_kinds(tracklet, other):
        return True
    smaller, larger = sorted((tracklet, other), key=lambda each: each.area)
    is_rider = _are_two_kinds(smaller, larger) and smaller.area >= SMALLEST_RIDER * larger.area
    # A mask around several objects is not one of them.
    is_group = larger is tracklet and larger.source != Source.DETECTOR
    return shared(smaller, larger, _inside) > CONTAINED and not is_rider and not is_group


def _is_part(context: Context, tracklet: Tracklet, other: Tracklet) -> bool:
    """Something that is carried, or that lies around another thing as a saucer does."""
    label = tracklet.label[0]
    if label in MOVERS or (label and label == other.label[0]):
        return False
    fits = (label in CARRIED and tracklet.area < 0.6 * other.area) or (
        other.label[0] not in MOVERS and shared(tracklet, other, _nested) > CONTAINED
    )
    return fits and attachment(context, tracklet, other, PART_GAP) > 0.55


def _is_limb(context: Context, blob: Tracklet, tracklet: Tracklet) -> bool:
    """The one part of an object that has moved."""
    is_within = blob.area < 0.5 * tracklet.area and shared(blob, tracklet, _nested) > CONTAINED
    return is_within and attachment(context, blob, tracklet) > 0.55


def _absorb(host: Tracklet, part: Tracklet, stands_in: bool) -> None:
    """With `stands_in`, the part's masks serve where the host has none."""
    for index, candidate in part.candidates.items():
        if own := host.candidates.get(index):
            if not stands_in or candidate.mask.area > LARGER * own.mask.area:
                host.candidates[index] = replace(own, mask=combined(own.mask, candidate.mask, 1))
        elif stands_in:
            host.candidates[index] = candidate


def _complete_whole(context: Context, whole: Tracklet) -> None:
    """The detector sees a cup with its saucer only now and then, which would make the mask flicker."""
    least = whole.area / LARGER
    whole.candidates = {index: each for index, each in whole.candidates.items() if each.mask.area > least}
    complete(context, whole, [])


def is_separate(context: Context, tracklet: Tracklet, found: list[Tracklet]) -> bool:
    """Whether an accepted tracklet is an object of its own. If it is part of one, that takes it in."""
    for other in [each for each in found if each is not tracklet and not (each.dense and tracklet.dense)]:
        if other.dense:
            if _is_limb(context, other, tracklet):
                found.remove(other)
            elif shared(tracklet, other, Mask.iou) > 0.3:
                return False
        elif _is_duplicate(tracklet, other):
            size = shared(tracklet, other, lambda own, theirs: own.area / theirs.area)
            if size > LARGER and tracklet.label[0] and not {tracklet.label[0], other.label[0]} & MOVERS:
                _complete_whole(context, tracklet)
            if size > 0.3:
                _absorb(other, tracklet, stands_in=True)
            return False
        elif _is_part(context, tracklet, other):
            if tracklet.source == Source.DETECTOR and len(tracklet.candidates) > 1:
                complete(context, tracklet, [])
            _absorb(other, tracklet, stands_in=False)
            return False
    return True


def merge_into_others(context: Context, tracklet: Tracklet, found: list[Tracklet]) -> None:
    """Following may have shown that one of `found` is another's earlier or later stretch."""
    if not tracklet.dense and not is_separate(context, tracklet, found):
        found.remove(tracklet)


def resolve_overlaps(context: Context, found: Sequence[Tracklet]) -> None:
    """Where SAM's mask of a mount covers its rider too, the smaller keeps its pixels. One mask has one owner."""
    keyed = [each for each in found if not each.dense]
    for key in sorted({index for each in keyed for index in each.candidates}):
        present = sorted((each for each in keyed if key in each.candidates), key=lambda t: t.candidates[key].mask.area)
        for smaller, larger in combinations(present, 2):
            own, part = larger.candidates.get(key), smaller.candidates.get(key)
            if own and part and _inside(part.mask, own.mask) > 0.3:
                rest = combined(own.mask, part.mask, -1)
                loser = smaller if own.box and not part.box else larger  # a detection counts for more than memory
                if rest.area > 0.1 * own.mask.area:
                    larger.candidates[key] = replace(own, mask=rest)
                elif len(loser.candidates) > 1:
                    del loser.candidates[key]
