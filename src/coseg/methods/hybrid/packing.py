"""A chunk's streams as the arrays that are cached."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.methods.base import Analysis
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.proposals import Proposal
from coseg.methods.hybrid.tracking import Stream
from coseg.methods.looks import LOOK, look_of
from coseg.methods.stitching import glimpses
from coseg.vision.regions import resample
from coseg.vision.vectors import unit

STEPS = 8  # of a stored logit, to one unit
LOOKS = 3  # keyframes in which a stream is described


@dataclass(frozen=True)
class Found:
    """One object in one chunk."""

    stream: Stream
    confidence: float
    look: Array


def describe(keyframes: Keyframes, stream: Stream) -> Array:
    """A stream's look, from the fullest view of it in each third of its length."""
    looks = []
    for keys in np.array_split(sorted(stream), min(LOOKS, len(stream))):
        key = max(keys.tolist(), key=lambda key: stream[key].quality * np.count_nonzero(stream[key].mask) ** 0.5)
        picture = keyframes.pictures[key]
        logits = resample(stream[key].logits, picture.shape)
        looks.append(look_of(keyframes.networks, picture, logits >= min(0, logits.max())))
    return unit(np.sum(looks, axis=0))


def pack(keyframes: Keyframes, keys: Sequence[int], found: Sequence[Found]) -> Analysis:
    streams, last = [each.stream for each in found], len(keys) - 1
    logits = np.array([proposal.logits for stream in streams for _, proposal in sorted(stream.items())], np.float32)
    summary = {
        "looks": np.array([each.look for each in found], np.float16).reshape(-1, LOOK),
        "confidence": np.array([each.confidence for each in found], np.float32),
        "shown": np.array([[key in stream for key in range(len(keys))] for stream in streams], bool).reshape(-1, last + 1),
        "openings": glimpses([stream[0].mask if 0 in stream else None for stream in streams]),
        "endings": glimpses([stream[last].mask if last in stream else None for stream in streams]),
    }
    detail = {
        "keys": np.array(keys),
        "logits": np.ceil(np.clip(logits * STEPS, -64, 64)).astype(np.int8).reshape(-1, *keyframes.cells),
        "quality": np.array([stream[key].quality for stream in streams for key in sorted(stream)], np.float32),
    }
    return Analysis(summary, detail)


def unpack(analysis: Analysis) -> list[Found]:
    summary, detail = analysis.summary, analysis.detail
    streams: list[Stream] = [{} for _ in summary["looks"]]
    for (stream, key), logits, quality in zip(
        np.argwhere(summary["shown"]).tolist(), detail["logits"], detail["quality"].tolist(), strict=True
    ):
        streams[stream][key] = Proposal((logits.astype(np.float32) - 0.5) / STEPS, quality)
    return [Found(*row) for row in zip(streams, summary["confidence"].tolist(), summary["looks"], strict=True)]
