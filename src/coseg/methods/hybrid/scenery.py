"""`--scene`: classes for the background too, from the kinds of patch in all videos."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import cv2
import numpy as np

from coseg.files import Array
from coseg.media.source import fit
from coseg.methods.base import Analysis, Footage, Known, Linked
from coseg.methods.classes import find_classes
from coseg.methods.embedding import EMBEDDING
from coseg.methods.hybrid.classing import METRIC, WIDTH, widened
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.outlining import whole_view
from coseg.methods.hybrid.propagation import propagated
from coseg.methods.hybrid.storing import restore
from coseg.methods.prompts import ask
from coseg.methods.records import pack, read
from coseg.models.networks import INSIDE
from coseg.vision.colours import COLOURS, colour_codes
from coseg.vision.flow import grey, pixel_grid
from coseg.vision.regions import iou, resample, resample_labels
from coseg.vision.vectors import prototypes, quantised, spread, sum_by, unit

KINDS = 24  # of patch in a chunk
PROMPTS = 7  # along each side of a picture
LEAST_QUALITY, SAME_REGION = 0.7, 0.7
REGION_SHARE = 0.7  # of a patch's descriptor that comes from its region
CONTEXT_SHARE = 0.5  # of the chunk's mean patch that is taken out, since every patch tells of its whole picture
ALONE = 0.46  # the mean cosine to a class under which a kind is better off in a new one
CAUTION = 0.15  # added to that at first, since grass and gravel have much the same patches
OWNED = 0.2  # the share of a class of scenery that objects cover, from which it is theirs
COLOUR_WEIGHT = 0.1  # of a colour's log-likelihood in a class, against a cosine
SUPERPIXELS, SIDE = 900, 428


@dataclass(frozen=True)
class Scenery:
    """A chunk's kinds of patch."""

    kinds: Array
    counts: Array
    cover: Array  # (objects, kinds): the patches of each that an object covers
    owners: Array  # the embeddings of those objects


@dataclass(frozen=True)
class SceneryMaps:
    indices: Array  # of the pictures that were described
    similarities: Array  # (pictures, rows, columns, kinds) in 127ths


def _regions(context: Context, index: int) -> list[Array]:
    """SAM's masks for a grid of points, the smaller cut out of the larger."""
    view, places = whole_view(context, index), ((np.arange(PROMPTS) + 0.5) / PROMPTS).tolist()
    rivals = [each for x in places for y in places for each in ask(context.networks, view.embedding, [(x, y, INSIDE)])]
    masks: list[Array] = []
    for rival in sorted(rivals, key=lambda rival: -rival.quality):
        if rival.quality > LEAST_QUALITY and all(iou(rival.mask, mask) < SAME_REGION for mask in masks):
            masks.append(rival.mask)
    labels = np.zeros(view.cells, int)
    for number, mask in enumerate(sorted(masks, key=np.count_nonzero, reverse=True), 1):
        labels[mask] = number
    return [labels == number for number in np.unique(labels[labels > 0])]


def _pooled(patches: Array, regions: Sequence[Array]) -> Array:
    """Patches drawn towards the mean of their region, so that a class ends where a region does."""
    shares = np.reshape([resample(region, patches.shape) for region in regions], (-1, *patches.shape[:2]))
    pooled = np.tensordot(shares, unit(np.tensordot(shares, patches, 2)), (0, 0))
    return unit((1 - REGION_SHARE) * patches + REGION_SHARE * pooled).astype(np.float32)


