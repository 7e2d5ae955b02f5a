"""Finding a chunk's objects: each source in turn offers tracklets, and the scorer judges them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.features import MOVERS, attachment, features_of
from coseg.methods.hybrid.following import complete, is_small
from coseg.methods.hybrid.refining import add_keyframes, outline_blob, remember_subject
from coseg.methods.hybrid.sources import Find, change, detector, exemplars, saliency
from coseg.methods.hybrid.tracklets import Source, Tracklet, shared
from coseg.vision.masks import CERTAIN, Mask, hull

Judge = Callable[[Tracklet], float]

SAME_OBJECT = 0.5  # IoU
CONTAINED = 0.7  # the share of a mask within another
CARRIED = frozenset((0, 27, 28, 31, 32, 33, 35, 36, 39, 40, 41, 42, 43))  # no label, or COCO's bags and sports gear
SMALLEST_RIDER = 0.12  # of the area of what holds it; less is a passenger or a detail


def combined(first: Mask, second: Mask, sign: int) -> Mask:
    """The union of two masks, or with a `sign` of -1 the first without the second."""
    window = hull([first.window, second.window]) if sign > 0 else first.window
    step = max(1.0, ((window[2] - window[0]) * (window[3] - window[1])) ** 0.5 / 128)
    shape = max(1, round((window[3] - window[1]) / step)), max(1, round((window[2] - window[0]) / step))
    own, other = first.logits_in(window, shape), second.logits_in(window, shape)
    return Mask(window, np.maximum(own, other) if sign > 0 else np.minimum(own, np.maximum(-other, -CERTAIN)))


def _inside(mask: Mask, other: Mask) -> float:
    return mask.overlap(other) / max(1, mask.area)


def _absorb(host: Tracklet, part: Tracklet, united: bool) -> None:
    for index, candidate in part.candidates.items():
        if index not in host.candidates:
            if not united:
                host.candidates[index] = candidate
        elif united:
            own = host.candidates[index]
            host.candidates[index] = replace(own, mask=combined(own.mask, candidate.mask, 1))


def _is_separate(context: Context, tracklet: Tracklet, found: list[Tracklet]) -> bool:
    """Whether an accepted tracklet is an object of its own. If it is part of one, that takes it in."""
    is_individual = tracklet.label[0] in MOVERS
    for other in [each for each in found if not (each.dense and tracklet.dense)]:
        if other.dense:
            if shared(other, tracklet, _inside) > CONTAINED and other.area < 0.5 * tracklet.area:
                found.remove(other)  # the one limb that moved
            elif shared(tracklet, other, Mask.iou) > 0.3:
                return False
        elif shared(tracklet, other, Mask.iou) > SAME_OBJECT:
            _absorb(other, tracklet, united=False)
            return False
        elif shared(tracklet, other, _inside) > CONTAINED:
            if not is_individual or tracklet.label[0] == other.label[0] or tracklet.area < SMALLEST_RIDER * other.area:
                return False
        elif (
            tracklet.label[0] in CARRIED
            and tracklet.area < 0.6 * other.area
            and attachment(context, tracklet, other) > 0.55
        ):
            if tracklet.source == Source.DETECTOR and not context.background and len(tracklet.candidates) > 1:
                complete(context, tracklet, [])
            _absorb(other, tracklet, united=True)
            return False
    return True


def _resolve_overlaps(context: Context, found: Sequence[Tracklet]) -> None:
    """Where SAM's mask of a mount covers its rider too, the smaller mask keeps its pixels."""
    keyed = [each for each in found if not each.dense]
    for key in context.keys:
        present = sorted((each for each in keyed if key in each.candidates), key=lambda t: t.candidates[key].mask.area)
        for smaller, larger in combinations(present, 2):
            own, part = larger.candidates[key], smaller.candidates[key].mask
            if _inside(part, own.mask) > 0.3:
                rest = combined(own.mask, part, -1)
                larger.candidates[key] = replace(own, mask=rest if rest.area > 0.1 * own.mask.area else own.mask)


def _sources(context: Context) -> list[Find]:
    """In the order of how well each tells individuals apart."""
    settings = context.settings
    choices = (
        (settings.detector, detector.find),
        (settings.change, change.find),
        (settings.saliency, saliency.find),
        (settings.exemplars, exemplars.find),
    )
    return [find for wanted, find in choices if wanted]


def _is_subject(context: Context, tracklet: Tracklet) -> bool:
    """A large object that the detector has found before a moving camera."""
    is_detected = tracklet.source == Source.DETECTOR and context.settings.following
    return is_detected and not context.background and not is_small(context, tracklet)


def find_objects(context: Context, judge: Judge) -> list[Tracklet]:
    """Every tracklet that is an object or might be one, with its features and score."""
    settings, found, rejected = context.settings, list[Tracklet](), list[Tracklet]()
    for find in _sources(context):
        unfinished = []
        for tracklet in find(context, found):
            features = features_of(context, tracklet, found)
            tracklet.features, tracklet.moves = np.array(features), features.moves
            tracklet.score = judge(tracklet)
            if tracklet.score < settings.accepted or not tracklet.is_outlined:
                rejected.append(tracklet)
            elif _is_separate(context, tracklet, found):
                if _is_subject(context, tracklet):
                    remember_subject(context, tracklet, found)
                else:
                    unfinished.append(tracklet)
                found.append(tracklet)
        # These wait until all are known, so that none is followed onto its neighbour.
        for tracklet in unfinished:
            if tracklet.source == Source.DETECTOR:
                complete(context, tracklet, [each for each in found if each is not tracklet])
            elif tracklet.source == Source.CHANGE:
                outline_blob(context, tracklet)
    add_keyframes(context, found)
    _resolve_overlaps(context, found)
    return found + rejected
