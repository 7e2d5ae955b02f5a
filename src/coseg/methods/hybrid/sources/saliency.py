"""Candidates from saliency: the subject of a picture, which draws attention and moves against the camera."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.following import complete
from coseg.methods.hybrid.outlining import whole_view
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet, masks_in
from coseg.methods.prompts import propose
from coseg.vision.masks import Mask
from coseg.vision.regions import components, dilate, iou, resample, share_inside

BLOB_LEVEL = 0.6  # of a blob's own peak
ONE_OF_MANY = 0.38  # the fit of a mask that lies within a blob, as one of a crowd does
LEAST_FIT = 0.25
LEAST_QUALITY = 0.65  # SAM's mean predicted IoU, under which following is given up
SECOND_SUBJECT = 0.55  # the evidence that is looked into where there are objects already
MOST_REJECTED = 2  # tracklets in a row, after which the weaker evidence is not tried


@dataclass(frozen=True, eq=False)
class Seed:
    index: int
    candidate: Candidate
    rank: float


def _blobs(evidence: Array, least: float, smallest: float) -> Iterator[Array]:
    """Connected regions around the peaks that reach `least`."""
    left = evidence.copy()
    while (peak := left.max()) >= least:
        top = np.unravel_index(left.argmax(), left.shape)
        blob = next(each for each in components(left >= BLOB_LEVEL * peak) if each[top])
        left[dilate(blob, 2)] = 0
        if np.count_nonzero(blob) >= smallest:
            yield blob


def _seed(context: Context, index: int, blob: Array, evidence: Array, covered: Array) -> Seed | None:
    """SAM's mask that fits a blob best."""
    view, best, fit = whole_view(context, index), None, LEAST_FIT
    for proposal in propose(context.networks, view.embedding, blob):
        mask = proposal.mask
        own = max(iou(mask, blob), ONE_OF_MANY * share_inside(mask, blob)) * proposal.quality
        if own > fit and share_inside(mask, covered) < 0.3:
            own *= (max(map(np.count_nonzero, components(mask))) / proposal.area) ** 2  # a box on two things gets both
            if own > fit and evidence[mask].mean() >= context.settings.least_evidence:
                best, fit = proposal, own
    if best is None:
        return None
    candidate = view.candidate(best)
    whole = 0.8 if context.at_edge(candidate.mask.box) else 1
    rank = fit * evidence[best.mask].mean() * best.area**0.15 * whole
    return Seed(index, candidate, float(rank)) if context.is_in_region(candidate.mask) else None


def salient_around(context: Context, index: int, mask: Mask) -> Mask | None:
    """SAM's mask for the evidence that a known mask lies in."""
    shape = (context.canvas // 4,) * 2
    evidence, inside = resample(context.cues[index].evidence, shape), context.cells([mask], shape)
    if not inside.any():
        return None
    blobs = components(inside | (evidence >= BLOB_LEVEL * evidence[inside].max()))
    blob = max(blobs, key=lambda each: np.count_nonzero(each & inside))
    seed = _seed(context, index, blob, evidence, np.zeros(shape, bool))
    return seed.candidate.mask if seed else None


def _is_hopeless(context: Context, tracklet: Tracklet, maps: Mapping[int, Array]) -> bool:
    followed = [each.predicted_iou for each in tracklet.candidates.values()][1:]
    evidence = [each.mask.mean_of(maps[i], context.shape) for i, each in tracklet.candidates.items() if i in maps]
    return bool(followed) and bool(
        np.mean(followed) < LEAST_QUALITY or np.mean(evidence) < context.settings.least_evidence
    )


def explain(
    context: Context, found: Sequence[Tracklet], evidence: Mapping[int, Array], source: Source
) -> Iterator[Tracklet]:
    """Tracklets for maps of evidence in some keyframes, the best seed first, until what is left is weak."""
    shape = (context.canvas // 4,) * 2
    maps = {index: resample(each, shape) for index, each in evidence.items()}
    peak = float(np.median([np.sort(each, axis=None)[-3] for each in evidence.values()]))
    least = max(1.2 * context.settings.least_evidence, min(peak, 0.8) / 2)
    smallest = 16.0
    if found and source == Source.SALIENCY:
        least = max(least, SECOND_SUBJECT)
        if context.background:  # change has found all but a large, slow subject
            smallest = 0.01 * shape[0] * shape[1]
    seeds: dict[tuple[int, bytes], Seed | None] = {}
    tried: list[Tracklet] = []
    while sum(each not in found for each in tried[-MOST_REJECTED:]) < MOST_REJECTED:
        rivals = []
        for index, own in maps.items():
            covered = context.cells(masks_in(found, index), shape)
            # Patches are coarse, so an object's evidence spills over its outline.
            spent = context.cells(masks_in([*found, *tried], index), shape, margin=2)
            for blob in _blobs(np.where(spent, 0, own), least, smallest):
                name = index, np.packbits(blob).tobytes()
                if name not in seeds:
                    seeds[name] = _seed(context, index, blob, own, covered)
                seed = seeds[name]
                if seed and seed.candidate.mask.share_inside(masks_in([*found, *tried], index)) < 0.7:
                    rivals.append((name, seed))
        if not rivals:
            return
        name, seed = max(rivals, key=lambda rival: rival[1].rank)
        seeds[name] = None  # each blob gets one try, and blobs only shrink, so this ends
        tracklet = Tracklet(source, {seed.index: seed.candidate})
        complete(context, tracklet, found, partial(_is_hopeless, context, tracklet, maps))
        tried.append(tracklet)
        yield tracklet


def find(context: Context, found: Sequence[Tracklet]) -> Iterator[Tracklet]:
    return explain(context, found, {index: cues.evidence for index, cues in context.cues.items()}, Source.SALIENCY)
