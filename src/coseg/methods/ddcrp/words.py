"""Section 3.5: the codebook, and the histogram of words in each superpixel."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from coseg.files import Array
from coseg.methods.papers import NETWORK_PATCHES
from coseg.models.networks import patch_grid
from coseg.vision.descriptors import colour_histograms, colour_moments, gradient_histograms
from coseg.vision.flow import pixel_grid
from coseg.vision.regions import resample, resample_labels
from coseg.vision.superpixels import histograms, lab, means
from coseg.vision.vectors import spread, unit

PATCHES = 400  # of a frame, whatever its size, since the Dirichlet prior weighs against their number
FIRST_PATCH_STEP = 3  # pixels between patches, in results of format 1
MOST_SAMPLES = 100_000
GUIDE_COLOUR = 7.0  # the Lab distance, and ...
GUIDE_PLACE = 0.125  # ... the share of the picture's size, over which deep features are averaged
SCENE_SHARE = 0.5  # of a picture's mean feature, that is taken out of each
SAME_KIND = 0.42  # the cosine from which a deep feature matches a word fully
SOFTNESS = 0.05  # a cosine this much lower makes a word a third as likely
BLOCK = 1000  # superpixels that are filtered at once

Embed = Callable[[Array], Array]  # a picture to DINOv2's (rows, columns, D) patches


def _closeness(patches: Array, codebook: Array) -> Array:
    """Highest for the nearest word."""
    return np.asarray(patches @ codebook.T - np.square(codebook).sum(1) / 2)


def _count_nearest(closeness: Array, labels: Array) -> Array:
    """Each patch gives its nearest word to the superpixel that holds its centre."""
    centres = resample_labels(labels, closeness.shape[:2])
    return histograms(centres, closeness.argmax(-1), labels.max() + 1, closeness.shape[-1])


class Words(ABC):
    """One way to describe a picture. `labels` are its superpixels at the working size, numbered from 0."""

    @abstractmethod
    def describe(self, picture: Array, labels: Array) -> Array:
        """Descriptors, along the last axis."""

    def fit(self, samples: Array, size: int, seed: int) -> Array:
        """The codebook, by k-means."""
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        samples = samples[spread(len(samples), MOST_SAMPLES)]
        distinct = np.unique(samples, axis=0)
        if len(distinct) <= size:
            return np.resize(distinct, (size, samples.shape[1]))
        with threadpool_limits(1):  # threads would add in an order that varies
            return np.asarray(KMeans(size, random_state=seed).fit(samples).cluster_centers_)

    def count(self, picture: Array, labels: Array, codebook: Array, random: np.random.Generator) -> Array:
        """(superpixels, words): x_i in the paper."""
        return _count_nearest(_closeness(self.describe(picture, labels), codebook), labels)


class PatchWords(Words):
    """Dense patches, each described by SIFT and a histogram of its colours."""

    def describe(self, picture: Array, labels: Array) -> Array:
        grid = patch_grid(labels.shape, PATCHES)[::-1]
        return np.dstack([gradient_histograms(picture, grid), colour_histograms(picture, grid)])


class DeepWords(Words):
    """DINOv2's features, with soft words.

    With 64 words for a few videos, k-means gives each individual words of its own, and no two would share a class.
    So a feature is equally likely to be any word that is near enough.
    """

    def __init__(self, embed: Embed) -> None:
        self.embed = embed

    def describe(self, picture: Array, labels: Array) -> Array:
        """A row for each superpixel. An object spills into the patches around it, which a bilateral filter undoes."""
        patches = self.embed(picture)
        cells = np.arange(patches.shape[0] * patches.shape[1]).reshape(patches.shape[:2])
        coverage = histograms(labels, resample_labels(cells, labels.shape), labels.max() + 1, cells.size)
        sums = coverage.astype(np.float32) @ patches.reshape(cells.size, -1)
        colours = means(labels, resample(lab(picture), labels.shape)) / GUIDE_COLOUR
        places = means(labels, pixel_grid(*labels.shape)) / (GUIDE_PLACE * labels.size**0.5)
        guide, blocks = np.hstack([colours, places]), []
        for start in range(0, len(guide), BLOCK):
            weights = np.exp(-cdist(guide[start : start + BLOCK], guide, "sqeuclidean") / 2).astype(np.float32)
            blocks.append(weights @ sums / (weights @ coverage.sum(1, keepdims=True)))
        features = np.concatenate(blocks, dtype=np.float32)
        return unit(features - SCENE_SHARE * features.mean(0))

    def fit(self, samples: Array, size: int, seed: int) -> Array:
        """Unit words, each followed by the cosine from which it is matched fully."""
        return np.column_stack([unit(super().fit(samples, size, seed)), np.full(size, SAME_KIND, np.float32)])

    def count(self, picture: Array, labels: Array, codebook: Array, random: np.random.Generator) -> Array:
        cosines = np.minimum(self.describe(picture, labels) @ codebook[:, :-1].T, codebook[:, -1])
        patches = NETWORK_PATCHES * np.bincount(labels.ravel()) / labels.size
        expected = softmax(cosines / SOFTNESS, axis=1) * patches[:, None]
        # Systematic sampling gives whole counts with these means.
        reached = np.floor(expected.cumsum(1) + random.random((len(expected), 1)))
        return np.asarray(np.diff(reached, prepend=0))


class FirstWords(Words):
    """The words of a result in format 1. Its classes are counts of these, so `apply` and added videos need them."""

    def __init__(self, embed: Embed | None) -> None:
        self.embed = embed

    @staticmethod
    def _grid(labels: Array) -> tuple[int, int]:
        return max(1, labels.shape[0] // FIRST_PATCH_STEP), max(1, labels.shape[1] // FIRST_PATCH_STEP)

    def describe(self, picture: Array, labels: Array) -> Array:
        return self.embed(picture) if self.embed else colour_moments(lab(picture), self._grid(labels))

    def count(self, picture: Array, labels: Array, codebook: Array, random: np.random.Generator) -> Array:
        closeness = _closeness(self.describe(picture, labels), codebook).transpose(2, 0, 1)
        return _count_nearest(np.dstack([resample(each, self._grid(labels)) for each in closeness]), labels)
