"""The seven steps of `hybrid`, as the pipeline's three."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis, Clip, Footage, Known, Linked, Linking, Method
from coseg.methods.classes import find_classes
from coseg.methods.hybrid.carrying import carry
from coseg.methods.hybrid.cues import gather_cues, own_motion
from coseg.methods.hybrid.discovery import Discovery
from coseg.methods.hybrid.fragments import gather_objects
from coseg.methods.hybrid.keyframes import EFFORTS, Effort, Keyframes
from coseg.methods.hybrid.packing import pack, unpack
from coseg.methods.hybrid.parting import as_question, lessons, own_lessons
from coseg.methods.hybrid.photos import guesses, kinds_of, teachings
from coseg.methods.hybrid.revising import revise
from coseg.methods.hybrid.spares import wanted_spares, with_spares
from coseg.methods.hybrid.tracks import SURE, Track, join_streams, loose_ends
from coseg.methods.hybrid.zoom import sharpened
from coseg.methods.looks import LOOK
from coseg.vision.regions import box_of, resample

ALONE = 0.4  # the mean cosine to a class under which a track is better off in a new one

Question = tuple[int, int, Arrays]  # with the video and the chunk that it is for


def _among_photos(videos: Sequence[Footage], turn: int) -> Iterator[Question]:
    places = [(video, chunk) for video, footage in enumerate(videos) for chunk in range(len(footage))]
    if places and turn < 2:
        questions = (guesses, teachings)[turn]([videos[video][chunk] for video, chunk in places])
        yield from ((*place, question) for place, question in zip(places, questions, strict=True))


def _within_videos(videos: Sequence[Footage], turn: int) -> Iterator[Question]:
    for video, footage in enumerate(videos):
        yield from ((video, chunk, question) for chunk, question in loose_ends(footage).items())
        if turn == 1:
            yield from ((video, chunk, as_question(stream, [own])) for chunk, stream, own in own_lessons(footage))


class Hybrid(Method):
    version = 1
    longest = 854
    skips_still = True

    @property
    def effort(self) -> Effort:
        return EFFORTS[self.options.quality]

    def analyse(self, clip: Clip) -> Analysis:
        keyframes = Keyframes.of(self.networks, clip, self.effort)
        scouts = keyframes.scouts()
        if self.options.photos:  # their objects are found by questions
            analysis = pack(keyframes, objects := [])
            analysis.summary.update(kinds_of(scouts[0]))
        else:
            cues = gather_cues(list(scouts.values()), [own_motion(clip.pictures, key) for key in scouts])
            objects = gather_objects(discovery := Discovery(keyframes, dict(zip(scouts, cues, strict=True))))
            analysis = with_spares(pack(keyframes, objects), keyframes, discovery.spares())
        if self.options.scene:
            from coseg.methods.hybrid.scenery import with_scenery  # it needs numba, which is slow to load

            return with_scenery(analysis, keyframes, scouts, objects)
        return analysis

    def _tracks(self, videos: Sequence[Footage]) -> list[tuple[int, Track]]:
        rejoin = not self.options.photos
        return [(video, track) for video, footage in enumerate(videos) for track in join_streams(footage, rejoin)]

    @staticmethod
    def _classes(tracks: Sequence[tuple[int, Track]], known: Known, count: int | None) -> tuple[Array, Array]:
        looks = np.array([track.weighed_look for _, track in tracks], np.float32).reshape(-1, LOOK)
        weights = np.array([track.confidence_sum for _, track in tracks])
        return looks, find_classes(looks, weights, known, ALONE, count)

    def questions(self, videos: Sequence[Footage], known: Known, turn: int) -> dict[tuple[int, int], Arrays]:
        questions: dict[tuple[int, int], Arrays] = {}
        if self.options.photos:
            asked = _among_photos(videos, turn)
        else:
            asked = _within_videos(videos, turn) if turn else self._across_videos(videos, known)
        for video, chunk, question in asked:
            if question:
                questions.setdefault((video, chunk), {}).update(question)
        return questions

    def _across_videos(self, videos: Sequence[Footage], known: Known) -> Iterator[Question]:
        tracks = [each for each in self._tracks(videos) if each[1].confidence >= SURE]
        looks, groups = self._classes(tracks, Known(), None)
        kinds = [looks[groups == group].mean(0) for group in np.unique(groups)]
        means = np.array([*kinds, *(known.sums / known.counts[:, None])], np.float32).reshape(-1, LOOK)
        for video, footage in enumerate(videos):
            yield from ((video, chunk, wanted_spares(summary, means)) for chunk, summary in enumerate(footage))
        for place, apt in (lessons(videos, tracks, groups) if tracks else {}).items():
            video, track = tracks[place]
            yield from ((video, chunk, as_question(stream, apt)) for chunk, stream in track.members)

    def revise(self, clip: Clip, analysis: Analysis, question: Arrays) -> Analysis:
        keyframes = replace(Keyframes.of(self.networks, clip, self.effort), keys=analysis.detail["keys"].tolist())
        return revise(keyframes, analysis, question)

    def link(self, videos: Sequence[Footage], known: Known) -> Linking:
        tracks = self._tracks(videos)
        looks, groups = self._classes(tracks, known, self.options.classes)
        confidence = np.array([track.confidence for _, track in tracks])
        bounds = np.searchsorted([video for video, _ in tracks], np.arange(len(videos) + 1))
        linked = []
        for footage, rows in zip(videos, map(slice, bounds[:-1], bounds[1:]), strict=True):
            plans = [{"pieces": np.zeros(len(summary["looks"]), np.int32)} for summary in footage]
            for piece, (_, track) in enumerate(tracks[rows], 1):
                for chunk, stream in track.members:
                    plans[chunk]["pieces"][stream] = piece
            linked.append(Linked(groups[rows], confidence[rows], looks[rows], plans))
        if self.options.scene:
            from coseg.methods.hybrid.scenery import link_scenery

            linked = list(link_scenery(videos, linked, known))
        return Linking(linked)

    def render(self, clip: Clip, analysis: Analysis, plan: Arrays) -> Iterator[Array]:
        keys = analysis.detail["keys"].tolist()
        streams = list(zip(plan["pieces"].tolist(), (found.stream for found in unpack(analysis)), strict=False))

        def masks(key: int) -> dict[int, Array]:
            logits = {piece: resample(stream[key].logits, clip.shape) for piece, stream in streams if key in stream}
            return {piece: self._closer(clip.pictures[key], own) for piece, own in logits.items() if own.max() > 0}

        objects = carry(clip.pictures, keys, map(masks, keys), self.effort.flow_side)
        if self.options.scene:
            from coseg.methods.hybrid.scenery import paint_scenery

            scenery = paint_scenery(clip, analysis, plan["pieces"][len(streams) :])
            return (np.where(front > 0, front, behind) for front, behind in zip(objects, scenery, strict=True))
        return objects

    def _closer(self, picture: Array, logits: Array) -> Array:
        left, top, right, bottom = box_of(logits > 0)
        is_small = (right - left) * (bottom - top) < self.effort.small**2 * logits.size
        return sharpened(self.networks, picture, logits, self.effort.zoom) if is_small else logits
