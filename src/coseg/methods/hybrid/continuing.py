"""Objects that a chunk's neighbour has in the picture that they share, and that the chunk itself lacks.

That is how an object is kept that has come to rest, or that touches another all through a chunk.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Footage
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.following import complete
from coseg.methods.hybrid.outlining import outline_closely, window_around
from coseg.methods.hybrid.settings import Settings
from coseg.methods.hybrid.sources.change import find_blobs
from coseg.methods.hybrid.storing import outline_mask
from coseg.methods.hybrid.tracker import split_off
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet, masks_in, size_of
from coseg.methods.hybrid.tracks import FIRST, LAST, Member, join_tracklets
from coseg.methods.records import unpack
from coseg.vision.masks import Mask, intersection, union

FADING = 0.999  # so that the tracklet that began it stays the best of its track
UNCHANGED = 10.0  # levels by which a resting object's pixels differ on average


@dataclass(frozen=True)
class Continuations:
    """A request. In a summary, all that the chunk has been asked for."""

    ends: Array  # the chunk's first or last picture
    boxes: Array
    outlines: Array
    scores: Array
    resting: Array

    def joined(self, other: Continuations | None) -> Continuations:
        if other is None:
            return self
        return Continuations(*map(np.concatenate, zip(vars(self).values(), vars(other).values(), strict=True)))


def _was_asked(summary: Arrays, end: int, box: Array) -> bool:
    asked = unpack(Continuations, summary)
    return asked is not None and bool(((asked.ends == end) & (asked.boxes == box).all(1)).any())


def loose_ends(footage: Footage, settings: Settings) -> Iterator[tuple[int, Continuations]]:
    """By chunk, the sure tracks that end or begin in a shared picture, other than at the frame's edge."""
    wanted: dict[int, list[tuple[Member, int, float]]] = {}
    for each in join_tracklets(footage, settings):
        for member, end in (
            ((each.members[0], FIRST), (each.members[-1], LAST)) if each.score >= settings.accepted else ()
        ):
            chunk = member.chunk + (1 if end == LAST else -1)
            is_shared = member.table.ends[member.row, end] == (footage[member.chunk].length - 1) * end
            if not (is_shared and 0 <= chunk < len(footage) and footage[max(chunk, member.chunk)].continues):
                continue
            leaves = member.sides(end).any() and not _is_resting(member, end)
            if not leaves and not _was_asked(footage[chunk].arrays, 1 - end, member.box(end)):
                wanted.setdefault(chunk, []).append((member, end, each.score))
    for chunk, own in wanted.items():
        columns = [(1 - e, m.box(e), m.table.outlines[m.row, e], score, _is_resting(m, e)) for m, e, score in own]
        yield chunk, Continuations(*map(np.array, zip(*columns, strict=True)))


def _is_resting(member: Member, end: int) -> bool:
    return bool(np.linalg.norm(member.table.velocities[member.row, end]) < 0.01 * size_of(member.box(end)))


def _away_from(context: Context, start: int) -> range:
    return range(start, -1, -1) if start else range(len(context.pictures))


def _all_blobs(context: Context) -> dict[int, list[Candidate]]:
    if context.background and not context.blobs:
        context.blobs = find_blobs(context, context.background, [])
    return context.blobs


def _shared_blobs(context: Context, host: Tracklet, start: int, mask: Mask) -> dict[int, Candidate]:
    """The host's blobs, even where SAM has outlined them, with a newcomer's own until it runs into them.

    Nothing, if it never does. A newcomer is soon lost that way, since the tracker has not seen it alone for long.
    """
    if host.dense and mask.share_inside(masks_in([host], start)) > 0.5:
        return host.candidates
    if host.source != Source.CHANGE or context.background is None:
        return {}
    everything, shared, has_joined = _all_blobs(context), {}, False
    for index in _away_from(context, start):
        blobs, near = [each.mask for each in everything[index]], host.masks_near(index, context.settings.longest_stride)
        hosts = [blob for blob in blobs if blob.share_inside(near) > 0.25]
        if not has_joined:
            own = [blob for blob in blobs if mask.overlap(blob) > 0.25 * mask.area]
            if not own or not hosts:
                return {}
            has_joined, mask = any(blob in hosts for blob in own), union(own)
            hosts.append(mask)
        if hosts:
            shared[index] = Candidate(union(hosts))
    return shared if has_joined else {}


def _split_off(context: Context, host: Tracklet, start: int, mask: Mask) -> Tracklet | None:
    """Take an individual out of a blob that it shares with another, from the picture in which its mask is known."""
    blobs = _shared_blobs(context, host, start, mask)
    if not blobs:
        return None
    blob = blobs[start].mask
    inside = mask.pixels_in(blob.box)
    parts = [Mask.of(blob.pixels & side, *blob.box[:2]) for side in (inside, ~inside)]
    if min(part.area for part in parts) < 0.2 * blob.area:
        return None
    own = split_off(blobs, start, parts, _away_from(context, start)[1:], context.bursts)
    if not own:
        return None
    host.candidates, host.dense = blobs | {start: Candidate(parts[1])}, True
    return replace(host, candidates=own | {start: Candidate(parts[0])}, appearance=None)


def _at_rest(context: Context, start: int, mask: Mask) -> dict[int, Candidate]:
    """The same mask for as long as its pixels stay the same."""
    candidates, reference = {}, context.crop(start, mask.box, (16, 16))
    for index in sorted(range(len(context.pictures)), key=lambda index: abs(index - start)):
        if cv2.absdiff(context.crop(index, mask.box, (16, 16)), reference).mean() > UNCHANGED:
            break
        candidates[index] = Candidate(mask)
    return candidates


def _followed(
    context: Context, found: Sequence[Tracklet], start: int, mask: Mask, score: float, resting: bool
) -> Tracklet | None:
    if context.background and resting:
        return Tracklet(Source.EXEMPLAR, _at_rest(context, start, mask), True, score)
    seed = outline_closely(context, start, Candidate(mask))
    if seed is None or seed.mask.iou(mask) <= 0.5:
        return None
    tracklet = Tracklet(Source.EXEMPLAR, {start: seed}, False, score)
    complete(context, tracklet, found)
    return tracklet


def continued(context: Context, tracklets: Sequence[Tracklet], request: Continuations) -> list[Tracklet]:
    """The tracklets that answer a request. One of `tracklets` may lose pixels to them."""
    found = [each for each in tracklets if each.score >= context.settings.accepted]
    known = len(found)
    for end, box, outline, score, resting in zip(*vars(request).values(), strict=True):
        start, mask = int(end) * (len(context.pictures) - 1), outline_mask(box, outline)
        shares = {each: mask.share_inside(masks_in([each], start)) for each in found if start in each.candidates}
        around = window_around(context, mask.box, 0.5)
        near = [each for each in shares if intersection(around, each.candidates[start].mask.box)]
        host = max(near, key=shares.__getitem__, default=None)
        tracklet = _split_off(context, host, start, mask) if host else None
        if tracklet is None and max(shares.values(), default=0) <= 0.5:
            tracklet = _followed(context, found, start, mask, FADING * float(score), resting)
        if tracklet and len(tracklet.candidates) > 1:
            found.append(tracklet)
    return found[known:]
