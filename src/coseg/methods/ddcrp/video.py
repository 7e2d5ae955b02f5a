"""Section 3.1: a video as a graph of superpixels with motion vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.vision.flow import grey, pixel_grid, tvl1_flow
from coseg.vision.superpixels import borders, histograms, means, superpixels

SUPERPIXELS = 200
LEAST_SHARE = 0.2  # of a superpixel's pixels that the flow must bring into another for them to be neighbours


@dataclass(frozen=True)
class VideoGraph:
    labels: Array  # (T, H, W) each pixel's superpixel, numbered through all frames
    motion: Array  # (N, 2) in pixels a frame
    edges: Array  # (E, 2) neighbours in space or time


def temporal_neighbours(labels: Array, flow: Array, following: Array) -> Array:
    """(E, 2): superpixels of one frame, and those of the next that the flow takes them into."""
    x, y = np.clip(np.rint(pixel_grid(*labels.shape) + flow), 0, np.subtract(labels.shape[::-1], 1)).astype(int).T
    overlap = histograms(labels, following[y.T, x.T], labels.max() + 1, following.max() + 1)
    return np.argwhere(overlap >= np.minimum(LEAST_SHARE * overlap.sum(1), overlap.max(1))[:, None])


def video_graph(pictures: Sequence[Array], count: int) -> VideoGraph:
    frames = [superpixels(picture, count) for picture in pictures]
    greys = [grey(picture) for picture in pictures]
    starts = np.cumsum([0, *(labels.max() + 1 for labels in frames)])
    motion, edges = [], []
    for index, labels in enumerate(frames):
        edges.append(starts[index] + borders(labels)[0])
        if index + 1 < len(frames):
            flow = tvl1_flow(greys[index], greys[index + 1])
            edges.append(starts[index : index + 2] + temporal_neighbours(labels, flow, frames[index + 1]))
        else:
            flow = -tvl1_flow(greys[index], greys[index - 1])
        motion.append(means(labels, flow))
    numbered = np.array(frames, np.int32) + starts[:-1, None, None].astype(np.int32)
    return VideoGraph(numbered, np.concatenate(motion).astype(np.float32), np.concatenate(edges).astype(np.int32))
