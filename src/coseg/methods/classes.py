"""Classes of unit descriptors, from a Chinese restaurant process, so that their number comes from the data.

A track's log-likelihood in a class is its mean cosine to the class's tracks, times SHARPNESS; alone it is a
fixed cosine. Seating the tracks one by one and merging classes climbs to a mode of the posterior.
"""

import numpy as np

from coseg.files import Array
from coseg.methods.base import Known
from coseg.vision.restaurant import seat_weights

SHARPNESS = 200.0  # a class of 1,000 tracks draws only as much as a cosine 0.035 higher would
SWEEPS = 3


class Restaurant:
    """The first `len(known)` classes are given: they are never merged or emptied."""

    def __init__(self, embeddings: Array, known: Known, alone: float, metric: Array | None) -> None:
        self.metric = np.ones(embeddings.shape[1], np.float32) if metric is None else metric
        self.embeddings, self.alone, self.fixed = embeddings.astype(np.float32), alone, len(known)
        self.sums = np.zeros((self.fixed + len(embeddings), embeddings.shape[1]), np.float32)
        self.counts = np.zeros(len(self.sums))
        if self.fixed:
            self.sums[: self.fixed], self.counts[: self.fixed] = known.sums, known.counts
        self.used = self.fixed
        self.groups = np.full(len(embeddings), -1)

    def sweep(self, order: Array) -> bool:
        """Give each track its likeliest class; say whether any moved."""
        before = self.groups.copy()
        for track in order:
            embedding, was = self.embeddings[track], self.groups[track]
            if was >= 0:
                self.sums[was] -= embedding
                self.counts[was] -= 1
            counts = self.counts[: self.used]
            similarity = self.sums[: self.used] @ (embedding * self.metric) / np.maximum(counts, 1)
            group = int(seat_weights(counts, SHARPNESS * similarity, SHARPNESS * self.alone, 1.0).argmax())
            if group == self.used and self.fixed <= (empty := np.flatnonzero(counts == 0)).max(initial=-1):
                group = was if was in empty else empty[-1]
            self.used = max(self.used, group + 1)
            self.sums[group] += embedding
            self.counts[group] += 1
            self.groups[track] = group
        return bool((before != self.groups).any())

    def merge(self, least: float, down_to: int = 1) -> None:
        """Join the most similar two classes while their mean cosine is over `least` and there are over `down_to`."""
        live = np.flatnonzero(self.counts[: self.used])
        means = self.sums[live] / self.counts[live, None].astype(np.float32)
        alive, given = np.ones(len(live), bool), live < self.fixed
        partners, best = np.zeros(len(live), int), np.full(len(live), -np.inf)

        def choose_partner(place: int) -> None:
            similarity = np.where(alive & ~(given & given[place]), means @ (means[place] * self.metric), -np.inf)
            similarity[place] = -np.inf
            partners[place], best[place] = similarity.argmax(), similarity.max()

        for place in range(len(live)):
            choose_partner(place)
        while alive.sum() > down_to and best.max() > least:
            first, second = sorted((int(best.argmax()), int(partners[best.argmax()])))
            kept, gone = live[first], live[second]
            self.sums[kept] += self.sums[gone]
            self.counts[kept] += self.counts[gone]
            self.sums[gone], self.counts[gone], self.groups[self.groups == gone] = 0, 0, kept
            means[first], alive[second], best[second] = self.sums[kept] / self.counts[kept], False, -np.inf
            for place in {first, *np.flatnonzero(alive & np.isin(partners, (first, second))).tolist()}:
                choose_partner(place)


def find_classes(
    embeddings: Array,
    weights: Array,
    known: Known,
    alone: float,
    count: int | None = None,
    metric: Array | None = None,
    caution: float = 0,
) -> Array:
    """Each track's group, as `Linked.groups` has them. With a `count`, there are that many classes in all.

    A `metric` weighs each dimension in the products of embeddings. `caution` is added to `alone` in the first sweep,
    so that one chance likeness does not found a class of two kinds, which would then draw both.
    """
    if not len(embeddings):
        return np.zeros(0, int)
    order = np.argsort(-weights, kind="stable")
    # Several known groups may be one class, since a user has merged them.
    wanted = count and count + len(known) - len(np.unique(known.class_ids))
    while True:
        restaurant = Restaurant(embeddings, known, alone + caution, metric)
        for _ in range(SWEEPS):
            if not restaurant.sweep(order):
                break
            restaurant.merge(alone)
            restaurant.alone = alone
        if not wanted or np.count_nonzero(restaurant.counts) >= wanted or alone > 1.6:
            break
        alone += 0.05
    if wanted:
        restaurant.merge(-np.inf, wanted)
    return restaurant.groups
