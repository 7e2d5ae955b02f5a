"""Candidates from change against a still camera's background, in every picture and at the source's resolution."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from coseg.methods.hybrid.contact import split_by_cores
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.features import contrast_of
from coseg.methods.hybrid.tracker import SMALLEST_PARTNER, split_off, track
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet, size_of
from coseg.vision.background import Background
from coseg.vision.masks import Mask, box_overlaps, hull, touches, union

SHORTEST = 4  # pictures, at a video's rate
RIGID = 0.12  # how far two parts of one object shift against each other, as a share of its size
MOST_BLOBS = 500  # in a picture, the largest; more are rain or noise


def _unexplained(blobs: Sequence[Mask], masks: Sequence[Mask]) -> Iterator[Mask]:
    """The blobs that are neither part of an object that is known, nor that object with its shadow."""
    touching = box_overlaps(*(np.reshape([each.box for each in own], (-1, 4)) for own in (blobs, masks)))
    for blob, row in zip(blobs, touching, strict=True):
        near = [masks[place] for place in np.flatnonzero(row).tolist()]
        if blob.share_inside(near) < 0.25 and all(mask.overlap(blob) < 0.4 * mask.area for mask in near):
            yield blob


def _shortest(context: Context) -> int:
    """The fewest pictures of a tracklet. Contrast is measured in one picture of this many."""
    return min(SHORTEST, len(context.pictures) // len(context.keys))


def find_blobs(context: Context, background: Background, found: Sequence[Tracklet]) -> dict[int, list[Candidate]]:
    blobs, indices = {}, range(len(context.pictures))
    every = _shortest(context)
    for index, picture in zip(indices, context.originals(indices), strict=True):
        change = background.change(picture)
        masks = [mask for each in found for mask in each.masks_near(index, 2 * context.settings.longest_stride)]
        own = sorted(filter(context.is_in_region, change.blobs()), key=lambda blob: -blob.area)[:MOST_BLOBS]
        measured = index % every == 0
        own = list(_unexplained(own, masks))
        if context.settings.splitting:
            own = [body for blob in own for body in split_by_cores(blob, picture, change.difference)]
        blobs[index] = [
            Candidate(b, contrast=contrast_of(b, picture, change) if measured else None, at_edge=context.at_edge(b.box))
            for b in own
        ]
    return blobs


def _is_part(part: Tracklet, whole: Tracklet) -> bool:
    """Whether a tracklet never leaves another's side, nor moves around it."""
    shared = [index for index in part.indices if index in whole.candidates]
    if len(shared) < 0.6 * len(part.candidates):
        return False
    pairs = [(part.candidates[i].mask, whole.candidates[i].mask) for i in shared[:: 1 + len(shared) // 12]]
    sizes = np.array([size_of(hull([own.box, other.box])) for own, other in pairs])
    offsets = np.array([own.centre - other.centre for own, other in pairs]) / sizes[:, None]
    shift = np.median(np.linalg.norm(offsets - np.median(offsets, axis=0), axis=1))
    if part.area > SMALLEST_PARTNER * whole.area and shift > RIGID:
        return False
    return bool(np.mean([touches(own, other, 2 + round(0.05 * np.median(sizes))) for own, other in pairs]) >= 0.8)


def _with_parts_joined(tracklets: Sequence[Tracklet]) -> list[Tracklet]:
    """An object falls into several blobs where some of it has the colour of the background."""
    wholes: list[Tracklet] = []
    present: dict[int, list[Tracklet]] = defaultdict(list)
    for tracklet in sorted(tracklets, key=lambda each: (-len(each.candidates), -each.area)):
        middle = tracklet.indices[len(tracklet.candidates) // 2]
        boxes = np.reshape([each.candidates[middle].mask.box for each in present[middle]], (-1, 4))
        box = tracklet.candidates[middle].mask.box
        near = box_overlaps(np.array([box]) + (4 + size_of(box) / 2) * np.array([-1, -1, 1, 1]), boxes)[0]
        whole = next((present[middle][n] for n in np.flatnonzero(near) if _is_part(tracklet, present[middle][n])), None)
        if whole is None:
            wholes.append(tracklet)
        for index, candidate in tracklet.candidates.items():
            if whole and index in whole.candidates:
                own = max(whole.candidates[index], candidate, key=lambda each: each.mask.area)
                whole.candidates[index] = replace(own, mask=union([whole.candidates[index].mask, candidate.mask]))
            else:
                (whole or tracklet).candidates[index] = candidate
                present[index].append(whole or tracklet)
    return wholes


def track_blobs(context: Context, blobs: dict[int, list[Candidate]]) -> list[Tracklet]:
    """Individuals who touch before they are first seen apart are split backwards from then."""
    patience = context.settings.patience / context.clip.interval
    chains = track(blobs, context.bursts, patience, context.settings.splitting)
    individuals = [chain for chain in chains if chain[min(chain)].individual and context.settings.splitting]
    for chain in sorted(individuals, key=min, reverse=True):
        start = min(chain)
        mask = chain[start].mask
        hosts = [each for each in individuals if start - 1 in each and start in each]
        host = max(hosts, key=lambda each: mask.overlap(each[start - 1].mask), default=None)
        if (
            host
            and mask.overlap(host[start - 1].mask) > 0.3 * mask.area > 0.3 * SMALLEST_PARTNER * host[start].mask.area
        ):
            chain |= split_off(host, start, [mask, host[start].mask], range(start - 1, -1, -1), context.bursts)
    return _with_parts_joined([Tracklet(Source.CHANGE, chain, dense=True) for chain in chains])


def find(context: Context, found: Sequence[Tracklet]) -> Iterator[Tracklet]:
    if context.background:
        tracklets = track_blobs(context, find_blobs(context, context.background, found))
        lasting = [each for each in tracklets if len(each.candidates) >= _shortest(context)]
        yield from sorted(lasting, key=lambda tracklet: -tracklet.area * len(tracklet.candidates))
