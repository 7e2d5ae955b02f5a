"""Small sums over rows of descriptors."""

import numpy as np

from coseg.files import Array


def unit(vectors: Array) -> Array:
    vectors = vectors.astype(np.float32) if vectors.dtype == np.int8 else vectors
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def spread(length: int, count: int) -> list[int]:
    """Up to `count` evenly spaced places in `length`."""
    return sorted(set(np.linspace(0, length - 1, min(count, length)).round().astype(int).tolist()))


def sum_by(groups: Array, rows: Array, count: int) -> Array:
    """(count, D): the sum of the `rows` in each group."""
    sums = np.zeros((count, *rows.shape[1:]), rows.dtype)
    np.add.at(sums, groups, rows)
    return sums


def prototypes(vectors: Array, count: int) -> Array:
    """(count, D): k-means of unit vectors, started from the most distant so that small groups get a centre."""
    centres = unit(vectors.mean(0, keepdims=True))
    for _ in range(count - 1):
        centres = np.vstack([centres, vectors[(vectors @ centres.T).max(1).argmin()]])
    for _ in range(6):
        members = (vectors @ centres.T).argmax(1) == np.arange(count)[:, None]
        centres = unit(members.astype(np.float32) @ vectors + 1e-3 * centres)
    return centres


def ridge(inputs: Array, targets: Array, weights: Array, penalty: float) -> Array:
    """The coefficients of a weighted least-squares fit that are held small by `penalty`."""
    weighted = inputs.T * weights
    return np.asarray(np.linalg.solve(weighted @ inputs + penalty * np.eye(inputs.shape[1]), weighted @ targets))


def quantised(vectors: Array) -> Array:
    """Unit vectors in a byte a number; `unit` brings them back."""
    return np.asarray(np.rint(127 * vectors / np.abs(vectors).max(-1, keepdims=True, initial=1e-9)), np.int8)
