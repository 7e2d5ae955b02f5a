"""Finding a chunk's objects: each source in turn offers tracklets, and the scorer judges them."""

from collections.abc import Callable, Sequence

import numpy as np

from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.features import features_of
from coseg.methods.hybrid.following import complete, is_small
from coseg.methods.hybrid.merging import is_separate, merge_into_others, resolve_overlaps, rides
from coseg.methods.hybrid.refining import add_keyframes, outline_blob, widen_limb
from coseg.methods.hybrid.sources import Find, change, detector, exemplars, saliency
from coseg.methods.hybrid.subjects import remember_subject
from coseg.methods.hybrid.tracklets import Source, Tracklet

Judge = Callable[[Tracklet], float]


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


def _finish(context: Context, tracklet: Tracklet, found: Sequence[Tracklet]) -> None:
    """Give an object the masks that its source has not."""
    others = [each for each in found if each is not tracklet and not rides(tracklet, each)]
    if _is_subject(context, tracklet):
        remember_subject(context, tracklet, others)
    elif tracklet.source == Source.DETECTOR:
        complete(context, tracklet, others)
    elif tracklet.source == Source.CHANGE and not widen_limb(context, tracklet, others):
        outline_blob(context, tracklet)


def find_objects(context: Context, judge: Judge) -> list[Tracklet]:
    """Every tracklet that is an object or might be one, with its features and score."""
    settings, found, rejected = context.settings, list[Tracklet](), list[Tracklet]()
    for find in _sources(context):
        unfinished = []
        for tracklet in find(context, found):
            features = features_of(context, tracklet, found)
            tracklet.features, tracklet.moves = np.array(features), features.moves
            tracklet.score = judge(tracklet)
            if tracklet.score < settings.accepted:
                rejected.append(tracklet)
                continue
            if not tracklet.is_outlined:
                detector.outline(context, [tracklet])
            if tracklet.candidates and is_separate(context, tracklet, found):
                found.append(tracklet)
                unfinished.append(tracklet)
                if _is_subject(context, tracklet):  # its other detections then fall to it
                    _finish(context, unfinished.pop(), found)
                    merge_into_others(context, tracklet, found)
        # These wait until all are known, so that none is followed onto its neighbour.
        for tracklet in unfinished:
            if tracklet in found:
                _finish(context, tracklet, found)
                merge_into_others(context, tracklet, found)
    add_keyframes(context, found)
    resolve_overlaps(context, found)
    return found + rejected
