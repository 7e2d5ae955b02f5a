"""Section 3.1: category-independent proposals, and their scores."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra
from sklearn.cluster import ward_tree

from coseg.files import Array
from coseg.methods.attention import subject_cue
from coseg.methods.prompts import ask, propose, spread_points
from coseg.methods.streams.frame import Frame
from coseg.models.networks import Description, Networks
from coseg.vision.descriptors import normalised, paired_chi_squared
from coseg.vision.graphcut import graph_cut
from coseg.vision.regions import components, resample
from coseg.vision.superpixels import means

LEAST_AREA, MOST_AREA = 0.003, 0.6  # of the frame
GROUPINGS = ((1.0, 0.3), (0.6, 1.5))  # weights of colour and motion
LEVELS = (0.25, 0.35, 0.45, 0.55, 0.65, 0.75)
COLOUR_SAY = 0.4
SEED_WEIGHT = 6.0
SAME_PROPOSAL = 0.8  # IoU
SAM_CANVAS = (448, 448)


def grouped_regions(frame: Frame) -> Array:
    """Every region of a fair size in several hierarchies of neighbouring superpixels."""
    count = len(frame.ids)
    regions = [np.zeros((0, count), bool)]
    touching = sparse.csr_array((np.ones(len(frame.edges)), frame.edges.T), shape=(count, count))
    for colour, motion in GROUPINGS if count > 1 else ():
        features = np.hstack([colour * frame.colours / (40, 20, 20), motion * frame.motion])
        tree = np.vstack([np.eye(count, dtype=bool), np.zeros((count - 1, count), bool)])
        for node, (first, second) in enumerate(ward_tree(features, connectivity=touching)[0], count):
            tree[node] = tree[first] | tree[second]
        regions.append(tree[is_fair(frame, tree)])
    return np.concatenate(regions)


def figure_of(frame: Frame) -> Array:
    """In 0..1, how surely each superpixel is figure and not ground.

    It is so if every way to the frame's edge crosses strong boundaries, and if it moves other than with the camera.
    """
    costs = np.maximum(frame.boundaries - np.median(frame.boundaries), 0) ** 2 + 1e-6
    graph = sparse.csr_array((costs, frame.edges.T), shape=(len(frame.ids),) * 2)
    enclosed = dijkstra(graph, directed=False, indices=np.flatnonzero(frame.rim), min_only=True)
    moving = np.square(frame.motion).sum(1)
    figure = np.minimum(enclosed / max(np.percentile(enclosed, 90), 1e-6), 1) ** 0.3 * (0.05 + moving) ** 0.7
    # Flow spills onto the scenery beside an object, and the colours there are mostly ground elsewhere.
    by_colour = np.bincount(frame.codes, figure) / np.maximum(np.bincount(frame.codes), 1)
    figure *= by_colour[frame.codes] ** COLOUR_SAY
    return np.asarray(figure / max(figure.max(), 1e-6), np.float32)


def seeded_regions(frame: Frame, figure: Array) -> Array:
    """Graph cuts from seeds of figure, at several levels of it. Each connected piece is a region."""
    count, regions = len(frame.ids), []
    for level in LEVELS:
        inside = graph_cut(SEED_WEIGHT * (figure.astype(np.float64) - level), frame.edges, frame.smoothness)
        edges = frame.edges[inside[frame.edges].all(1)]
        pieces = connected_components(sparse.csr_array((np.ones(len(edges)), edges.T), shape=(count, count)), False)[1]
        regions.append(pieces == np.unique(pieces[inside])[:, None])
    seeds = np.concatenate(regions)
    seeds = seeds[is_fair(frame, seeds)]
    return np.concatenate([seeds, frame.refine(seeds)])


def is_fair(frame: Frame, regions: Array) -> Array:
    shares = regions @ frame.areas / frame.labels.size
    return np.asarray((shares >= LEAST_AREA) & (shares <= MOST_AREA))


def attention_of(frame: Frame, description: Description) -> Array:
    """How surely each superpixel is of the subject."""
    return np.asarray(means(frame.labels, resample(subject_cue(description), frame.labels.shape))[:, 0], np.float32)


def sam_regions(networks: Networks, picture: Array, frame: Frame, attention: Array) -> Array:
    """SAM's masks for what draws attention or moves, and for points all over it."""
    (embedding,) = networks.embed([picture], SAM_CANVAS)
    cues = [
        resample(cue[frame.labels], embedding.fine.shape[2:])
        for cue in (attention, np.linalg.norm(frame.motion, axis=1))
    ]
    blobs = [blob for cue in cues for blob in sorted(components(cue > 0.6), key=np.count_nonzero)[-2:]]
    proposals = [proposal for blob in blobs for proposal in propose(networks, embedding, blob)]
    for point in spread_points(np.maximum(*cues) > 0.4, 8):
        proposals += ask(networks, embedding, [point])
    masks = [resample(proposal.logits, frame.labels.shape) > 0 for proposal in proposals if proposal.quality > 0.5]
    regions = np.array([means(frame.labels, mask)[:, 0] > 0.5 for mask in masks], bool).reshape(-1, len(frame.ids))
    return np.asarray(regions[is_fair(frame, regions)])


