"""Looking in other videos for the kind of object that a user has pointed at."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis, Footage, Known
from coseg.methods.hybrid.classing import Classes, widened, with_vote
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.continuing import loose_ends
from coseg.methods.hybrid.describing import describe
from coseg.methods.hybrid.finder import Request
from coseg.methods.hybrid.method import Hybrid
from coseg.methods.hybrid.prompting import context_of
from coseg.methods.hybrid.settings import Settings
from coseg.methods.hybrid.sources.exemplars import resembling
from coseg.methods.hybrid.storing import restore, store
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet
from coseg.methods.hybrid.video import with_continuations
from coseg.methods.records import pack
from coseg.options import Options
from coseg.vision.masks import Mask
from coseg.vision.regions import resample
from coseg.vision.vectors import prototypes

LIKE_THE_EXAMPLE = 0.4  # the cosine under which a patch is no match


def _scored(tracklet: Tracklet, settings: Settings) -> Tracklet:
    """The user has said that this is an object, so what is left in doubt is its outline."""
    tracklet.score = max(
        settings.accepted, float(np.mean([each.predicted_iou for each in tracklet.candidates.values()]))
    )
    return tracklet


@dataclass(frozen=True)
class ExampleFinder:
    settings: Settings
    embedding: Array
    inside: Array  # its kinds of patch
    outside: Array  # and those around it

    def analyse(self, context: Context) -> Analysis:
        found: list[Tracklet] = []
        for tracklet in resembling(context, found, self.inside, self.outside, LIKE_THE_EXAMPLE):
            describe(context, [_scored(tracklet, self.settings)])
            if tracklet.appearance and tracklet.appearance.embedding @ self.embedding >= self.settings.same_class:
                found.append(tracklet)
        return store(context, found)

    def requests(self, videos: Sequence[Footage], known: Known, turn: int) -> Iterator[Request]:
        for video, footage in enumerate(videos):
            yield from ((video, chunk, pack(each)) for chunk, each in loose_ends(footage, self.settings))

    def revise(self, context: Context, analysis: Analysis, request: Arrays) -> Analysis:
        return with_continuations(context, analysis, restore(analysis), request)


class Search(Hybrid):
    """`hybrid` with one example in the place of its sources."""

    surveys_shots = False

    def __init__(self, options: Options, picture: Array, shape: tuple[int, int], example: Mask) -> None:
        super().__init__(options)
        context = context_of(self, [picture], shape)
        patches = context.describe([0])[0].patches
        share = resample(example.pixels_in(context.whole), patches.shape)
        tracklet = Tracklet(Source.EXEMPLAR, {0: Candidate(example)})
        describe(context, [tracklet])
        assert tracklet.appearance
        self.embedding = tracklet.appearance.embedding
        inside = prototypes(patches[share >= 0.5 * share.max()], 16)
        outside = prototypes(patches[share <= share.min()], 32)
        self.finder = ExampleFinder(self.settings, self.embedding, inside, outside)

    def class_among(self, known: Known) -> int:
        """The known class that the example belongs to, or 0."""
        group, similarity = Classes([], widened(known)).nearest(with_vote(self.embedding, 0, 0, 0))
        return int(known.class_ids[group]) if similarity >= self.settings.same_class else 0
