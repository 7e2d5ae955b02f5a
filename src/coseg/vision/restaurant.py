"""The Chinese restaurant process, which gives classes to `ddcrp`'s tables and to the other methods' tracks."""

import numpy as np

from coseg.files import Array


def seat_weights(counts: Array, log_likelihoods: Array, log_likelihood_alone: float, gamma: float) -> Array:
    """Chiu and Fritz, eq. 6: the log-weight of each class and, last, of a new one. numba can compile this."""
    weights = np.full(len(counts) + 1, np.log(gamma) + log_likelihood_alone)
    weights[:-1] = np.where(counts > 0, np.log(np.maximum(counts, 1)) + log_likelihoods, -np.inf)
    return weights
