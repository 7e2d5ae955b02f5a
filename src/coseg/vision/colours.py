"""Telling an object from its surroundings by a histogram of 16 x 16 x 16 colours."""

import cv2
import numpy as np

from coseg.files import Array

COLOURS = 16**3
MOST_ODDS = 4.0
SIGNATURE_BINS = 6  # for each channel


def colour_codes(picture: Array) -> Array:
    return np.asarray(cv2.transform((picture >> 4).astype(np.uint16), np.array([[256.0, 16.0, 1.0]])))


def colour_counts(picture: Array, mask: Array, region: Array | None = None) -> Array:
    """(2, COLOURS): outside and inside `mask`, of every fourth pixel of the picture or of `region`."""
    labelled = colour_codes(np.ascontiguousarray(picture[::2, ::2])) + COLOURS * mask[::2, ::2]
    counted = labelled.ravel() if region is None else labelled[region[::2, ::2]]
    return np.bincount(counted, minlength=2 * COLOURS).reshape(2, COLOURS)


def colour_odds(counts: Array) -> Array:
    """For each colour, the log-odds of the inside against the outside."""
    shares = (counts + 1.0) / (counts + 1.0).sum(1, keepdims=True)
    return np.asarray(np.clip(np.log(shares[1] / shares[0]), -MOST_ODDS, MOST_ODDS), np.float32)


def colour_signature(pixels: Array) -> Array:
    """The square root of a smooth histogram of (..., 3) colours. The product of two is Bhattacharyya's coefficient."""
    levels = pixels.reshape(-1, 3, 1) * np.float32((SIGNATURE_BINS - 1) / 255)
    red, green, blue = np.maximum(1 - np.abs(levels - np.arange(SIGNATURE_BINS)), 0).transpose(1, 0, 2)
    histogram = (red[:, :, None] * green[:, None]).reshape(len(red), -1).T @ blue
    return np.asarray(np.sqrt(histogram.ravel() / len(red)), np.float32)
