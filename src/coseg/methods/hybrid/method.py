"""`hybrid`, as the pipeline's steps: a finder of objects, linking, painting, and scenery if it is asked for."""

from collections.abc import Iterator, Sequence

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis, Clip, Footage, Known, Linking, Method
from coseg.methods.hybrid import scenery
from coseg.methods.hybrid.context import Context, region_mask
from coseg.methods.hybrid.finder import Finder
from coseg.methods.hybrid.linking import entries_of, linked
from coseg.methods.hybrid.painting import paint
from coseg.methods.hybrid.photos import PhotoFinder, shows_one_view
from coseg.methods.hybrid.scorer import Scorer
from coseg.methods.hybrid.settings import QUALITIES, Settings
from coseg.methods.hybrid.sources.detector import outline
from coseg.methods.hybrid.storing import restore
from coseg.methods.hybrid.video import VideoFinder
from coseg.methods.records import pack
from coseg.options import Options
from coseg.vision.background import find_background
from coseg.vision.roi import Region


class Hybrid(Method):
    version = 4
    longest = 1024
    skips_still = True
    surveys_shots = True

    def __init__(self, options: Options, settings: Settings | None = None, scorer: Scorer | None = None) -> None:
        super().__init__(options)
        self.settings = settings or QUALITIES[options.quality]
        scorer = scorer or Scorer.fitted()
        self.key = repr((self.settings, scorer))
        self.region = Region.parse(options.region) if options.region else None
        video = VideoFinder(self.settings, options, scorer)
        self.finder: Finder = PhotoFinder(video) if options.photos else video

    def context(self, clip: Clip) -> Context:
        return Context(clip, self.networks, self.settings, region_mask(self.region, clip))

    def survey(self, pictures: Sequence[Array]) -> Arrays:
        background = find_background(pictures)
        if background and self.options.photos and not shows_one_view(pictures, background):
            return {}
        return pack(background)

    def analyse(self, clip: Clip) -> Analysis:
        context = self.context(clip)
        analysis = self.finder.analyse(context)
        return scenery.analyse(context, analysis) if self.options.scene else analysis

    def requests(self, videos: Sequence[Footage], known: Known, turn: int) -> dict[tuple[int, int], Arrays]:
        requests: dict[tuple[int, int], Arrays] = {}
        for video, chunk, request in self.finder.requests(videos, known, turn):
            requests.setdefault((video, chunk), {}).update(request)
        return requests

    def revise(self, clip: Clip, analysis: Analysis, request: Arrays) -> Analysis:
        return self.finder.revise(self.context(clip), analysis, request)

    def link(self, videos: Sequence[Footage], known: Known) -> Linking:
        entries, _ = entries_of(videos, known, self.settings, self.options)
        objects = [linked(footage, own) for footage, own in zip(videos, entries, strict=True)]
        return Linking(list(scenery.link(videos, objects, known)) if self.options.scene else objects)

    def render(self, clip: Clip, analysis: Analysis, plan: Arrays) -> Iterator[Array]:
        context = self.context(clip)
        tracklets = restore(analysis)
        pieces = {each: int(piece) for each, piece in zip(tracklets, plan["pieces"], strict=False) if piece}
        outline(context, [each for each in pieces if not each.is_outlined])
        suggested = {each for each, flag in zip(tracklets, plan["suggested"], strict=True) if flag}
        layers = [{t: piece for t, piece in pieces.items() if (t in suggested) == behind} for behind in (False, True)]
        if not self.options.scene:
            return paint(context, layers)
        grounds = scenery.paint(context, analysis, plan["pieces"][len(tracklets) :])
        return (
            np.where(front > 0, front, ground)
            for front, ground in zip(paint(context, layers[:1]), grounds, strict=True)
        )
