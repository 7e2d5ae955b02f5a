"""Section 3.1: category-independent proposals, and their scores."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.cluster import ward_tree

from coseg.files import Array
from coseg.methods.hybrid.cues import gather_cues
from coseg.methods.hybrid.proposals import ask, propose, spread_points
from coseg.methods.streams.frame import Frame
from coseg.models.networks import Description, Networks
from coseg.vision.descriptors import normalised, paired_chi_squared
from coseg.vision.regions import components, resample
from coseg.vision.superpixels import means

LEAST_AREA, MOST_AREA = 0.003, 0.6  # of the frame
GROUPINGS = ((1.0, 0.0), (1.0, 1.0), (0.3, 2.0))  # weights of colour and motion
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


def is_fair(frame: Frame, regions: Array) -> Array:
    shares = regions @ frame.areas / frame.labels.size
    return np.asarray((shares >= LEAST_AREA) & (shares <= MOST_AREA))


def attention_of(frame: Frame, description: Description) -> Array:
    """`hybrid`'s cue without motion, for each superpixel, with a peak of 1."""
    (cues,) = gather_cues([description], [np.zeros(description.attention.shape)], still=True)
    attention = means(frame.labels, resample(cues.evidence, frame.labels.shape))[:, 0]
    return np.asarray(attention / attention.max(), np.float32)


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


def objectness(frame: Frame, regions: Array, attention: Array | None) -> Array:
    """O in eq. 1, in 0..1, from the cues of Endres and Hoiem's ranker.

    An object has strong boundaries around it, differs in colour from what is near and from the frame's edge,
    is compact, and does not run out of the picture.
    """
    cut = regions[:, frame.edges[:, 0]] ^ regions[:, frame.edges[:, 1]]
    outline, rim, areas = cut @ frame.lengths.astype(np.float32), regions @ frame.rim, regions @ frame.areas
    exterior = cut @ (frame.lengths * frame.boundaries).astype(np.float32) / np.maximum(outline, 1)
    local = _contrast(frame.colour_counts, regions, frame.surroundings(regions))
    scenery = _contrast(frame.colour_counts, regions, (frame.rim > 0) & ~regions)
    compact = np.minimum(1, 7 * areas**0.5 / np.maximum(outline + rim, 1))
    sized = 1 - np.exp(-areas / frame.labels.size / 0.012)
    enclosed = (outline / np.maximum(outline + rim, 1)) ** 2
    score = enclosed * sized * compact**0.5 * (2 * exterior + local + scenery) / 2.5
    if attention is not None:
        drawn = frame.areas * attention**2
        score = 0.3 * score + 1.2 * (regions @ drawn) / (areas + ~regions @ drawn)
    return np.asarray(np.minimum(score, 1))


def flow_distance(frame: Frame, regions: Array) -> Array:
    """The chi-squared distance in eq. 2, between the flow in each region and around it."""
    return _contrast(frame.flow_counts, regions, frame.surroundings(regions))


@dataclass
class Ranked:
    """One frame's proposals, the best first."""

    frame: Frame
    attention: Array | None
    usual_distance: float  # the mean in eq. 2
    regions: Array
    scores: Array

    def score(self, regions: Array) -> Array:
        """Eq. 1 and 2."""
        motion = 1 - np.exp(-flow_distance(self.frame, regions) / self.usual_distance)
        return np.asarray(objectness(self.frame, regions, self.attention) + motion)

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
