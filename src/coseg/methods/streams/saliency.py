"""Cluster-based co-saliency (Fu, Cao and Tu 2013) of the frames of one video."""

import warnings
from collections.abc import Sequence

import numpy as np
from sklearn.cluster import KMeans

from coseg.files import Array
from coseg.methods.streams.frame import Frame

OWN_CLUSTERS, SHARED_CLUSTERS = 6, 20


def _stretched(values: Array) -> Array:
    return np.asarray((values - values.min() + 1e-9) / (np.ptp(values) + 1e-9))


def cluster_saliency(frames: Sequence[Frame], clusters: int, seed: int) -> list[Array]:
    """For each frame's superpixels: the product of their cluster's contrast, spatial and corresponding cues."""
    colours, areas = (np.concatenate([getattr(frame, name) for frame in frames]) for name in ("colours", "areas"))
    size = np.array(frames[0].labels.shape[::-1])
    off_centre = np.square(np.concatenate([frame.places for frame in frames]) / size - 0.5).sum(1)
    owners = np.repeat(np.arange(len(frames)), [len(frame.ids) for frame in frames])
    with warnings.catch_warnings(action="ignore"):  # a plain picture has fewer colours than clusters
        means = KMeans(min(clusters, len(frames[0].ids)), random_state=seed).fit(colours[:: len(frames) // 8 + 1])
    members, centres = means.predict(colours), means.cluster_centers_
    spread = (
        np.bincount(members * len(frames) + owners, areas, len(centres) * len(frames)).reshape(len(centres), -1) + 1e-9
    )
    sizes = spread.sum(1)
    contrast = np.linalg.norm(centres[:, None] - centres, axis=-1) @ sizes
    spatial = np.bincount(members, areas * np.exp(-off_centre / 0.1), len(centres)) / sizes
    corresponding = 1 / (1 + (spread / sizes[:, None]).var(1))
    saliency = _stretched(contrast) * _stretched(spatial) * corresponding
    return np.split((saliency / saliency.max())[members], np.flatnonzero(np.diff(owners)) + 1)


def co_saliency(frames: Sequence[Frame], seed: int) -> list[Array]:
    """Each frame's own saliency together with that of all frames, in 0..1."""
    shared = cluster_saliency(frames, SHARED_CLUSTERS, seed)
    return [
        _stretched(each * cluster_saliency([f], OWN_CLUSTERS, seed)[0]) for f, each in zip(frames, shared, strict=True)
    ]


def saliency_score(frame: Frame, region: Array, saliency: Array) -> float:
    """S in eq. 5: the overlap of a region with the map, as an IoU."""
    weights = frame.areas * saliency
    return float(weights[region].sum() / (frame.areas[region].sum() + weights[~region].sum()))
