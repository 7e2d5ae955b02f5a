"""Hand-made descriptors of patches and regions, and the distance between histograms."""

import cv2
import numpy as np

from coseg.files import Array
from coseg.vision.compiled import compiled
from coseg.vision.regions import box_of, resample_labels, within

WINDOW = 9  # pixels on a side of a colour patch
LIGHTNESS = 0.4  # its weight against hue, since shade changes it
LAB_BINS, RGB_BINS = 23, 16
COLOUR_BINS = 3 * (LAB_BINS + RGB_BINS)  # 117
SHAPE_BINS = 3 * 3 * 9  # 81
FLOW_BINS = 60  # for each of x and y


def colour_patches(colours: Array, grid: tuple[int, int]) -> Array:
    """(rows, columns, 6): the mean and spread of Lab `colours` in a window at each point of a (columns, rows) grid."""
    weighted = colours * np.array([LIGHTNESS, 1, 1], np.float32)
    mean, square = (cv2.blur(each, (WINDOW, WINDOW)) for each in (weighted, weighted**2))
    return resample_labels(np.dstack([mean, np.sqrt(np.maximum(square - mean**2, 0))]), grid[::-1])


def colour_bins(picture: Array) -> Array:
    """(H, W, 6): each pixel's bin in the histograms of L, a, b, red, green and blue, laid end to end."""
    lab = cv2.cvtColor(picture, cv2.COLOR_RGB2Lab).astype(int)
    lab[..., 1:] = np.clip(2 * lab[..., 1:] - 128, 0, 255)  # real colours use half of the range of a and b
    sizes = np.repeat([LAB_BINS, RGB_BINS], 3)
    return np.asarray(np.dstack([lab, picture]) * sizes // 256 + np.cumsum(sizes) - sizes)


def flow_bins(flow: Array) -> Array:
    """(H, W, 2): each pixel's bin in the histograms of x and y, which span the frame's own range of motion."""
    relative = flow - np.median(flow, axis=(0, 1))
    reach = max(2.0, float(np.percentile(np.abs(relative), 99.5)))
    return np.asarray(
        np.clip((relative / reach + 1) * FLOW_BINS / 2, 0, FLOW_BINS - 1).astype(int) + np.array([0, FLOW_BINS])
    )


def shape_histogram(grey: Array, mask: Array) -> Array:
    """HOG in 3 x 3 cells and 9 directions, over the tightest box around `mask`. It sums to 1."""
    crop = cv2.resize(grey[within(box_of(mask))], (48, 48), interpolation=cv2.INTER_AREA).astype(np.float32)
    down, across = np.gradient(crop)
    directions = np.minimum(np.arctan2(down, across) % np.pi / np.pi * 9, 8).astype(int)
    cells = np.add.outer(np.arange(48) // 16 * 3, np.arange(48) // 16)
    return normalised(np.bincount((9 * cells + directions).ravel(), np.hypot(down, across).ravel() + 1e-3, SHAPE_BINS))


def normalised(counts: Array) -> Array:
    return np.asarray(counts / np.maximum(counts.sum(-1, keepdims=True), 1e-9), np.float32)


@compiled
def chi_squared(first: Array, second: Array) -> float:
    """Between two histograms that sum to 1 each; it lies in 0..1."""
    return float((np.square(first - second) / (first + second + np.float32(1e-9))).sum() / 2)


@compiled
def paired_chi_squared(first: Array, second: Array) -> Array:
    """Between each row of `first` and the same row of `second`."""
    return np.array([chi_squared(first[row], second[row]) for row in range(len(first))])
