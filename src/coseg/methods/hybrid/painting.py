"""A chunk's tracklets as an image of labels for each picture."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.propagation import corrected, rough_masks
from coseg.methods.hybrid.tracklets import Tracklet
from coseg.vision.masks import Mask, intersection
from coseg.vision.regions import within


def _paint(labels: Array, masks: Sequence[tuple[int, Mask]]) -> None:
    """Label the pixels that are still free. One that several masks claim goes to the highest logit."""
    whole = 0, 0, labels.shape[1], labels.shape[0]
    best = np.zeros(labels.shape, np.float32)
    free = labels == 0 if labels.any() else None
    for label, mask in masks:
        if window := intersection(mask.window, whole):
            part = within(window)
            logits = mask.logits_in(window, best[part].shape)
            won = logits > best[part] if free is None else (logits > best[part]) & free[part]
            np.copyto(labels[part], label, where=won)
            np.copyto(best[part], logits, where=won)


def _masks(context: Context, tracklet: Tracklet) -> Iterator[Mask | None]:
    if tracklet.dense:
        for index in range(len(context.pictures)):
            yield tracklet.candidates[index].mask if index in tracklet.candidates else None
    else:
        for index, rough in enumerate(rough_masks(context, tracklet)):
            yield corrected(context, index, rough) if rough else None


def paint(context: Context, layers: Sequence[Mapping[Tracklet, int]]) -> Iterator[Array]:
    """Each layer gives its tracklets' labels, and lies behind the layers before it."""
    streams = [[(label, _masks(context, tracklet)) for tracklet, label in layer.items()] for layer in layers]
    outside = ~context.region.pixels_in(context.whole) if context.region else None
    for _ in context.pictures:
        labels = np.zeros(context.shape, np.int32)
        for layer in filter(None, streams):
            masks = [(label, next(stream)) for label, stream in layer]
            _paint(labels, [(label, mask) for label, mask in masks if mask])
        if outside is not None:
            labels[outside] = 0
        yield labels