def analyse(context: Context, analysis: Analysis) -> Analysis:
    """`analysis` with the chunk's scenery."""
    indices = [context.keys[place] for place in spread(len(context.keys), len(context.keys) // 2 + 1)]
    descriptions = context.describe(indices)
    mean = CONTEXT_SHARE * np.mean([each.patches for each in descriptions.values()], axis=(0, 1, 2))
    patches = np.array(
        [_pooled(unit(descriptions[index].patches - mean), _regions(context, index)) for index in indices]
    )
    kinds = prototypes(patches.reshape(-1, patches.shape[-1]), KINDS)
    similarities = patches @ kinds.T
    members = similarities.argmax(-1)
    objects = [each for each in restore(analysis) if each.score >= context.settings.accepted and each.appearance]
    cover = np.zeros((len(objects), KINDS))
    for row, tracklet in zip(cover, objects, strict=True):
        for index, own in zip(indices, members, strict=True):
            if index in tracklet.candidates:
                row += np.bincount(own[context.cells([tracklet.candidates[index].mask], own.shape)], minlength=KINDS)
    counts = np.bincount(members.ravel(), minlength=KINDS)
    similarities[..., cover.sum(0) > counts / 2] = -1  # what is left of an object's own kind is a halo around it
    owners = np.reshape([each.appearance.embedding for each in objects if each.appearance], (-1, EMBEDDING))
    scenery = Scenery(quantised(kinds), counts, cover, owners)
    return analysis.adding(
        pack(scenery), pack(SceneryMaps(np.array(indices), np.rint(127 * similarities).astype(np.int8)))
    )


def _heirs(videos: Sequence[Footage], linked: Sequence[Linked], groups: Array, counts: Array) -> dict[int, int]:
    """For each class of scenery that one class of objects covers much of, that class: the rest is what was missed."""
    covered: Counter[tuple[int, int]] = Counter()
    chunks = ((summary, objects) for footage, objects in zip(videos, linked, strict=True) for summary in footage)
    for (summary, objects), own in zip(chunks, groups.reshape(-1, KINDS), strict=True):
        scenery = read(Scenery, summary.arrays)
        for embedding, cover in zip(scenery.owners, scenery.cover, strict=True) if len(objects.groups) else ():
            owner = int(objects.groups[(objects.embeddings[:, :EMBEDDING] @ embedding).argmax()])
            for group, patches in zip(own.tolist(), cover.tolist(), strict=True):
                covered[group, owner] += patches
    totals = np.bincount(groups, counts)
    return {
        group: owner for (group, owner), n in covered.most_common()[::-1] if owner >= 0 and n >= OWNED * totals[group]
    }


def link(videos: Sequence[Footage], linked: Sequence[Linked], known: Known) -> Iterator[Linked]:
    """Each video's objects, and after them a piece for each class of scenery that it has."""
    chunks = [read(Scenery, summary.arrays) for footage in videos for summary in footage]
    kinds = unit(np.concatenate([each.kinds for each in chunks]))
    vectors = np.pad(unit(np.hstack([kinds, kinds])), ((0, 0), (0, WIDTH - EMBEDDING)))  # as wide as an object's
    counts = np.concatenate([each.counts for each in chunks]) + 1e-3
    groups = find_classes(vectors, counts, widened(known), ALONE, metric=METRIC, caution=CAUTION)
    groups[groups >= len(known)] += 1 + max(each.groups.max(initial=0) for each in linked)
    for group, heir in _heirs(videos, linked, groups, counts).items():
        vectors[groups == group] = np.concatenate([each.embeddings[each.groups == heir] for each in linked]).mean(0)
        groups[groups == group] = heir
    start = 0
    for footage, objects in zip(videos, linked, strict=True):
        own = slice(start, start := start + KINDS * len(footage))
        classes, pieces = np.unique(groups[own], return_inverse=True)
        sums = sum_by(pieces, vectors[own] * counts[own, None], len(classes))
        means = sums / np.bincount(pieces, counts[own])[:, None]
        agreement = np.minimum(np.linalg.norm(means[:, :EMBEDDING], axis=1), 1)
        means[:, :EMBEDDING] = unit(means[:, :EMBEDDING])
        numbers = (1 + len(objects.groups) + pieces).reshape(-1, KINDS)
        yield replace(
            objects,
            groups=np.concatenate([objects.groups, classes]),
            confidence=np.concatenate([objects.confidence, agreement]),
            embeddings=np.concatenate([objects.embeddings, means]),
            plans=[
                plan | {"pieces": np.append(plan["pieces"], each)}
                for plan, each in zip(objects.plans, numbers, strict=True)
            ],
        )


def _at(maps: Array, places: Array, shape: tuple[int, ...]) -> Array:
    """(N, classes): maps over a picture's patches, at N (x, y) in a picture of `shape`."""
    from scipy.ndimage import map_coordinates

    rows_and_columns = ((places[:, ::-1] + 0.5) / shape[:2] * maps.shape[:2] - 0.5).T
    return np.stack([map_coordinates(m, rows_and_columns, order=1, mode="nearest") for m in maps.transpose(2, 0, 1)], 1)


def _colour_scores(pictures: Sequence[Array], maps: Array) -> Array:
    """(colours, classes), from the pixels that each class has, which are then chosen again with their colour."""
    places, classes = pixel_grid(*pictures[0].shape[:2])[::2, ::2].reshape(-1, 2), maps.shape[-1]
    similarity = np.concatenate([_at(each, places, pictures[0].shape) for each in maps])
    codes = np.concatenate([colour_codes(picture)[::2, ::2].ravel() for picture in pictures]).astype(int)
    scores = np.zeros((COLOURS, classes), np.float32)
    for _ in range(2):
        counts = np.bincount(codes * classes + (similarity + scores[codes]).argmax(1), minlength=scores.size)
        shares = counts.reshape(scores.shape) / np.maximum(counts.reshape(scores.shape).sum(0), 1)
        scores[:] = COLOUR_WEIGHT * np.log(shares + 1e-4)
    return scores


def _origins(pictures: Sequence[Array], described: Sequence[int]) -> Iterator[list[tuple[int, float, Array]]]:
    """For each picture, the described ones before and after: which, its weight, and where each pixel is in it."""
    grid = pixel_grid(*pictures[0].shape[:2])
    yield [(0, 1.0, grid)]
    for number, (first, last) in enumerate(pairwise(described)):
        greys = [grey(picture) for picture in pictures[first : last + 1]]
        forwards, backwards = propagated(greys[:-1], grid), propagated(greys[:0:-1], grid)[::-1]
        for step, (earlier, later) in enumerate(zip(forwards, backwards, strict=True), 1):
            yield [(number, 1 - step / (last - first), earlier), (number + 1, step / (last - first), later)]
        yield [(number + 1, 1.0, grid)]


def paint(context: Context, analysis: Analysis, pieces: Array) -> Iterator[Array]:
    """Each superpixel takes the piece that its colour, and its patches in the described pictures, are most like."""
    from coseg.vision.superpixels import means, superpixels  # numba is slow to load

    stored, numbers = read(SceneryMaps, analysis.detail), np.unique(pieces)
    described = stored.indices.tolist()
    maps = np.stack([stored.similarities[..., pieces == number].max(-1) for number in numbers], -1) / np.float32(127)
    size = fit(context.clip.shape[::-1], SIDE)
    pictures = [cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in context.pictures]
    colours = _colour_scores([pictures[index] for index in described], maps)
    for picture, origins in zip(pictures, _origins(pictures, described), strict=True):
        regions = superpixels(picture, SUPERPIXELS)
        scores = means(regions, colours[colour_codes(picture)])
        for index, weight, places in origins:
            scores += weight * _at(maps[index], means(regions, places), picture.shape)
        yield resample_labels(numbers[scores.argmax(1)][regions], context.shape)
