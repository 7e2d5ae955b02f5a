"""Gathering a chunk's objects. A stream that is a piece of an earlier one, such as a bus's roof, is joined to it."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.crossings import uncrossed
from coseg.methods.hybrid.cues import Cues
from coseg.methods.hybrid.densifying import densify
from coseg.methods.hybrid.discovery import Discovery
from coseg.methods.hybrid.packing import Found, describe
from coseg.methods.hybrid.tracking import Stream, united
from coseg.vision.regions import gap, resample, share_inside
from coseg.vision.vectors import unit

NEAR = 0.35  # the widest gap that a piece ever leaves, as a share of the whole's size
SAME_STUFF = 0.5  # the cosine of their patches, seen in place
SAME_KIND = 0.65  # the cosine of their looks, from which two that keep apart are two individuals


def _stuff(stream: Stream, cues: Mapping[int, Cues]) -> Array:
    keys = sorted(stream.keys() & cues.keys())
    return unit(
        np.sum([np.tensordot(resample(stream[k].mask, cues[k].motion.shape), cues[k].patches, 2) for k in keys], 0)
    )


def _is_piece(piece: Found, whole: Found, cues: Mapping[int, Cues]) -> bool:
    pairs = [(piece.stream[key], whole.stream[key]) for key in piece.stream.keys() & whole.stream.keys()]
    if not pairs or any(gap(own.mask, other.mask) > NEAR * max(own.area, other.area) ** 0.5 for own, other in pairs):
        return False
    overlap = max(share_inside(own.mask, other.mask) for own, other in pairs)
    alike = _stuff(piece.stream, cues) @ _stuff(whole.stream, cues) >= SAME_STUFF
    return bool(alike and (piece.look @ whole.look < SAME_KIND or overlap > 0.5))


def gather_objects(discovery: Discovery) -> list[Found]:
    keyframes, cues, objects = discovery.keyframes, discovery.cues, list[Found]()
    streams = [(stream, discovery.confidence(stream)) for stream in discovery.streams()]
    densify(keyframes, [stream for stream, _ in streams])
    for stream, confidence in streams:
        found = describe(keyframes, stream, confidence)
        place = next((n for n, whole in enumerate(objects) if _is_piece(found, whole, cues)), None)
        if place is None:
            objects.append(found)
        else:
            whole = objects[place]
            both = united(whole.stream, stream)
            grown = sum(p.area for p in both.values()) > 1.3 * sum(p.area for p in whole.stream.values())
            objects[place] = describe(keyframes, both, whole.confidence) if grown else replace(whole, stream=both)
    return uncrossed(objects, keyframes.keys)
