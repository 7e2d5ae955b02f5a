"""`--scene`: classes for the background too, from the kinds of patch that no object covers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import map_coordinates

from coseg.files import Array
from coseg.methods.base import Analysis, Clip, Footage, Known, Linked
from coseg.methods.classes import find_classes
from coseg.methods.hybrid.packing import Found, restore, shrink
from coseg.methods.papers import reduced
from coseg.models.networks import Description
from coseg.vision.flow import pixel_grid
from coseg.vision.regions import resample, resample_labels
from coseg.vision.superpixels import means, superpixels
from coseg.vision.vectors import prototypes, sum_by, unit

KINDS = 24  # of patch in a chunk
ALONE = 0.55  # the mean cosine to a class under which a kind is better off in a new one
SUPERPIXELS, SIDE = 900, 428


def with_scenery(analysis: Analysis, scouts: Mapping[int, Description], objects: Sequence[Found]) -> Analysis:
    patches = np.array([each.patches for each in scouts.values()])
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


def paint_scenery(clip: Clip, analysis: Analysis, pieces: Array) -> Iterator[Array]:
    """Each superpixel takes the piece that its patches are most like, in the scouted frames before and after."""
    scouts, likeness, numbers = analysis.detail["scouts"], analysis.detail["scenery"], np.unique(pieces)
    maps = np.stack([likeness[..., pieces == number].max(-1) for number in numbers], axis=-1).astype(np.float32)
    for index, picture in enumerate(clip.pictures):
        place = np.interp(index, scouts, np.arange(len(scouts)))
        blend = (1 - place % 1) * maps[int(place)] + place % 1 * maps[int(np.ceil(place))]
        regions = superpixels(reduced(picture, SIDE), SUPERPIXELS)
        centres = (means(regions, pixel_grid(*regions.shape)) + 0.5) / regions.shape[::-1] * blend.shape[1::-1] - 0.5
        scores = [map_coordinates(each, centres.T[::-1], order=1, mode="nearest") for each in blend.transpose(2, 0, 1)]
        yield resample_labels(numbers[np.argmax(scores, axis=0)][regions], clip.shape)
