"""Looking for the object that a user has pointed at, in its own video and in others."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array, Arrays
from coseg.media.source import Size
from coseg.methods.base import Analysis, Clip, Footage, Known
from coseg.methods.hybrid.classing import Classes, widened, with_vote
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.continuing import loose_ends
from coseg.methods.hybrid.describing import describe
from coseg.methods.hybrid.finder import Request
from coseg.methods.hybrid.following import complete
from coseg.methods.hybrid.method import Hybrid
from coseg.methods.hybrid.outlining import whole_view
from coseg.methods.hybrid.settings import Settings
from coseg.methods.hybrid.sources.exemplars import resembling
from coseg.methods.hybrid.storing import restore, store
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet, shared
from coseg.methods.hybrid.video import with_continuations
from coseg.methods.prompts import ask
from coseg.methods.records import pack, unpack
from coseg.models.networks import BOTTOM_RIGHT, INSIDE, OUTSIDE, TOP_LEFT, Prompt
from coseg.options import Options
from coseg.vision.masks import Mask
from coseg.vision.regions import resample
from coseg.vision.vectors import prototypes

NEARLY_AS_GOOD = 0.12  # a click means the largest of the masks that are within this of the best in predicted IoU
LARGEST = 0.9  # of the picture; a larger mask is the ground that a click has landed on
LIKE_THE_EXAMPLE = 0.4  # the cosine under which a patch is no match


def make_prompt(
    size: Size, points: Sequence[Sequence[float]], box: Sequence[float] | None, without: Sequence[Sequence[float]]
) -> Prompt:
    corners = [(*box[:2], TOP_LEFT), (*box[2:], BOTTOM_RIGHT)] if box else []
    marks = [*corners, *((*point, INSIDE) for point in points), *((*point, OUTSIDE) for point in without)]
    return [(x / size[0], y / size[1], int(label)) for x, y, label in marks]


@dataclass(frozen=True)
class Example:
    """A request: the user's mask, as logits over the whole of one picture."""

    index: int
    logits: Array


def _scored(tracklet: Tracklet, settings: Settings) -> Tracklet:
    """The user has said that this is an object, so what is left in doubt is its outline."""
    tracklet.score = max(
        settings.accepted, float(np.mean([each.predicted_iou for each in tracklet.candidates.values()]))
    )
    return tracklet


@dataclass(frozen=True)
class ExampleFinder:
    """The example's video is the first."""

    settings: Settings
    chunk: int
    example: Example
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
        if turn:
            yield from ((0, chunk, pack(each)) for chunk, each in loose_ends(videos[0], self.settings))
        else:
            yield 0, self.chunk, pack(self.example)

    def revise(self, context: Context, analysis: Analysis, request: Arrays) -> Analysis:
        tracklets = restore(analysis)
        if example := unpack(Example, request):
            seed = Candidate(Mask(context.whole, example.logits), predicted_iou=1.0)
            own = Tracklet(Source.EXEMPLAR, {example.index: seed})
            complete(context, own, [])
            describe(context, [_scored(own, self.settings)])
            tracklets = [own, *(each for each in tracklets if shared(each, own, Mask.iou) < 0.3)]
        return with_continuations(context, analysis, tracklets, request)


class Search(Hybrid):
    """`hybrid` with one example in the place of its sources."""

    surveys_shots = False

    def __init__(self, options: Options, picture: Array, prompt: Prompt) -> None:
        super().__init__(options.model_copy(update={"photos": False, "scene": False, "objects": None, "region": None}))
        view = whole_view(self.context(Clip([picture], 1.0)), 0)
        rivals = [each for each in ask(self.networks, view.embedding, prompt) if each.mask.mean() < LARGEST]
        if not rivals:
            raise UsageError("no object was found there; draw a box around it")
        least = max(rival.quality for rival in rivals) - NEARLY_AS_GOOD
        self.seed = max((rival for rival in rivals if rival.quality >= least), key=lambda rival: rival.area)

    def learn(self, picture: Array, chunk: int, place: int) -> None:
        """Take the example from `picture`, which is at `place` in a `chunk` of its video."""
        context = self.context(Clip([picture], 1.0))
        patches = context.describe([0])[0].patches
        share = resample(self.seed.mask, patches.shape)
        tracklet = Tracklet(Source.EXEMPLAR, {0: Candidate(Mask(context.whole, self.seed.logits))})
        describe(context, [tracklet])
        assert tracklet.appearance
        self.embedding = tracklet.appearance.embedding
        inside, outside = (
            prototypes(patches[share >= 0.5 * share.max()], 16),
            prototypes(patches[share <= share.min()], 32),
        )
        example = Example(place, self.seed.logits)
        self.finder = ExampleFinder(self.settings, chunk, example, self.embedding, inside, outside)

    def class_among(self, known: Known) -> int:
        """The known class that the example belongs to, or 0."""
        group, similarity = Classes([], widened(known)).nearest(with_vote(self.embedding, 0, 0, 0))
        return int(known.class_ids[group]) if similarity >= self.settings.same_class else 0
