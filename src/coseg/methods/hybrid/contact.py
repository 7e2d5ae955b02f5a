"""Splitting a blob among the individuals that touch in it: by their cores, or by their known shapes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from coseg.files import Array
from coseg.vision.masks import Mask
from coseg.vision.regions import within

CORE_LEVEL = 0.55  # of a blob's contrast
SMALLEST_CORE, LEAST_CORE_SHARE = 24, 0.25  # pixels, and of the largest core
ALIKE = 0.3  # of the contrast, by which the colours of two bodies may differ
ROUNDS = 6
MOST_POINTS = 600  # that the mixture is fitted to


@dataclass(frozen=True)
class Ellipse:
    centre: Array
    covariance: Array

    @classmethod
    def of(cls, mask: Mask) -> Self:
        moments = cv2.moments(mask.pixels.view(np.uint8), binaryImage=True)
        scatter = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
        return cls(mask.centre, scatter / max(1, mask.area) + np.eye(2) / 2)


def split_by_cores(blob: Mask, picture: Array, difference: Array) -> list[Mask]:
    """Alike bodies that only fainter parts join, such as legs or wings, each with the pixels nearest to it."""
    if blob.area < 4 * SMALLEST_CORE:
        return [blob]
    levels = difference[within(blob.box)] * blob.pixels
    contrast = int(np.sort(levels[blob.pixels], kind="stable")[blob.area * 19 // 20])
    count, labels = cv2.connectedComponents((levels > CORE_LEVEL * contrast).view(np.uint8))
    if count < 3:
        return [blob]
    areas = np.bincount(labels.ravel()) * (np.arange(count) > 0)
    is_core = areas >= max(SMALLEST_CORE, LEAST_CORE_SHARE * areas.max())
    if is_core.sum() < 2:
        return [blob]
    colours = [picture[within(blob.box)][labels == label].mean(0) for label in np.flatnonzero(is_core)]
    if np.ptp(colours, axis=0).max() > ALIKE * contrast:  # a shirt and trousers
        return [blob]
    _, nearest = cv2.distanceTransformWithLabels((~is_core[labels]).view(np.uint8), cv2.DIST_L2, 3)
    return [Mask.of(blob.pixels & (nearest == label), *blob.box[:2]) for label in range(1, nearest.max() + 1)]


def _distances(points: Array, centres: Array, covariances: Array) -> Array:
    """(individuals, points) squared Mahalanobis distances."""
    offsets = points - centres[:, None]
    return np.asarray(((offsets @ np.linalg.inv(covariances)) * offsets).sum(-1))


def split(blob: Mask, guesses: Sequence[Ellipse], shapes: Sequence[Ellipse]) -> list[tuple[Mask, Ellipse]]:
    """Each individual's pixels and pose. It may move and turn from its guess, but keeps the axes of its shape.

    A weight in proportion to each ellipse's area cancels its normalisation, so the distances alone decide.
    """
    points = blob.points() + 0.5
    sample = points[:: 1 + len(points) // MOST_POINTS]
    centres, covariances = np.array([each.centre for each in guesses]), np.array([each.covariance for each in guesses])
    axes = np.linalg.eigvalsh([each.covariance for each in shapes])
    for _ in range(ROUNDS):
        distances = _distances(sample, centres, covariances)
        weights = np.exp((distances.min(0) - distances) / 2)
        weights = weights / weights.sum(0) + 1e-9
        weights /= weights.sum(1, keepdims=True)
        centres = weights @ sample
        offsets = sample - centres[:, None]
        directions = np.linalg.eigh(offsets.transpose(0, 2, 1) @ (offsets * weights[..., None]))[1]
        covariances = (directions * axes[:, None]) @ directions.transpose(0, 2, 1)
    owners = np.full(blob.pixels.shape, -1)
    owners[blob.pixels] = _distances(points, centres, covariances).argmin(0)
    return [
        (Mask.of(owners == number, *blob.box[:2]), Ellipse(centre, covariance))
        for number, (centre, covariance) in enumerate(zip(centres, covariances, strict=True))
    ]
