"""Prompts for SAM from a rough mask, and its answers as rival proposals."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from coseg.files import Array
from coseg.models.networks import BOTTOM_RIGHT, INSIDE, TOP_LEFT, Embedding, Networks, Prompt
from coseg.vision.regions import area, box_of, depth

SMALLEST = 6  # mask cells; SAM's outline of anything smaller is a guess


@dataclass(frozen=True)
class Proposal:
    logits: Array
    quality: float  # SAM's predicted IoU, lowered where the mask is unstable

    @cached_property
    def mask(self) -> Array:
        return self.logits > 0

    @property
    def area(self) -> int:
        return area(self.mask)


def spread_points(blob: Array, count: int) -> list[tuple[float, float, int]]:
    """Up to `count` points deep inside `blob`, each far from those before it."""
    room = depth(blob)
    rows, columns = np.indices(blob.shape)
    points: list[tuple[float, float, int]] = []
    for _ in range(count):
        y, x = np.unravel_index(room.argmax(), room.shape)
        if points and room[y, x] < 2:
            break
        points.append(((x + 0.5) / blob.shape[1], (y + 0.5) / blob.shape[0], INSIDE))
        room = np.minimum(room, (np.hypot(rows - y, columns - x) - room[y, x]) / 2)
    return points


def box_prompt(mask: Array) -> Prompt:
    """The corners of a mask's box, in 0..1."""
    left, top, right, bottom = np.divide(box_of(mask), mask.shape[::-1] * 2).tolist()
    return [(left, top, TOP_LEFT), (right, bottom, BOTTOM_RIGHT)]


def ask(networks: Networks, embedding: Embedding, prompt: Prompt) -> Iterator[Proposal]:
    """Each of SAM's masks for `prompt` that is large enough to trust."""
    answer = networks.segment(embedding, prompt)
    for logits, quality in zip(answer.logits, answer.quality, strict=True):
        if np.count_nonzero(logits > 0) >= SMALLEST:
            # A mask whose area hangs on the threshold is a blend of two things.
            stability = np.count_nonzero(logits > 1) / np.count_nonzero(logits > -1)
            yield Proposal(logits, float(quality * stability**0.5))


def propose(networks: Networks, embedding: Embedding, blob: Array) -> list[Proposal]:
    """Masks for a blob's box, for points spread over it, and for both."""
    points = spread_points(blob, 3)
    box = box_prompt(blob)
    prompts = [box, [*box, *points], *([point] for point in points[:2])]
    return [proposal for prompt in prompts for proposal in ask(networks, embedding, prompt)]
