"""`--scene`: classes for the background too, from the kinds of patch in all videos."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import map_coordinates

from coseg.files import Array
from coseg.methods.base import Analysis, Clip, Footage, Known, Linked
from coseg.methods.classes import find_classes
from coseg.methods.hybrid.carrying import carried_along
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.packing import Found, restore, shrink
from coseg.methods.hybrid.proposals import ask
from coseg.methods.papers import reduced
from coseg.models.networks import INSIDE, Description
from coseg.vision.colours import COLOURS, colour_codes
from coseg.vision.flow import grey, pixel_grid
from coseg.vision.regions import iou, resample, resample_labels
from coseg.vision.superpixels import means, superpixels
from coseg.vision.vectors import prototypes, sum_by, unit

KINDS = 24  # of patch in a chunk
PROMPTS = 7  # along each side of a picture
LEAST_QUALITY, SAME_REGION = 0.7, 0.7
REGION_SHARE = 0.7  # of a patch's descriptor that comes from its region
CONTEXT_SHARE = 0.5  # of the chunk's mean patch that is taken out, since every patch tells of its whole picture
ALONE = 0.37  # the mean cosine to a class under which a kind is better off in a new one
OWNED = 0.2  # the share of a class of scenery that objects cover, from which it is theirs
COLOUR_WEIGHT = 0.1  # of a colour's log-likelihood in a class, against a cosine
SUPERPIXELS, SIDE = 900, 428


def _regions(keyframes: Keyframes, key: int) -> list[Array]:
    """SAM's masks for a grid of points, the smaller cut out of the larger."""
    places = ((np.arange(PROMPTS) + 0.5) / PROMPTS).tolist()
    rivals = [
        each for x in places for y in places for each in ask(keyframes.networks, keyframes[key], [(x, y, INSIDE)])
    ]
    masks: list[Array] = []
    for rival in sorted(rivals, key=lambda rival: -rival.quality):
        if rival.quality > LEAST_QUALITY and all(iou(rival.mask, mask) < SAME_REGION for mask in masks):
            masks.append(rival.mask)
    labels = np.zeros(keyframes.cells, int)
    for number, mask in enumerate(sorted(masks, key=np.count_nonzero, reverse=True), 1):
        labels[mask] = number
    return [labels == number for number in np.unique(labels[labels > 0])]


def _pooled(patches: Array, regions: Sequence[Array]) -> Array:
    """Patches drawn towards the mean of their region, so that a class ends where a region does."""
    shares = np.reshape([resample(region, patches.shape) for region in regions], (-1, *patches.shape[:2]))
    pooled = np.tensordot(shares, unit(np.tensordot(shares, patches, 2)), (0, 0))
    return unit((1 - REGION_SHARE) * patches + REGION_SHARE * pooled).astype(np.float32)


def with_scenery(
    analysis: Analysis, keyframes: Keyframes, scouts: Mapping[int, Description], objects: Sequence[Found]
) -> Analysis:
    context = CONTEXT_SHARE * np.mean([each.patches for each in scouts.values()], axis=(0, 1, 2))
    patches = np.array([_pooled(unit(each.patches - context), _regions(keyframes, k)) for k, each in scouts.items()])
    kinds = prototypes(patches.reshape(-1, patches.shape[-1]), KINDS)
    likeness = patches @ kinds.T
    members = dict(zip(scouts, likeness.argmax(-1), strict=True))
    cover = np.zeros((len(objects), KINDS))
    for row, found in zip(cover, objects, strict=True):
        for key in found.stream.keys() & scouts.keys():
            row += np.bincount(members[key].ravel(), resample(found.stream[key].mask, patches.shape[1:]).ravel(), KINDS)
    counts = np.bincount(likeness.argmax(-1).ravel(), minlength=KINDS)
    likeness[..., cover.sum(0) > counts / 2] = -1  # what is left of an object's own kind is a halo around it
    summary = {
        "scenery": shrink(kinds),
        "scenery_counts": counts,
        "scenery_cover": cover,
        "scenery_owners": analysis.summary["looks"],  # as they are now, since questions may change the objects
    }
    detail = {"scouts": np.array(list(scouts)), "scenery": np.rint(127 * likeness).astype(np.int8)}
    return Analysis(analysis.summary | summary, analysis.detail | detail)


def _heirs(videos: Sequence[Footage], linked: Sequence[Linked], groups: Array, counts: Array) -> dict[int, int]:
    """For each class of scenery that one class of objects covers much of, that class: the rest is what was missed."""
    covered: Counter[tuple[int, int]] = Counter()
    chunks = ((summary, objects) for footage, objects in zip(videos, linked, strict=True) for summary in footage)
    for (summary, objects), own in zip(chunks, groups.reshape(-1, KINDS), strict=True):
        for look, cover in zip(summary["scenery_owners"], summary["scenery_cover"], strict=True):
            owner = int(objects.groups[(objects.looks @ look).argmax()])
            for group, patches in zip(own.tolist(), cover.tolist(), strict=True):
                covered[group, owner] += patches
    totals = np.bincount(groups, counts)
    return {group: owner for (group, owner), n in covered.most_common()[::-1] if n >= OWNED * totals[group]}


