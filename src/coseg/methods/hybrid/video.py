"""Finding the objects of a video: a first analysis of each chunk, and second looks at what the collection asks for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis, Footage, Known
from coseg.methods.embedding import EMBEDDING
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.continuing import Continuations, continued, loose_ends
from coseg.methods.hybrid.describing import describe
from coseg.methods.hybrid.finder import Request
from coseg.methods.hybrid.linking import entries_of
from coseg.methods.hybrid.scorer import Scorer
from coseg.methods.hybrid.selection import find_objects
from coseg.methods.hybrid.settings import Settings
from coseg.methods.hybrid.sources.exemplars import resembling
from coseg.methods.hybrid.storing import restore, store
from coseg.methods.hybrid.tracklets import Source, Tracklet, masks_in
from coseg.methods.records import pack, read, unpack
from coseg.models.networks import FEATURES
from coseg.options import Options
from coseg.vision.vectors import prototypes, quantised, unit

MOST_DOUBTFUL = 8  # tracklets of a chunk that are embedded as possible instances or suggestions
KINDS = 12
LIKE_A_CLASS = 0.42  # the cosine of a patch to a class's mean patch from which it is looked at


@dataclass(frozen=True)
class Unexplained:
    """The kinds of patch that no object covers."""

    kinds: Array


@dataclass(frozen=True)
class Exemplars:
    """A request: the mean embeddings of the classes to look for."""

    embeddings: Array


def _is_explained(tracklet: Tracklet, found: Sequence[Tracklet], reach: int) -> bool:
    shares = [
        tracklet.candidates[index].mask.share_inside([mask for each in found for mask in each.masks_near(index, reach)])
        for index in tracklet.indices[:: 1 + len(tracklet.candidates) // 5]
    ]
    return sum(shares) > 0.4 * len(shares)


def worth_keeping(context: Context, tracklets: Sequence[Tracklet]) -> list[Tracklet]:
    """The objects, and of the rest what a link or a class may yet make one. Those that need it are described."""
    settings, ends = context.settings, {0, len(context.pictures) - 1}
    found = [each for each in tracklets if each.score >= settings.accepted and each.is_outlined]
    doubtful, others = list[Tracklet](), list[Tracklet]()
    for each in sorted(set(tracklets) - set(found), key=lambda each: (-each.score, tracklets.index(each))):
        is_instance = each.source == Source.EXEMPLAR
        is_doubtful = each.is_outlined and each.score >= settings.doubtful and len(doubtful) < MOST_DOUBTFUL
        is_at_end = each.source != Source.SALIENCY and ends & each.candidates.keys()
        may_link = bool(each.label[0] or is_at_end) and len(others) < 4 * MOST_DOUBTFUL
        if (is_instance or is_doubtful or may_link) and not _is_explained(
            each, found + doubtful, settings.longest_stride
        ):
            (doubtful if is_instance or is_doubtful else others).append(each)
    describe(context, found + doubtful)
    return found + doubtful + others


def _unexplained(context: Context, tracklets: Sequence[Tracklet]) -> Unexplained:
    patches = []
    for index, description in context.descriptions.items():
        covered = context.cells(masks_in(tracklets, index), description.attention.shape, margin=1)
        patches.append(description.patches[~covered])
    free = np.concatenate(patches)
    return Unexplained(quantised(prototypes(free[:: 1 + len(free) // 1500], KINDS) if len(free) else free))


def _instances(context: Context, tracklets: Sequence[Tracklet], wanted: Exemplars) -> list[Tracklet]:
    found, settings = [each for each in tracklets if each.appearance], context.settings
    known = len(found)
    patches = unit(wanted.embeddings[:, FEATURES:])
    for tracklet in resembling(context, found, patches, patches[:0], LIKE_A_CLASS - 0.1):
        tracklet.score = settings.doubtful
        describe(context, [tracklet])
        if tracklet.appearance and (wanted.embeddings @ tracklet.appearance.embedding).max() >= settings.instance:
            found.append(tracklet)
    return found[known:]


class VideoFinder:
    def __init__(self, settings: Settings, options: Options, scorer: Scorer) -> None:
        self.settings, self.options, self.scorer = settings, options, scorer

    def analyse(self, context: Context) -> Analysis:
        tracklets = worth_keeping(context, find_objects(context, lambda tracklet: self.scorer(tracklet.features)))
        described = [each for each in tracklets if each.appearance or each.label[0]]
        return store(context, tracklets).adding(pack(_unexplained(context, described)))

    def requests(self, videos: Sequence[Footage], known: Known, turn: int) -> Iterator[Request]:
        if turn == 0 and self.settings.exemplars:
            yield from self._exemplars(videos, known)
        for video, footage in enumerate(videos):
            yield from ((video, chunk, pack(each)) for chunk, each in loose_ends(footage, self.settings))

    def _exemplars(self, videos: Sequence[Footage], known: Known) -> Iterator[Request]:
        """Chunks that have patches like a class's. Without `--still`, only videos in which nothing has been found."""
        entries, classes = entries_of(videos, known, self.settings, self.options)
        embeddings = classes.means[:, :EMBEDDING]
        patches = unit(embeddings[:, FEATURES:])
        for video, footage in enumerate(videos):
            if self.options.still or self.options.kinds or all(entry.suggestion for entry in entries[video]):
                for chunk, summary in enumerate(footage):
                    kinds = unit(read(Unexplained, summary.arrays).kinds)
                    if (wanted := (patches @ kinds.T).max(1, initial=0) >= LIKE_A_CLASS).any():
                        yield video, chunk, pack(Exemplars(embeddings[wanted]))

    def revise(self, context: Context, analysis: Analysis, request: Arrays) -> Analysis:
        tracklets = restore(analysis)
        if exemplars := unpack(Exemplars, request):
            tracklets += _instances(context, tracklets, exemplars)
        return with_continuations(context, analysis, tracklets, request)


def with_continuations(context: Context, analysis: Analysis, tracklets: list[Tracklet], request: Arrays) -> Analysis:
    """`analysis` with these tracklets, and those that continue from its neighbours."""
    asked = unpack(Continuations, request)
    if asked:
        added = continued(context, tracklets, asked)
        describe(context, added)
        tracklets = tracklets + added
        asked = asked.joined(unpack(Continuations, analysis.summary))
    stored = store(context, tracklets)
    return analysis.adding(stored.summary | pack(asked), stored.detail)
