"""Cluster-based co-saliency (Fu, Cao and Tu 2013) of all frames of one video.

Analysis sums each frame's own saliency by colour cell. Linking clusters the cells of the whole video.
"""

import warnings

import numpy as np
from sklearn.cluster import KMeans

from coseg.files import Array
from coseg.methods.base import Footage
from coseg.methods.streams.frame import CELLS, Frame
from coseg.vision.vectors import sum_by

OWN_CLUSTERS, SHARED_CLUSTERS = 6, 20
CENTRE_BIAS = 0.1  # twice the variance of the spatial cue's Gaussian, in shares of the frame


def _stretched(values: Array) -> Array:
    return np.asarray((values - values.min() + 1e-9) / (np.ptp(values) + 1e-9))


def cluster_saliency(colours: Array, areas: Array, central: Array, clusters: int, seed: int) -> Array:
    """For each of `colours`, the product of its cluster's contrast, spatial and corresponding cues, each in 0..1.

    `areas` is (colours, frames). `central` is each colour's area, weighted by its nearness to the frame's centre.
    """
    with warnings.catch_warnings(action="ignore"):  # a plain picture has fewer colours than clusters
        means = KMeans(min(clusters, len(colours)), random_state=seed).fit(colours, sample_weight=areas.sum(1))
    used, members = np.unique(means.labels_, return_inverse=True)
    centres, by_frame = means.cluster_centers_[used], sum_by(members, areas, len(used))
    sizes = by_frame.sum(1)
    contrast = np.linalg.norm(centres[:, None] - centres, axis=-1) @ sizes
    spatial = np.bincount(members, central) / sizes
    # The shares are taken with a mean of 1, or their variance would vanish with the number of frames.
    corresponding = 1 / (1 + (by_frame / by_frame.mean(1, keepdims=True)).var(1))
    return np.asarray((_stretched(contrast) * _stretched(spatial) * corresponding / corresponding.max())[members])


def _central(frame: Frame) -> Array:
    off_centre = np.square(frame.places / frame.labels.shape[::-1] - 0.5).sum(1)
    return np.asarray(frame.areas * np.exp(-off_centre / CENTRE_BIAS))


def salient_areas(frame: Frame, seed: int) -> Array:
    """Each superpixel's area, times its saliency in this frame alone."""
    own = cluster_saliency(frame.colours, frame.areas[:, None], _central(frame), OWN_CLUSTERS, seed)
    return np.asarray(frame.areas * _stretched(own))


def cell_sums(frame: Frame, salient: Array) -> Array:
    """(CELLS, 6): in each colour cell, the area, the salient area, the central area, and the sums of L, a and b."""
    rows = np.column_stack([frame.areas, salient, _central(frame), frame.colours * frame.areas[:, None]])
    return sum_by(frame.codes, rows.astype(np.float32), CELLS)


def co_saliency(footage: Footage, seed: int) -> Array:
    """For each colour cell, what the whole video multiplies a frame's own saliency by. The product peaks near 1."""
    sums = np.concatenate([summary["cells"][int(summary.continues) :] for summary in footage])
    used = sums[..., 0].any(0)
    areas, salient, totals = sums[:, used, 0], sums[:, used, 1], sums[:, used].sum(0, dtype=float)
    shared = cluster_saliency(totals[:, 3:] / totals[:, :1], areas.T, totals[:, 2], SHARED_CLUSTERS, seed)
    peak = (shared * salient / np.maximum(areas, 1)).max(1).mean()
    weights = np.zeros(CELLS)
    weights[used] = shared / max(peak, 1e-9)
    return weights


def saliency_overlap(inside: Array, everywhere: Array, area: float, weights: Array) -> float:
    """S in eq. 5: the IoU of a stream with the co-saliency map, from the salient areas of its frames by cell."""
    return min(1.0, float(inside @ weights / (area + (everywhere - inside) @ weights)))
