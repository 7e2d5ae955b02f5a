"""Section 3.2: a video's streams, whole or bonded, as the states of the CRF."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.cluster import SpectralClustering

from coseg.files import Array
from coseg.methods.base import Footage
from coseg.methods.streams.distances import REGIONS, mean_distances
from coseg.methods.streams.joining import Member, join_streams
from coseg.methods.streams.saliency import co_saliency, saliency_overlap
from coseg.vision.descriptors import COLOUR_BINS, normalised
from coseg.vision.vectors import spread

MANY, FEW = 20, 5  # groups of incomplete streams
MANY_FROM = 500  # incomplete streams


@dataclass(frozen=True)
class Candidate:
    """A stream through the whole video. Where several of its members share a frame, the first shows."""

    members: list[Member]
    score: float  # the mean of A, over 2 so that it lies in 0..1 as S does
    saliency: float
    features: Array  # of some of its regions
    boxes: Array  # (frames, 2, 2); not a number where it is absent

    @property
    def embedding(self) -> Array:
        return np.asarray(self.features.mean(0))

    @property
    def likelihood(self) -> float:
        """Within eq. 5."""
        return max(self.score, self.saliency, 1e-6)


def _saliency(footage: Footage, members: list[Member], weights: Array) -> float:
    inside = np.sum([footage[chunk]["salient"][stream] for chunk, stream in members], axis=0)
    everywhere = np.sum([~np.isnan(footage[c]["scores"][s]) @ footage[c]["cells"][..., 1] for c, s in members], axis=0)
    area = sum(footage[chunk]["areas"][stream] for chunk, stream in members)
    return saliency_overlap(inside, everywhere, area, weights)


def _candidate(footage: Footage, members: list[Member], weights: Array) -> Candidate:
    starts = np.cumsum([0, *(summary.length - summary.continues for summary in footage)])
    boxes, shown_by = np.full((starts[-1], 4), np.nan), np.full(starts[-1], -1)
    for place, (chunk, stream) in reversed(list(enumerate(members))):
        summary = footage[chunk]
        own = np.flatnonzero(~np.isnan(summary["scores"][stream]))
        frames = own + starts[chunk] - summary.continues
        boxes[frames], shown_by[frames] = summary["boxes"][stream, own], place
    shown_by = shown_by[shown_by >= 0]
    sampled = [members[shown_by[place]] for place in spread(len(shown_by), REGIONS)]
    features = [footage[chunk]["features"][stream, n] for n, (chunk, stream) in enumerate(sampled)]
    score = np.nanmean(np.concatenate([footage[chunk]["scores"][stream] for chunk, stream in members]))
    saliency = _saliency(footage, members, weights)
    return Candidate(members, score / 2, saliency, np.array(features, np.float32), boxes.reshape(-1, 2, 2))


def _bonded(footage: Footage, streams: list[Candidate], groups: int | None, seed: int) -> list[list[Member]]:
    """Spectral clustering on colour, which joins what shows before and after an occlusion."""
    groups = groups or (MANY if len(streams) >= MANY_FROM else FEW)
    if len(streams) <= groups:
        return [stream.members for stream in streams]
    streams = sorted(streams, key=lambda stream: -stream.score)
    colours = [np.mean([footage[c]["colours"][s] for c, s in stream.members], axis=0) for stream in streams]
    distances = mean_distances([normalised(each)[None] for each in colours], np.ones(COLOUR_BINS))
    with warnings.catch_warnings(action="ignore"):
        clustering = SpectralClustering(groups, affinity="precomputed", assign_labels="cluster_qr", random_state=seed)
        labels = clustering.fit_predict(np.exp(-3 * distances / max(distances.mean(), 1e-9)))
    return [
        [member for place in np.flatnonzero(labels == label) for member in streams[place].members]
        for label in np.unique(labels)
    ]


def candidates_of(footage: Footage, overlap: float, groups: int | None, seed: int) -> list[Candidate]:
    """Streams that span the video stay, those of one frame go, and the rest are bonded."""
    weights = co_saliency(footage, seed)
    streams = [_candidate(footage, members, weights) for members in join_streams(footage, overlap)]
    lengths = [np.count_nonzero(~np.isnan(stream.boxes[:, 0, 0])) for stream in streams]
    whole = [stream for stream, length in zip(streams, lengths, strict=True) if length == len(stream.boxes)]
    broken = [stream for stream, length in zip(streams, lengths, strict=True) if 1 < length < len(stream.boxes)]
    return whole + [_candidate(footage, members, weights) for members in _bonded(footage, broken, groups, seed)]
