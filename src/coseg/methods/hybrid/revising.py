"""Answering the questions that are put to a chunk once its first analysis is known."""

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis
from coseg.methods.hybrid.densifying import add_keyframe
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.packing import Found, describe, pack, unpack
from coseg.methods.hybrid.parting import lessons_in, part, precedent
from coseg.methods.hybrid.photos import guessed, subjects
from coseg.methods.hybrid.proposals import Proposal, propose
from coseg.methods.hybrid.spares import taken_up
from coseg.methods.hybrid.tracking import Stream, follow, mean_quality
from coseg.vision.regions import iou, resample

SAME_OBJECT = 0.5  # IoU
CARRIED_ON = 0.9  # the confidence of an object that is followed without evidence of its own, against SAM's


def _coincide(first: Stream, second: Stream) -> bool:
    overlaps = [iou(first[key].mask, second[key].mask) for key in first.keys() & second.keys()]
    return bool(overlaps) and float(np.median(overlaps)) >= SAME_OBJECT


def _with_seed(keyframes: Keyframes, objects: list[Found], key: int, seed: Proposal) -> list[Found]:
    """`objects` with the stream that grows from `seed`, in the place of any that is the same object."""
    stream = follow(keyframes, key, seed)
    others = [found for found in objects if not _coincide(found.stream, stream)]
    for found in objects:
        if _coincide(found.stream, stream):
            stream = found.stream | stream
    return [*others, describe(keyframes, stream, CARRIED_ON * mean_quality(stream))]


def _seed_from(keyframes: Keyframes, key: int, glimpse: Array) -> Proposal | None:
    shares = resample(glimpse, keyframes.cells)
    blob = shares >= shares.max() / 2
    rivals = propose(keyframes.networks, keyframes[key], blob)
    best = max(rivals, key=lambda rival: iou(rival.mask, blob), default=None)
    return best if best and iou(best.mask, blob) >= SAME_OBJECT else None


def revise(keyframes: Keyframes, analysis: Analysis, question: Arrays) -> Analysis:
    if "guess" in question:
        return Analysis(analysis.summary | guessed(keyframes, analysis.summary, question), analysis.detail)
    objects = subjects(keyframes, question) if "teaching" in question else unpack(analysis)
    if "example" in question:
        add_keyframe(keyframes, [found.stream for found in objects], place := int(question["place"]))
        objects = _with_seed(keyframes, objects, place, Proposal(question["example"], 1.0))
    notes: Arrays = {}
    for number, whole in reversed(list(enumerate(objects))):
        for lesson in lessons_in(question, number):
            if len(sides := part(keyframes, whole, lesson)) > 1:
                objects[number : number + 1], notes = sides, precedent(whole, sides)
                break
    if "spares" in question:
        objects += list(taken_up(keyframes, analysis.detail, question, objects))
    for side, key in (("openings", keyframes.keys[0]), ("endings", keyframes.keys[-1])):
        for glimpse in question.get(side, ()):
            if seed := _seed_from(keyframes, key, glimpse):
                objects = _with_seed(keyframes, objects, key, seed)
        earlier = analysis.summary[f"asked_{side}"]
        notes[f"asked_{side}"] = np.concatenate([earlier, question.get(side, earlier[:0])])
    packed = pack(keyframes, objects)
    return Analysis(analysis.summary | packed.summary | notes, analysis.detail | packed.detail)
