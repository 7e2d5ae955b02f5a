"""Section 3.3: the distance-dependent prior on links between superpixels."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from coseg.files import Array
from coseg.methods.ddcrp.video import SUPERPIXELS, video_graph
from coseg.methods.papers import reduced
from coseg.options import Options
from coseg.vision.compiled import compiled


class Prior(NamedTuple):
    """The links that each superpixel may take, as the rows of a sparse matrix."""

    starts: Array
    targets: Array
    log_weights: Array


def link_prior(edges: Array, motion: Array, alpha: float, hops: int, decay: float) -> Prior:
    """Eq. 2, not normalised: a window on the hops between two superpixels, times a decay on their motions' distance."""
    count = len(motion)
    step = sparse.csr_array((np.ones(len(edges), bool), edges.T), shape=(count, count))
    reach = step = step + step.T + sparse.eye_array(count, dtype=bool, format="csr")
    for _ in range(hops - 1):
        reach = reach @ step
    reach.sort_indices()
    starts, targets = reach.indptr.astype(np.int64), reach.indices.astype(np.int32)
    return Prior(starts, targets, _log_weights(starts, targets, motion.astype(np.float32), np.log(alpha), decay))


@compiled
def _log_weights(starts: Array, targets: Array, motion: Array, log_alpha: float, decay: float) -> Array:
    weights = np.empty(len(targets), np.float32)
    for node in range(len(motion)):
        for place in range(starts[node], starts[node + 1]):
            other = targets[place]
            distance = np.hypot(motion[node, 0] - motion[other, 0], motion[node, 1] - motion[other, 1])
            weights[place] = log_alpha if other == node else -distance / decay
    return weights


@compiled
def draw(log_weights: Array, chance: float) -> int:
    """The place that a uniform `chance` in 0..1 picks."""
    cumulative = np.cumsum(np.exp(log_weights.astype(np.float64) - log_weights.max()))
    return int(np.searchsorted(cumulative, chance * cumulative[-1], side="right"))


@compiled
def draw_links(prior: Prior, chances: Array) -> Array:
    """For each superpixel, the place of its link in `prior`."""
    starts = prior.starts
    return np.array(
        [starts[n] + draw(prior.log_weights[starts[n] : starts[n + 1]], chances[n]) for n in range(len(chances))]
    )


def tables_of(links: Array) -> Array:
    """Superpixels that links connect share a table. Tables are numbered from 0."""
    graph = sparse.csr_array((np.ones(len(links), bool), (np.arange(len(links)), links)), shape=(len(links),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


def sample_prior(frames: Array, **options: Any) -> Array:
    """Tables drawn from the prior alone, as in the paper's Figure 2.

    `frames` is (T, H, W, 3) uint8 RGB; the result is (T, h, w) table numbers, at the working size. The options
    are `alpha`, `hops`, `decay`, `superpixels`, `size` and `seed`.
    """
    chosen = Options.given(method="ddcrp", **options)
    graph = video_graph([reduced(frame, chosen.size) for frame in frames], chosen.superpixels or SUPERPIXELS)
    prior = link_prior(graph.edges, graph.motion, chosen.alpha, chosen.hops, chosen.decay)
    places = draw_links(prior, np.random.default_rng(chosen.seed).random(len(graph.motion)))
    return np.asarray(tables_of(prior.targets[places])[graph.labels])
