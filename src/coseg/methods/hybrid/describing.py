"""The embeddings of a chunk's tracklets, from their clearest views."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from coseg.files import Array
from coseg.methods.embedding import PATCHES, embedding_of
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.tracklets import Appearance, Tracklet, size_of
from coseg.vision.colours import colour_signature
from coseg.vision.masks import Mask, rounded
from coseg.vision.regions import grow, within
from coseg.vision.vectors import prototypes, unit

BUDGET = 6  # tracklets that get the full number of views; more share those
SMALL, SMALL_PATCHES = 32, 49  # an object under this many pixels across has too little detail for more patches
PARTS = 12
VARIED = 0.55  # the mean cosine between the parts of a person or a car
LEAST_DISTINCT = 0.78


def distinctness(patches: Array) -> float:
    """What an embedding counts for. Objects of one material all over, such as an elephant and a rhino, are alike for
    that alone, and must be more alike to share a class."""
    mean = prototypes(patches, PARTS).mean(0)
    return float(np.clip(VARIED / (mean @ mean), LEAST_DISTINCT, 1))


def _best_views(context: Context, tracklet: Tracklet, count: int) -> list[int]:
    """The fullest view in each of `count` stretches. A blob that is unusually large holds more than the object."""

    def merit(index: int) -> float:
        candidate = tracklet.candidates[index]
        area = (
            candidate.mask.area if candidate.predicted_iou else min(candidate.mask.area, usual**2 / candidate.mask.area)
        )
        return float((candidate.predicted_iou or 1) * area**0.5 * (0.8 if context.at_edge(candidate.mask.box) else 1))

    indices = [index for index in tracklet.indices if tracklet.candidates[index].mask.area]
    usual = np.percentile([mask.area for mask in tracklet.masks], 75)
    return [max(stretch.tolist(), key=merit) for stretch in np.array_split(indices, min(count, len(indices)))]


def _view(context: Context, picture: Array, mask: Mask, mirrored: bool) -> tuple[Array, Array, Array]:
    """One view's embedding, patches and colours."""
    if picture.shape[:2] != context.shape:
        mask = Mask(rounded(np.multiply(mask.window, context.scale)), mask.logits)
    room = 3 + 0.1 * max(mask.box[2] - mask.box[0], mask.box[3] - mask.box[1])
    window = grow(mask.box, room, room, picture.shape)
    columns = np.s_[:, :: -1 if mirrored else 1]
    crop, inside = picture[within(window)][columns], mask.pixels_in(window)[columns]
    inside = inside if inside.any() else ~inside
    patches = SMALL_PATCHES if size_of(mask.box) < SMALL else PATCHES
    pixels = crop[inside]
    return *embedding_of(context.networks, crop, inside, patches), colour_signature(pixels[:: 1 + len(pixels) // 1000])


def describe(context: Context, tracklets: Sequence[Tracklet]) -> None:
    """Give each tracklet its appearance. Every other view is mirrored, so that direction has no say."""
    most = context.settings.views
    count = int(np.clip(most * BUDGET // max(1, len(tracklets)), 1, most))
    coarse, fine = (defaultdict[int, list[tuple[Tracklet, bool]]](list) for _ in range(2))
    for tracklet in tracklets:
        own = count if tracklet.score >= context.settings.accepted else 1
        for number, index in enumerate(_best_views(context, tracklet, own)):
            is_small = size_of(tracklet.candidates[index].mask.box) * context.scale < 2 * SMALL
            (fine if is_small else coarse)[index].append((tracklet, number % 2 > 0))
    views = defaultdict(list)
    for wanted, pictures in (
        (coarse, (context.pictures[i] for i in sorted(coarse))),
        (fine, context.originals(sorted(fine))),
    ):
        for index, picture in zip(sorted(wanted), pictures, strict=True):
            for tracklet, mirrored in wanted[index]:
                views[tracklet].append(_view(context, picture, tracklet.candidates[index].mask, mirrored))
    for tracklet, own_views in views.items():
        embeddings, patches, colours = zip(*own_views, strict=True)
        embedding = unit(np.sum(embeddings, axis=0)) * distinctness(np.concatenate(patches))
        tracklet.appearance = Appearance(embedding, unit(np.sum(colours, axis=0)))