def _contrast(counts: Array, regions: Array, others: Array) -> Array:
    return paired_chi_squared(normalised(regions @ counts), normalised(others @ counts))


def objectness(frame: Frame, regions: Array, figure: Array) -> Array:
    """O in eq. 1, in 0..1, from the cues of Endres and Hoiem's ranker.

    An object is figure against the ground around it, has strong boundaries, differs in colour from what is near,
    and does not run out of the picture.
    """
    cut, around = regions[:, frame.edges[:, 0]] ^ regions[:, frame.edges[:, 1]], frame.surroundings(regions)
    outline, rim, areas = cut @ frame.lengths.astype(np.float32), regions @ frame.rim, regions @ frame.areas
    exterior = cut @ (frame.lengths * frame.boundaries).astype(np.float32) / np.maximum(outline, 1)
    contrast = _contrast(frame.colour_counts, regions, around)
    standing = regions @ (frame.areas * figure) / (areas + around @ (2 * frame.areas * figure**2))
    sized = 1 - np.exp(-areas / frame.labels.size / 0.008)
    enclosed = outline / np.maximum(outline + rim, 1)
    return np.asarray(np.minimum(enclosed * sized * (standing + 0.25 * exterior + 0.1 * contrast), 1))


def flow_distance(frame: Frame, regions: Array) -> Array:
    """The chi-squared distance in eq. 2, between the flow in each region and around it."""
    return _contrast(frame.flow_counts, regions, frame.surroundings(regions))


@dataclass
class Ranked:
    """One frame's proposals, the best first."""

    frame: Frame
    figure: Array
    usual_distance: float  # the mean in eq. 2
    regions: Array
    scores: Array

    def score(self, regions: Array) -> Array:
        """Eq. 1 and 2."""
        motion = 1 - np.exp(-flow_distance(self.frame, regions) / self.usual_distance)
        return np.asarray(objectness(self.frame, regions, self.figure) + motion)

    def add(self, regions: Array, most: int, same: float = SAME_PROPOSAL) -> None:
        """Take in the regions that none here overlaps by more than `same`, and keep the best `most`."""
        regions = regions[is_fair(self.frame, regions)]
        regions = regions[self.frame.overlaps(regions, self.regions).max(1, initial=0) <= same]
        if not len(regions):
            return
        scores = self.score(regions)
        overlaps, kept = self.frame.overlaps(regions, regions), list[int]()
        for place in np.argsort(-scores, kind="stable"):
            if len(kept) < most and overlaps[place, kept].max(initial=0) <= same:
                kept.append(place)
        regions, scores = np.concatenate([self.regions, regions[kept]]), np.concatenate([self.scores, scores[kept]])
        order = np.argsort(-scores, kind="stable")[:most]
        self.regions, self.scores = regions[order], scores[order]
