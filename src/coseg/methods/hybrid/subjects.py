"""A large object that the detector has found before a moving camera, followed with whatever it carries."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.following import complete
from coseg.methods.hybrid.outlining import outline_closely
from coseg.methods.hybrid.sources.detector import detect
from coseg.methods.hybrid.sources.saliency import salient_around
from coseg.methods.hybrid.tracklets import Candidate, Tracklet
from coseg.vision.masks import Mask, box_ious, combined

SAME_BOX = 0.5  # IoU
LEAST_LOAD, MOST_LOAD = 0.08, 1.2  # as shares of the object's own area


def _load(context: Context, index: int, candidate: Candidate) -> Mask | None:
    """What moves as one with a detected object, beyond its mask, unless that is another of its kind."""
    whole = salient_around(context, index, candidate.mask)
    if whole is None or candidate.mask.share_inside([whole]) < 0.8:
        return None
    load = combined(whole, candidate.mask, -1)
    if not LEAST_LOAD < load.area / candidate.mask.area < MOST_LOAD:
        return None
    alike = [
        each.mask for each in detect(context, index) if each.label == candidate.label and each.box != candidate.box
    ]
    return whole if load.share_inside(alike) < 0.5 else None


def _with_load(context: Context, detections: Mapping[int, Candidate], index: int, seed: Candidate) -> Candidate:
    """A load must show in a distant picture too, or it is something that passes by."""
    described = [each for each in detections if each in context.cues and each != index]
    whole = _load(context, index, seed) if index in context.cues and described else None
    if whole is None:
        return seed
    distant = sorted(described, key=lambda each: -abs(each - index))[:3]
    if not any(_load(context, each, detections[each]) for each in distant):
        return seed
    return replace(seed, mask=combined(seed.mask, whole, 1))


def _is_better(detection: Candidate, remembered: Candidate) -> bool:
    """Whether a detection disagrees with SAM's memory, and SAM is no less sure of it."""
    overlap = box_ious(np.array([remembered.mask.box]), np.array([detection.box]))[0, 0]
    return bool(overlap < SAME_BOX and detection.predicted_iou > remembered.predicted_iou - 0.1)


def remember_subject(context: Context, tracklet: Tracklet, others: Sequence[Tracklet]) -> None:
    """Follow a detected object with SAM's memory from a close-up of its best view. That gives steadier masks than a
    box in each keyframe does. The detections stay wherever the memory has lost the object."""
    detections, usual, (label, _) = tracklet.candidates, tracklet.area, tracklet.label

    def merit(index: int) -> float:
        mask = detections[index].mask
        size = min(mask.area / usual, usual / mask.area) ** 0.2 * (1 if detections[index].label == label else 0.5)
        return float(detections[index].predicted_iou * size * (0.8 if context.at_edge(mask.box) else 1))

    best = max(detections, key=merit)
    seed = outline_closely(context, best, detections[best]) or detections[best]
    tracklet.candidates = {best: _with_load(context, detections, best, seed)}
    complete(context, tracklet, others)
    followed = dict(tracklet.candidates)
    for index, detection in detections.items():
        own = followed.get(index)
        if own is None or _is_better(detection, own):
            if detection.label == label:  # else the tracker has strayed
                tracklet.candidates[index] = detection
        else:
            tracklet.candidates[index] = replace(detection, mask=own.mask, predicted_iou=own.predicted_iou)
    if tracklet.candidates.keys() - followed.keys():
        complete(context, tracklet, others)
