"""Step 6, with the other videos' help: a weak stream is an object after all if its kind is clear elsewhere."""

from collections.abc import Iterator, Sequence

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis, Summary
from coseg.methods.hybrid.discovery import LEAST_QUALITY, Seed
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.packing import Found, describe, look_in, restore, shrink, stored_logits, usable_logits
from coseg.methods.hybrid.proposals import Proposal
from coseg.methods.hybrid.tracking import follow, mean_quality
from coseg.methods.looks import LOOK
from coseg.vision.regions import share_inside

MOST = 4  # in a chunk
DOUBT = 0.65  # a spare's confidence, against SAM's
GLANCE, KIN = 0.45, 0.52  # the mean cosines to a class that one view, and then the whole stream, must reach


def with_spares(analysis: Analysis, keyframes: Keyframes, seeds: Sequence[Seed]) -> Analysis:
    """Only a spare's seed is kept, since few are ever asked for."""
    seeds = seeds[:MOST]
    looks = np.reshape([look_in(keyframes, seed.key, seed.proposal.logits)[0] for seed in seeds], (-1, LOOK))
    detail = {
        "spare_keys": np.array([seed.key for seed in seeds], int),
        "spare_logits": stored_logits([seed.proposal for seed in seeds], keyframes.cells),
    }
    return Analysis(analysis.summary | {"spares": shrink(looks)}, analysis.detail | detail)


def wanted_spares(summary: Summary, kinds: Array) -> Arrays:
    """The question for a chunk's spares that are like one of the classes, whose mean looks are `kinds`."""
    likeness = restore(summary["spares"]) @ kinds.T
    wanted = np.flatnonzero(likeness.max(1, initial=0) >= GLANCE)
    return {"spares": wanted, "kinds": kinds[likeness[wanted].argmax(1)]} if len(wanted) else {}


def taken_up(keyframes: Keyframes, detail: Arrays, question: Arrays, objects: Sequence[Found]) -> Iterator[Found]:
    streams = [found.stream for found in objects]

    def is_taken(key: int, mask: Array) -> bool:
        return any(share_inside(mask, stream[key].mask) > 0.3 for stream in streams if key in stream)

    for spare, kind in zip(question["spares"], question["kinds"], strict=True):
        key = int(detail["spare_keys"][spare])
        seed = Proposal(usable_logits(detail["spare_logits"][spare]), LEAST_QUALITY)
        if not is_taken(key, seed.mask):
            stream = follow(keyframes, key, seed, is_taken)
            found = describe(keyframes, stream, DOUBT * mean_quality(stream))
            lasts = len(stream) >= min(2, len(keyframes.keys))
            if lasts and mean_quality(stream) >= LEAST_QUALITY and found.look @ kind >= KIN:
                streams.append(stream)
                yield found
