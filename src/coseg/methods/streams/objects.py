"""How many objects each video has, and which of them are of one class. The paper is told both."""

from collections.abc import Sequence

import numpy as np

from coseg.files import Array
from coseg.methods.streams.candidates import Candidate

RIVAL_SHARE = 0.9  # of the best stream's likelihood, that a further object needs
TOGETHER = 0.4  # the least share of the frames in which two objects both show
APART = 0.2  # the most that one striking object's box lies within another's
BESIDE = 0.5  # the same for an object that another video vouches for
SAME_CLASS = {"classic": 0.14, "deep": 0.6}  # in the units of `embedding_distances`
CLOSE = 0.5  # the share of that distance within which an object of one video is seen again in another


def _shared(first: Candidate, second: Candidate) -> float:
    """How much of the smaller one's box lies within the other's, where both show; 1 if they seldom do."""
    low, high = np.maximum(first.boxes[:, 0], second.boxes[:, 0]), np.minimum(first.boxes[:, 1], second.boxes[:, 1])
    smaller = np.minimum(*((each.boxes[:, 1] - each.boxes[:, 0] + 1).prod(1) for each in (first, second)))
    shares = np.maximum(high - low + 1, 0).prod(1) / smaller
    return float(np.nanmean(shares)) if np.isfinite(shares).mean() >= TOGETHER else 1.0


def _striking(streams: Sequence[Candidate], ranked: Sequence[int]) -> list[int]:
    """Of one video's streams, the best, and those that are nearly as likely and keep apart."""
    kept = list(ranked[:1])
    for place in ranked[1:]:
        is_rival = streams[place].likelihood >= RIVAL_SHARE * streams[kept[0]].likelihood
        if is_rival and all(_shared(streams[place], streams[other]) < APART for other in kept):
            kept.append(place)
    return kept


def count_objects(streams: Sequence[Candidate], videos: Array, distances: Array) -> list[int]:
    """C_n in eq. 4: a video's striking streams, and those that closely match a striking one of another video.

    Such a stream must differ from each of the video's objects in kind or in place.
    `videos` says whose each stream is. `distances` are 1 at the limit of a class.
    """
    order = np.argsort([-stream.likelihood for stream in streams], kind="stable")
    rankings = [order[videos[order] == video].tolist() for video in range(videos.max() + 1)]
    objects = [_striking(streams, ranked) for ranked in rankings]
    striking = np.array([place for kept in objects for place in kept])
    for video, (ranked, kept) in enumerate(zip(rankings, objects, strict=True)):
        elsewhere = striking[videos[striking] != video]
        for place in ranked:
            recurs = distances[place, elsewhere].min(initial=np.inf) < CLOSE
            if recurs and all(distances[place, k] > 1 or _shared(streams[place], streams[k]) < BESIDE for k in kept):
                kept.append(place)
    return [len(kept) for kept in objects]


def group_objects(distances: Array, videos: Array) -> Array:
    """Average linkage up to a distance of 1, with one row of a video at most. A group takes its first row's number."""
    groups = np.arange(len(distances))
    table = np.where(np.equal.outer(videos, videos), np.inf, distances)
    while table.min(initial=np.inf) < 1:
        kept, gone = sorted(np.unravel_index(table.argmin(), table.shape))
        sizes = [np.count_nonzero(groups == each) for each in (kept, gone)]
        table[kept] = table[:, kept] = (sizes[0] * table[kept] + sizes[1] * table[gone]) / sum(sizes)
        table[gone] = table[:, gone] = np.inf
        groups[groups == gone] = kept
    return groups
