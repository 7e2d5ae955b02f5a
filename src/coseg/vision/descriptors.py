"""Hand-made descriptors of patches and regions, and the distance between histograms."""

import cv2
import numpy as np

from coseg.files import Array
from coseg.vision.compiled import compiled
from coseg.vision.regions import box_of, resample_labels, within
from coseg.vision.superpixels import histograms

LIGHTNESS_BINS = 4
HUE_EDGES = (-15, -5, 5, 15)  # of the bins of a and of b
DIRECTIONS = 8
CELL_OFFSETS = (-6, -2, 2, 6)  # pixels from a patch's centre to those of its 4 x 4 cells
CELL_SPREAD = 1.7  # the standard deviation of a cell's window, in pixels
FAINT = 20.0  # the sum of gradients at which a patch is half flat, so that noise does not count as texture
WINDOW = 9  # pixels on a side, for colour moments
LIGHTNESS = 0.4  # its weight against hue, since shade changes it
LAB_BINS, RGB_BINS = 23, 16
COLOUR_BINS = 3 * (LAB_BINS + RGB_BINS)  # 117
SHAPE_BINS = 3 * 3 * 9  # 81
FLOW_BINS = 60  # for each of x and y


def colour_histograms(picture: Array, grid: tuple[int, int]) -> Array:
    """(rows, columns, 100): the Lab histogram of each cell of a grid.

    It is given as square roots, so that the Euclidean distance between two is Hellinger's.
    """
    colours = cv2.cvtColor(picture, cv2.COLOR_RGB2Lab)
    hues, hue_bins = np.digitize(np.arange(256) - 128, HUE_EDGES), len(HUE_EDGES) + 1
    bins = (colours[..., 0] // (256 // LIGHTNESS_BINS) * hue_bins + hues[colours[..., 1]]) * hue_bins
    bins += hues[colours[..., 2]]
    cells = resample_labels(np.arange(grid[0] * grid[1]).reshape(grid), picture.shape[:2])
    counts = histograms(cells, bins, grid[0] * grid[1], LIGHTNESS_BINS * hue_bins**2).reshape(*grid, -1)
    return np.asarray(np.sqrt(normalised(counts)))


def gradient_histograms(picture: Array, grid: tuple[int, int]) -> Array:
    """(rows, columns, 128): dense SIFT at each point of a grid, as square roots."""
    levels = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    across, down = (cv2.Sobel(levels, cv2.CV_32F, *order, ksize=1, scale=0.5) for order in ((1, 0), (0, 1)))
    strength, direction = np.hypot(across, down), np.arctan2(down, across) * np.float32(DIRECTIONS / (2 * np.pi))
    below = np.floor(direction)
    votes = np.zeros((*levels.shape, DIRECTIONS), np.float32)
    for step, share in enumerate((1 + below - direction, direction - below)):  # to the two nearest directions
        np.put_along_axis(votes, (below[..., None].astype(int) + step) % DIRECTIONS, (strength * share)[..., None], 2)
    votes = cv2.GaussianBlur(votes, (0, 0), CELL_SPREAD)
    rows, columns = (
        np.clip(np.add.outer((np.arange(count) + 0.5) * side / count, CELL_OFFSETS), 0, side - 1).astype(int)
        for count, side in zip(grid, levels.shape, strict=True)
    )
    cells = votes[rows[:, None, :, None], columns[None, :, None, :]].reshape(*grid, -1)
    return np.asarray(np.sqrt(cells / (cells.sum(-1, keepdims=True) + FAINT)))


def colour_moments(colours: Array, grid: tuple[int, int]) -> Array:
    """(rows, columns, 6): the mean and spread of Lab `colours` in a window at each point of a grid."""
    weighted = colours * np.array([LIGHTNESS, 1, 1], np.float32)
    mean, square = (cv2.blur(each, (WINDOW, WINDOW)) for each in (weighted, weighted**2))
    return resample_labels(np.dstack([mean, np.sqrt(np.maximum(square - mean**2, 0))]), grid)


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
