"""Superpixels by k-means on colour and place (SLIC), one picture at a time or consistent through a video."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from skimage.measure import label

from coseg.files import Array
from coseg.vision.compiled import compiled
from coseg.vision.flow import pixel_grid

COMPACTNESS = 14.0  # the Lab distance that counts as much as one spacing
COLOUR_MEMORY = 0.6  # the share of a consistent superpixel's colour that comes from earlier frames


def lab(picture: Array) -> Array:
    return np.asarray(cv2.cvtColor(picture.astype(np.float32) / 255, cv2.COLOR_RGB2Lab))


def means(labels: Array, image: Array, count: int | None = None) -> Array:
    """(regions, channels): the mean of `image` in each."""
    areas = np.maximum(np.bincount(labels.ravel(), minlength=count or 0), 1)
    channels = image.reshape(labels.size, -1).T
    return np.stack([np.bincount(labels.ravel(), each, len(areas)) / areas for each in channels], axis=1)


def histograms(labels: Array, bins: Array, count: int, size: int) -> Array:
    """(count, size): how often each of `bins`, which has the shape of `labels` or one more axis, is in each region."""
    places = labels.reshape(-1, 1).astype(np.int64) * size + bins.reshape(labels.size, -1)
    return np.bincount(places.ravel(), minlength=count * size).reshape(count, size)


def borders(labels: Array) -> tuple[Array, Array]:
    """(E, 2) pairs of regions that touch, and the length of each border."""
    pairs = [np.stack([a[a != b], b[a != b]]) for a, b in ((labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1]))]
    low, high = np.sort(np.concatenate(pairs, axis=1), axis=0).astype(np.int64)
    codes, lengths = np.unique(low << 32 | high, return_counts=True)
    return np.stack([codes >> 32, codes & 0xFFFFFFFF], axis=1), lengths


@compiled
def _nearest(features: Array, centres: Array, spacing: float) -> Array:
    height, width = features.shape[:2]
    labels, best = np.full((height, width), -1, np.int32), np.full((height, width), np.inf, np.float32)
    weight, reach = (COMPACTNESS / spacing) ** 2, int(1.3 * spacing) + 1
    for number, centre in enumerate(centres):
        for y in range(max(0, int(centre[4]) - reach), min(height, int(centre[4]) + reach + 1)):
            for x in range(max(0, int(centre[3]) - reach), min(width, int(centre[3]) + reach + 1)):
                distance = weight * ((x - centre[3]) ** 2 + (y - centre[4]) ** 2)
                for channel in range(3):
                    distance += (features[y, x, channel] - centre[channel]) ** 2
                if distance < best[y, x]:
                    labels[y, x], best[y, x] = number, distance
    return labels


def _connected(labels: Array) -> Array:
    """Each region keeps its largest piece; other pixels, and those with no label, go to the nearest that is kept."""
    from scipy.ndimage import distance_transform_edt

    pieces = label(labels, background=-1, connectivity=1)
    owners = np.zeros(pieces.max() + 1, int)
    owners[pieces] = labels
    largest = np.zeros(labels.max() + 2, int)
    order = np.argsort(np.bincount(pieces.ravel()), kind="stable")
    largest[owners[order]] = order
    stray = (largest[labels] != pieces) | (labels < 0)
    return np.asarray(labels[tuple(distance_transform_edt(stray, return_distances=False, return_indices=True))])


def _features(picture: Array) -> Array:
    return np.dstack([lab(picture), pixel_grid(*picture.shape[:2])])


def _spacing(picture: Array, count: int) -> float:
    return max(2.0, float(picture.shape[0] * picture.shape[1] / count) ** 0.5)


def _grid(features: Array, spacing: float) -> Array:
    rows, columns = (
        ((np.arange(n := max(1, round(side / spacing))) + 0.5) * side / n).astype(int) for side in features.shape[:2]
    )
    return np.asarray(features[rows][:, columns].reshape(-1, 5), np.float64)


def _settle(features: Array, centres: Array, spacing: float, rounds: int, memory: float) -> tuple[Array, Array]:
    """Labels and their centres. A share `memory` of each centre's first colour stays."""
    start = centres[:, :3].copy()
    for _ in range(rounds):
        labels = _nearest(features, centres, spacing)
        used = np.bincount(labels.ravel() + 1, minlength=len(centres) + 1)[1:] > 0
        centres = np.where(used[:, None], means(labels + 1, features, len(centres) + 1)[1:], centres)
        centres[:, :3] += memory * (start - centres[:, :3])
    return _connected(labels), centres


def superpixels(picture: Array, count: int) -> Array:
    """About `count` regions, numbered from 0 without gaps."""
    features, spacing = _features(picture), _spacing(picture, count)
    labels = _settle(features, _grid(features, spacing), spacing, 6, 0.0)[0]
    return np.unique(labels, return_inverse=True)[1].reshape(labels.shape)


def consistent_superpixels(
    pictures: Sequence[Array], flows: Sequence[Array], count: int
) -> Iterator[tuple[Array, Array]]:
    """For each picture, regions numbered from 0, and each region's id, which it keeps from frame to frame.

    After Reso et al. 2013: colour is shared over time and place is not. Centres move with the flow; a superpixel
    that is squeezed out ends, and new ones start where the scene is uncovered.
    """
    spacing = _spacing(pictures[0], count)
    centres, ids, issued = np.zeros((0, 5)), np.zeros(0, int), 0
    for index, picture in enumerate(pictures):
        features = _features(picture)
        fresh = _grid(features, spacing)
        if index:
            taken = np.ones(picture.shape[:2], np.uint8)
            x, y = np.clip(centres[:, 3:], 0, np.subtract(taken.shape[::-1], 1)).astype(int).T
            taken[y, x] = 0
            room = cv2.distanceTransform(taken, cv2.DIST_L2, 3)
            fresh = fresh[room[fresh[:, 4].astype(int), fresh[:, 3].astype(int)] > 0.95 * spacing]
            centres[:, 3:] = np.stack([x, y], axis=1) + centres[:, 3:] % 1
        ids, issued = np.append(ids, issued + np.arange(len(fresh))), issued + len(fresh)
        labels, centres = _settle(features, np.vstack([centres, fresh]), spacing, 3, COLOUR_MEMORY * (index > 0))
        used, labels, areas = np.unique(labels, return_inverse=True, return_counts=True)
        labels = labels.reshape(picture.shape[:2])
        yield labels, ids[used]
        centres = centres[used]
        centres[:, 3:] += means(labels, flows[index])
        lives = areas >= min(0.3 * spacing**2, float(areas.max()))
        centres, ids = centres[lives], ids[used][lives]
