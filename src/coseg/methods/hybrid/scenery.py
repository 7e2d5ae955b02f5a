"""`--scene`: classes for the background too, from the kinds of patch that no object covers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.ndimage import map_coordinates

from coseg.files import Array
from coseg.methods.base import Analysis, Clip, Footage, Known, Linked
from coseg.methods.classes import find_classes
from coseg.methods.hybrid.carrying import carried_along, colour_codes
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.packing import Found, restore, shrink
from coseg.methods.hybrid.proposals import ask
from coseg.methods.papers import reduced
from coseg.models.networks import INSIDE, Description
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
    free = np.ones(patches.shape[:3], bool)
    for own, key in zip(free, scouts, strict=True):
        for found in objects:
            if key in found.stream:
                own &= resample(found.stream[key].mask, own.shape) < 0.5
    free |= ~free.any()
    kinds = prototypes(patches[free], KINDS)
    likeness = patches @ kinds.T
    summary = {"scenery": shrink(kinds), "scenery_counts": np.bincount(likeness[free].argmax(-1), minlength=KINDS)}
    detail = {"scouts": np.array(list(scouts)), "scenery": np.rint(127 * likeness).astype(np.int8)}
    return Analysis(analysis.summary | summary, analysis.detail | detail)


def link_scenery(videos: Sequence[Footage], linked: Sequence[Linked], known: Known) -> Iterator[Linked]:
    """Each video's objects, and after them a piece for each class of scenery that it has."""
    chunks = [summary for footage in videos for summary in footage]
    kinds = restore(np.concatenate([summary["scenery"] for summary in chunks]))
    looks = unit(np.hstack([kinds, kinds]))  # as wide as an object's look
    counts = np.concatenate([summary["scenery_counts"] for summary in chunks]) + 1e-3
    groups = find_classes(looks, counts, known, ALONE)
    groups[groups >= len(known)] += 1 + max(each.groups.max(initial=0) for each in linked)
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
    scores = np.zeros((16**3, classes), np.float32)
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
