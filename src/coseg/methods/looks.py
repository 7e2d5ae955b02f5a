"""DINOv2's descriptor of one object, with its surroundings greyed so that the scenery has no say."""

import numpy as np

from coseg.files import Array
from coseg.models.networks import FEATURES, Networks, patch_grid
from coseg.vision.regions import box_of, grow, resample, within
from coseg.vision.vectors import unit

LOOK = 2 * FEATURES
PATCHES = 120
GREY = (124, 116, 104)  # what the network's normalisation takes to zero


def look_of(networks: Networks, picture: Array, mask: Array) -> Array:
    """A unit vector: the class token and the mean patch. `mask` is boolean, at the picture's size."""
    left, top, right, bottom = box = box_of(mask)
    window = within(grow(box, 2 + 0.08 * (right - left), 2 + 0.08 * (bottom - top), mask.shape))
    crop = np.where(mask[window][..., None], picture[window], np.array(GREY, np.uint8))
    (description,) = networks.describe([crop], patch_grid(crop.shape, PATCHES))
    weights = resample(mask[window], description.attention.shape)
    return unit(np.concatenate([description.token, unit(np.tensordot(weights, description.patches, 2))]))
