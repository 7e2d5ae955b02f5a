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
from coseg.models.networks import FEATURES
from coseg.vision.regions import resample
from coseg.vision.vectors import prototypes, unit

STEPS = 8  # of a stored logit, to one unit
PARTS = 12
VARIED = 0.55  # the mean cosine between the parts of a person or a car
LEAST_DISTINCT = 0.78


@dataclass(frozen=True)
class Found:
    """One object in one chunk."""

    stream: Stream
    confidence: float
    look: Array
    parts: Array  # (PARTS, FEATURES) the kinds of patch that it is made of


def best_view(stream: Stream, keys: Sequence[int]) -> int:
    return max(keys, key=lambda key: stream[key].quality * stream[key].area ** 0.5)


def look_in(keyframes: Keyframes, key: int, logits: Array, mirrored: bool = False) -> tuple[Array, Array]:
    columns = np.s_[:, :: -1 if mirrored else 1]
    picture = keyframes.pictures[key][columns]
    logits = resample(logits[columns], picture.shape)
    return look_of(keyframes.networks, picture, logits >= min(0, logits.max()))


def describe(keyframes: Keyframes, stream: Stream, confidence: float) -> Found:
    """A stream's look comes from the fullest view of it in each stretch of its length, every other one mirrored."""
    stretches = np.array_split(sorted(stream), min(keyframes.effort.looks, len(stream)))
    views = [best_view(stream, keys.tolist()) for keys in stretches]
    looks, patches = zip(
        *(look_in(keyframes, k, stream[k].logits, n % 2 > 0) for n, k in enumerate(views)), strict=True
    )
    return Found(stream, confidence, unit(np.sum(looks, axis=0)), prototypes(np.concatenate(patches), PARTS))


def distinctness(parts: Array) -> float:
    """What an object's look counts for. Two that are of one stuff all over, as an elephant and a rhino are, are
    alike for that alone, and must be more alike to share a class."""
    mean = parts.mean(0)
    return float(np.clip(VARIED / (mean @ mean), LEAST_DISTINCT, 1))


def shrink(vectors: Array) -> Array:
    """Unit vectors in a byte a number."""
    return np.asarray(np.rint(127 * vectors / np.abs(vectors).max(-1, keepdims=True)), np.int8)


def restore(vectors: Array) -> Array:
    return unit(vectors.astype(np.float32))


def stored_logits(proposals: Sequence[Proposal], cells: tuple[int, int]) -> Array:
    logits = np.array([proposal.logits for proposal in proposals], np.float32).reshape(-1, *cells)
    return np.asarray(np.ceil(np.clip(logits * STEPS, -64, 64)), np.int8)


def usable_logits(stored: Array) -> Array:
    return (stored.astype(np.float32) - 0.5) / STEPS


def pack(keyframes: Keyframes, found: Sequence[Found]) -> Analysis:
    streams, keys, last = [each.stream for each in found], keyframes.keys, keyframes.keys[-1]
    proposals = [stream[key] for stream in streams for key in sorted(stream)]
    summary = {
        "looks": np.array([each.look for each in found], np.float16).reshape(-1, LOOK),
        "parts": shrink(np.reshape([each.parts for each in found], (-1, PARTS, FEATURES))),
        "confidence": np.array([each.confidence for each in found], np.float32),
        "shown": np.array([[key in stream for key in keys] for stream in streams], bool).reshape(-1, len(keys)),
        "openings": glimpses([stream[0].mask if 0 in stream else None for stream in streams]),
        "endings": glimpses([stream[last].mask if last in stream else None for stream in streams]),
        "asked_openings": glimpses([]),
        "asked_endings": glimpses([]),
    }
    detail = {
        "keys": np.array(keys),
        "logits": stored_logits(proposals, keyframes.cells),
        "quality": np.array([proposal.quality for proposal in proposals], np.float32),
    }
    return Analysis(summary, detail)


def unpack(analysis: Analysis) -> list[Found]:
    summary, detail = analysis.summary, analysis.detail
    streams: list[Stream] = [{} for _ in summary["looks"]]
    for (stream, key), logits, quality in zip(
        np.argwhere(summary["shown"]).tolist(), detail["logits"], detail["quality"].tolist(), strict=True
    ):
        streams[stream][int(detail["keys"][key])] = Proposal(usable_logits(logits), quality)
    rows = zip(streams, summary["confidence"].tolist(), summary["looks"], restore(summary["parts"]), strict=True)
    return [Found(*row) for row in rows]
