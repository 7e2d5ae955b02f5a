"""The last step of section 3.3: one graph cut over an object's pixels in space and time, after Lee et al. 2011."""

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from coseg.files import Array
from coseg.vision.colours import COLOURS, colour_codes, colour_counts, colour_odds
from coseg.vision.flow import pixel_grid
from coseg.vision.graphcut import graph_cut
from coseg.vision.regions import dilate

REACH = 0.2  # how far a mask may grow, as a share of its size
EVEN = 0.55  # the location prior that speaks for neither side
SPATIAL, TEMPORAL = 2.5, 1.0


class Location(NamedTuple):
    """The prior of where the stream and its neighbours in time lie."""

    weight: float
    blur: float  # pixels by which a proposal's outline may be off


LOCATIONS = {"classic": Location(4.0, 2.0), "deep": Location(6.0, 1.0)}  # SAM's outlines are the surer


def _gains(
    pictures: Array, masks: Array, near: Array, moved: Sequence[tuple[Array, Array]], location: Location
) -> Array:
    """The log-odds of the object at each pixel, from its colour and its place."""
    counts = np.zeros((2, COLOURS))
    for picture, mask, around in zip(pictures, masks, near, strict=True):
        counts += colour_counts(picture, mask, around)
    colour = colour_odds(counts)[np.array([colour_codes(picture) for picture in pictures])]
    places = np.array([cv2.GaussianBlur(mask.astype(np.float32), (0, 0), location.blur) for mask in masks])
    for index in reversed(range(len(masks) - 1)):
        if masks[index + 1].any():
            places[index] += 0.4 * (places[index + 1][moved[index]] - places[index])
    return np.asarray(colour + location.weight * (places - EVEN))


def refine(pictures: Array, flows: Sequence[Array], masks: Array, location: Location) -> Array:
    """(T, H, W) `masks` with the outlines of the pictures. Each pixel is tied to where the flow takes it."""
    near = np.array([dilate(mask, 2 + int(REACH * mask.sum() ** 0.5)) for mask in masks])
    limit = np.subtract(masks.shape[:0:-1], 1)
    targets = (np.clip(np.rint(pixel_grid(*masks.shape[1:]) + flow), 0, limit).astype(np.int32) for flow in flows)
    moved = [(target[..., 1], target[..., 0]) for target in targets]
    numbers = np.where(near, np.cumsum(near, dtype=np.int32).reshape(near.shape) - 1, -1)
    pairs = [(numbers[:, 1:], numbers[:, :-1], SPATIAL), (numbers[:, :, 1:], numbers[:, :, :-1], SPATIAL)]
    pairs += [(numbers[index], numbers[index + 1][moved[index]], TEMPORAL) for index in range(len(masks) - 1)]
    found = [np.stack([first, second], axis=-1)[(first >= 0) & (second >= 0)] for first, second, _ in pairs]
    edges, colours = np.concatenate(found), pictures[near].astype(np.float32)
    contrast = np.square(colours[edges[:, 0]] - colours[edges[:, 1]]).sum(1)
    weights = np.repeat([weight for _, _, weight in pairs], [len(each) for each in found])
    weights *= np.exp(-contrast / (2 * contrast.sum() / max(1, len(contrast)) + 1e-6))
    refined = np.zeros_like(masks)
    refined[near] = graph_cut(_gains(pictures, masks, near, moved, location)[near], edges, weights)
    return refined
