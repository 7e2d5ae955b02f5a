"""One frame as a graph of superpixels. A region is a boolean row over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from coseg.files import Array
from coseg.vision.compiled import compiled
from coseg.vision.descriptors import COLOUR_BINS, FLOW_BINS, colour_bins, flow_bins
from coseg.vision.flow import camera_flow, pixel_grid
from coseg.vision.graphcut import graph_cut
from coseg.vision.superpixels import borders, consistent_superpixels, histograms, lab, means

LOOSE = 0.25  # the margin of the box that holds a region's surroundings, as a share of the region's
FLOW_NOISE = 0.08  # pixels a frame
FAST_SHARE = 0.3  # of the fastest motion, that counts as noise too, since flow spills over outlines
KEEP = 0.6  # the gain of a superpixel that stays as the warp has it
SMOOTHNESS = 2.0
CELLS = 8**3  # of Lab


@dataclass(frozen=True)
class Frame:
    labels: Array  # (H, W)
    ids: Array  # of the temporally consistent superpixels
    areas: Array
    places: Array  # x and y
    colours: Array  # Lab
    motion: Array  # less the camera's; its length nears 1 as it rises over the frame's noise
    colour_counts: Array
    flow_counts: Array
    edges: Array
    lengths: Array
    rim: Array  # pixels on the frame's edge

    @classmethod
    def of(cls, picture: Array, flow: Array, labels: Array, ids: Array) -> Self:
        count = len(ids)
        motion = means(labels, flow - camera_flow(flow))
        speed = np.linalg.norm(motion, axis=1, keepdims=True)
        rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
        return cls(
            labels,
            ids,
            np.bincount(labels.ravel()).astype(np.float32),
            means(labels, pixel_grid(*labels.shape)),
            means(labels, lab(picture)),
            motion / np.hypot(speed, FLOW_NOISE + 3 * np.median(speed) + FAST_SHARE * np.percentile(speed, 98)),
            histograms(labels, colour_bins(picture), count, COLOUR_BINS).astype(np.float32),
            histograms(labels, flow_bins(flow), count, 2 * FLOW_BINS).astype(np.float32),
            *borders(labels),
            np.bincount(rim, minlength=count).astype(np.float32),
        )

    @cached_property
    def boundaries(self) -> Array:
        """In 0..1, how likely each edge is to be where one thing covers another: colour and motion differ."""
        first, second = self.edges.T
        colour, motion = (np.linalg.norm(each[first] - each[second], axis=1) for each in (self.colours, self.motion))
        return np.asarray(1 - np.exp(-colour / 30 - 2 * motion), np.float32)

    @cached_property
    def smoothness(self) -> Array:
        """What it costs to cut each edge."""
        return np.asarray(SMOOTHNESS * self.lengths / self.areas.mean() ** 0.5 * (1 - self.boundaries) ** 2, np.float64)

    @cached_property
    def codes(self) -> Array:
        """Each superpixel's colour cell."""
        steps = np.clip((self.colours + np.array([0, 42, 42])) / (12.6, 12, 12), 0, 7).astype(int)
        return np.asarray(steps @ (64, 8, 1))

    def boxes(self, regions: Array) -> Array:
        """(R, 2, 2): the least and the greatest x and y of each region's superpixels."""
        return _boxes(regions, self.places)

    def surroundings(self, regions: Array) -> Array:
        """What lies around each region within a loosely fitting box."""
        low, high = self.boxes(regions).transpose(1, 2, 0)[..., None]
        margin = LOOSE * (high - low) + 1.5 * self.areas.mean() ** 0.5
        places = self.places.T[:, None]
        return np.asarray(((places >= low - margin) & (places <= high + margin)).all(0) & ~regions)

    def overlaps(self, first: Array, second: Array) -> Array:
        """Eq. 3: the IoU of each of `first` with each of `second`."""
        shared = (first * self.areas) @ second.T.astype(np.float32)
        return np.asarray(shared / np.maximum(np.add.outer(first @ self.areas, second @ self.areas) - shared, 1))

    def warp(self, regions: Array, target: Frame) -> Array:
        """The regions of `target` that have the same temporally consistent superpixels."""
        _, here, there = np.intersect1d(self.ids, target.ids, assume_unique=True, return_indices=True)
        warped = np.zeros((len(regions), len(target.ids)), bool)
        warped[:, there] = regions[:, here]
        return warped

    def refine(self, regions: Array) -> Array:
        """Each region after a graph cut, on its own colours against those around it."""
        return _refine(regions, self.surroundings(regions), self.codes, self.edges, self.smoothness)


def frames_of(pictures: Sequence[Array], flows: Sequence[Array], count: int) -> list[Frame]:
    segmented = consistent_superpixels(pictures, flows, count)
    return [Frame.of(picture, flow, *each) for picture, flow, each in zip(pictures, flows, segmented, strict=True)]


@compiled
def _boxes(regions: Array, places: Array) -> Array:
    boxes = np.zeros((len(regions), 2, 2))
    for row, region in enumerate(regions):
        for axis in range(2 * region.any()):
            own = places[:, axis][region]
            boxes[row, 0, axis], boxes[row, 1, axis] = own.min(), own.max()
    return boxes


@compiled
def _refine(regions: Array, surroundings: Array, codes: Array, edges: Array, weights: Array) -> Array:
    refined = np.empty_like(regions)
    for row, region in enumerate(regions):
        inside = np.bincount(codes[region], minlength=CELLS) / max(1, region.sum())
        outside = np.bincount(codes[surroundings[row]], minlength=CELLS) / max(1, surroundings[row].sum())
        odds = np.log((inside + 0.02) / (outside + 0.02))
        gains = np.where(region, KEEP + odds[codes], np.where(surroundings[row], odds[codes] - 2 * KEEP, -1e3))
        near = np.array([gains[first] > -1e3 or gains[second] > -1e3 for first, second in edges], np.bool_)
        refined[row] = graph_cut(gains, edges[near], weights[near])
    return refined
