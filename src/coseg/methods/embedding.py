"""DINOv2's descriptor of one object, with its surroundings greyed so that the scenery has no say."""

import numpy as np

from coseg.files import Array
from coseg.models.networks import FEATURES, Networks, patch_grid
from coseg.vision.regions import box_of, grow, resample, within
from coseg.vision.vectors import unit

EMBEDDING = 2 * FEATURES
PATCHES = 130
FLATNESS = 4  # the higher, the flatter an object must be to keep what it shares with its silhouette
GREY = np.array((124, 116, 104), np.uint8)  # what the network's normalisation takes to zero


def embedding_of(networks: Networks, picture: Array, mask: Array, patches: int = PATCHES) -> tuple[Array, Array]:
    """An object's embedding, which is its class token and its mean patch, and its patches.

    What the object shares with a flat silhouette of itself is taken out, for any two grey quadrupeds share that.
    """
    left, top, right, bottom = box = box_of(mask)
    window = within(grow(box, 2 + 0.08 * (right - left), 2 + 0.08 * (bottom - top), mask.shape))
    crop, inside = picture[window], mask[window]
    crops = [np.where(inside[..., None], fill, GREY) for fill in (crop, crop[inside].mean(0).astype(np.uint8))]
    descriptions = networks.describe(crops, patch_grid(crop.shape, patches))
    weights = resample(inside, descriptions[0].attention.shape)
    own, flat = (np.stack([each.token, unit(np.tensordot(weights, each.patches, 2))]) for each in descriptions)
    shared = (own * flat).sum(1, keepdims=True)
    embedding = unit(
        own - shared * (1 - np.abs(shared) ** FLATNESS) * flat
    )  # an object that is flat keeps its embedding
    return unit(embedding.ravel()), descriptions[0].patches[weights >= 0.5 * weights.max()]
