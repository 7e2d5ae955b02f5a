"""Step 1, by need: more keyframes where an object changes its shape quickly, comes or goes."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.tracking import Stream, find, remember
from coseg.vision.regions import iou

ROUNDS = 2


def _steadiness(stream: Stream, first: int, last: int) -> float:
    """The IoU of an object's masks in two keyframes, once their centres coincide."""
    masks = [stream[key].mask for key in (first, last) if key in stream]
    if len(masks) < 2:
        return 0.5 if masks else 1.0
    shift = np.rint(np.argwhere(masks[0]).mean(0) - np.argwhere(masks[1]).mean(0)).astype(int)
    return iou(masks[0], np.roll(masks[1], shift, (0, 1)))


def add_keyframe(keyframes: Keyframes, streams: Sequence[Stream], key: int) -> None:
    """Make a picture a keyframe, and find each stream in it from its masks on either side."""
    if key in keyframes.keys:
        return
    networks, place = keyframes.networks, bisect_left(keyframes.keys, key)
    neighbours = keyframes.keys[place - 1 : place + 1]
    keyframes.keys.insert(place, key)
    for stream in streams:
        if ends := [end for end in neighbours if end in stream]:
            memories = [(remember(networks, keyframes[end], stream[end].logits), 0) for end in ends]
            near = np.any([stream[end].mask for end in ends], axis=0)
            if found := find(networks, keyframes[key], near, 3, memories):
                stream[key] = found


def densify(keyframes: Keyframes, streams: Sequence[Stream]) -> None:
    for _ in range(ROUNDS):
        for first, last in pairwise(list(keyframes.keys)):
            areas = [sum(stream[k].area for k in (first, last) if k in stream) for stream in streams]
            if last - first > 2 and any(areas):
                steadiness = np.average([_steadiness(stream, first, last) for stream in streams], weights=areas)
                if steadiness < keyframes.effort.steady:
                    add_keyframe(keyframes, streams, (first + last) // 2)