def link_scenery(videos: Sequence[Footage], linked: Sequence[Linked], known: Known) -> Iterator[Linked]:
    """Each video's objects, and after them a piece for each class of scenery that it has."""
    chunks = [summary for footage in videos for summary in footage]
    kinds = restore(np.concatenate([summary["scenery"] for summary in chunks]))
    looks = unit(np.hstack([kinds, kinds]))  # as wide as an object's look
    counts = np.concatenate([summary["scenery_counts"] for summary in chunks]) + 1e-3
    groups = find_classes(looks, counts, known, ALONE)
    groups[groups >= len(known)] += 1 + max(each.groups.max(initial=0) for each in linked)
    for group, heir in _heirs(videos, linked, groups, counts).items():
        looks[groups == group] = unit(np.concatenate([each.looks[each.groups == heir] for each in linked]).sum(0))
        groups[groups == group] = heir
    start = 0
    for footage, objects in zip(videos, linked, strict=True):
        own = slice(start, start := start + KINDS * len(footage))
        classes, pieces = np.unique(groups[own], return_inverse=True)
        sums = sum_by(pieces, looks[own] * counts[own, None], len(classes))
        agreement = np.linalg.norm(sums, axis=1) / np.bincount(pieces, counts[own])
        numbers = (1 + len(objects.groups) + pieces).reshape(-1, KINDS)
        yield replace(
            objects,
            groups=np.concatenate([objects.groups, classes]),
            confidence=np.concatenate([objects.confidence, agreement]),
            looks=np.concatenate([objects.looks, unit(sums)]),
            plans=[
                {"pieces": np.append(plan["pieces"], each)} for plan, each in zip(objects.plans, numbers, strict=True)
            ],
        )


def _at(maps: Array, places: Array, shape: tuple[int, ...]) -> Array:
    """(N, classes): maps over a picture's patches, at N (x, y) in a picture of `shape`."""
    rows_and_columns = ((places[:, ::-1] + 0.5) / shape[:2] * maps.shape[:2] - 0.5).T
    return np.stack([map_coordinates(m, rows_and_columns, order=1, mode="nearest") for m in maps.transpose(2, 0, 1)], 1)


def _colour_scores(pictures: Sequence[Array], maps: Array) -> Array:
    """(colours, classes), from the pixels that each class has, which are then chosen again with their colour."""
    places, classes = pixel_grid(*pictures[0].shape[:2])[::2, ::2].reshape(-1, 2), maps.shape[-1]
    likeness = np.concatenate([_at(each, places, pictures[0].shape) for each in maps])
    codes = np.concatenate([colour_codes(picture)[::2, ::2].ravel() for picture in pictures]).astype(int)
    scores = np.zeros((COLOURS, classes), np.float32)
    for _ in range(2):
        counts = np.bincount(codes * classes + (likeness + scores[codes]).argmax(1), minlength=scores.size)
        shares = counts.reshape(scores.shape) / np.maximum(counts.reshape(scores.shape).sum(0), 1)
        scores[:] = COLOUR_WEIGHT * np.log(shares + 1e-4)
    return scores


def _origins(pictures: Sequence[Array], scouts: Sequence[int]) -> Iterator[list[tuple[int, float, Array]]]:
    """For each picture, the scouted ones before and after: which, its weight, and where each pixel is in it."""
    grid = pixel_grid(*pictures[0].shape[:2])
    yield [(0, 1.0, grid)]
    for number, (first, last) in enumerate(pairwise(scouts)):
        greys = [grey(picture) for picture in pictures[first : last + 1]]
        forwards, backwards = carried_along(greys[:-1], grid), carried_along(greys[:0:-1], grid)[::-1]
        for step, (earlier, later) in enumerate(zip(forwards, backwards, strict=True), 1):
            yield [(number, 1 - step / (last - first), earlier), (number + 1, step / (last - first), later)]
        yield [(number + 1, 1.0, grid)]


def paint_scenery(clip: Clip, analysis: Analysis, pieces: Array) -> Iterator[Array]:
    """Each superpixel takes the piece that its colour, and its patches in the scouted pictures, are most like."""
    scouts, likeness, numbers = analysis.detail["scouts"].tolist(), analysis.detail["scenery"], np.unique(pieces)
    maps = np.stack([likeness[..., pieces == number].max(-1) for number in numbers], axis=-1) / np.float32(127)
    pictures = [reduced(picture, SIDE) for picture in clip.pictures]
    colours = _colour_scores([pictures[scout] for scout in scouts], maps)
    for picture, origins in zip(pictures, _origins(pictures, scouts), strict=True):
        regions = superpixels(picture, SUPERPIXELS)
        scores = means(regions, colours[colour_codes(picture)])
        for scout, weight, places in origins:
            scores += weight * _at(maps[scout], means(regions, places), picture.shape)
        yield resample_labels(numbers[scores.argmax(1)][regions], clip.shape)
