"""Looking for the object that a user has pointed at, in its own video and in others."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array, Arrays
from coseg.media.source import Size
from coseg.methods.base import Analysis, Clip, Footage, Known
from coseg.methods.classes import find_classes
from coseg.methods.hybrid.cues import likeness_cues
from coseg.methods.hybrid.discovery import Discovery
from coseg.methods.hybrid.fragments import gather_objects
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.method import ALONE, Hybrid
from coseg.methods.hybrid.packing import describe, distinctness, pack
from coseg.methods.hybrid.proposals import ask
from coseg.methods.hybrid.tracks import loose_ends
from coseg.models.networks import BOTTOM_RIGHT, INSIDE, OUTSIDE, TOP_LEFT, Prompt
from coseg.options import Options
from coseg.vision.regions import resample
from coseg.vision.vectors import prototypes

SCOUTS = 3  # in a chunk
NEARLY_AS_GOOD = 0.12  # a click means the largest of the masks that are within this of the best in quality


def make_prompt(
    size: Size, points: Sequence[Sequence[float]], box: Sequence[float] | None, without: Sequence[Sequence[float]]
) -> Prompt:
    corners = [(*box[:2], TOP_LEFT), (*box[2:], BOTTOM_RIGHT)] if box else []
    marks = [*corners, *((*point, INSIDE) for point in points), *((*point, OUTSIDE) for point in without)]
    return [(x / size[0], y / size[1], int(label)) for x, y, label in marks]


class Search(Hybrid):
    """`hybrid` with one example in place of its cues. The example's video is the first."""

    def __init__(self, options: Options, picture: Array, prompt: Prompt) -> None:
        super().__init__(options.model_copy(update={"photos": False, "scene": False}))
        rivals = list(ask(self.networks, self._alone(picture)[0], prompt))
        if not rivals:
            raise UsageError("no object was found there; draw a box around it")
        least = max(rival.quality for rival in rivals) - NEARLY_AS_GOOD
        self.seed = max((rival for rival in rivals if rival.quality >= least), key=lambda rival: rival.mask.sum())

    def _alone(self, picture: Array) -> Keyframes:
        return Keyframes.of(self.networks, Clip([picture], 1.0), self.effort)

    def learn(self, picture: Array, chunk: int, place: int) -> None:
        """Take the example from `picture`, which is at `place` in a `chunk` of its video."""
        keyframes = self._alone(picture)
        patches = keyframes.scouts()[0].patches
        share = resample(self.seed.mask, patches.shape)
        self.inside = prototypes(patches[share >= 0.5 * share.max()], 16)
        self.outside = prototypes(patches[share <= share.min()], 32)
        found = describe(keyframes, {0: self.seed}, 1.0)
        self.look = found.look * distinctness(found.parts)
        self.chunk, self.place = chunk, place

    def class_among(self, known: Known) -> int:
        """The known class that the example belongs to, or 0."""
        (group,) = find_classes(self.look[None], np.ones(1), known, ALONE)
        return int(known.class_ids[group]) if group < len(known) else 0

    def analyse(self, clip: Clip) -> Analysis:
        keyframes = Keyframes.of(self.networks, clip, replace(self.effort, steady=0))
        cues = {key: likeness_cues(each, self.inside, self.outside) for key, each in keyframes.scouts(SCOUTS).items()}
        objects = gather_objects(Discovery(keyframes, cues))
        return pack(keyframes, [found for found in objects if found.look @ self.look >= ALONE])

    def questions(self, videos: Sequence[Footage], known: Known, turn: int) -> dict[tuple[int, int], Arrays]:
        if turn:
            return {(0, chunk): question for chunk, question in loose_ends(videos[0]).items()}
        return {(0, self.chunk): {"example": self.seed.logits, "place": np.array(self.place)}}
