"""The seven steps of `hybrid`, as the pipeline's three."""

from collections.abc import Iterator, Sequence

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Analysis, Clip, Footage, Known, Linked, Linking, Method
from coseg.methods.classes import find_classes
from coseg.methods.hybrid.carrying import carry
from coseg.methods.hybrid.cues import gather_cues, own_motion
from coseg.methods.hybrid.discovery import Discovery
from coseg.methods.hybrid.keyframes import EFFORTS, Effort, Keyframes, choose_keyframes
from coseg.methods.hybrid.packing import Found, describe, pack, unpack
from coseg.methods.hybrid.tracks import join_streams
from coseg.methods.looks import LOOK
from coseg.models.networks import patch_grid
from coseg.vision.vectors import spread

ALONE = 0.4  # the mean cosine to a class under which a track is better off in a new one


class Hybrid(Method):
    version = 1
    longest = 854
    skips_still = True

    @property
    def effort(self) -> Effort:
        return EFFORTS[self.options.quality]

    def keyframes(self, clip: Clip) -> tuple[list[int], Keyframes]:
        keys = choose_keyframes(clip, self.effort)
        return keys, Keyframes(self.networks, [clip.pictures[key] for key in keys], self.effort)

    def analyse(self, clip: Clip) -> Analysis:
        keys, keyframes = self.keyframes(clip)
        scouts = spread(len(keys), -(-len(keys) // self.effort.scout_every))
        grid = patch_grid(clip.shape, self.effort.patches)
        descriptions = self.networks.describe([keyframes.pictures[key] for key in scouts], grid)
        cues = gather_cues(descriptions, [own_motion(clip.pictures, keys[key]) for key in scouts])
        discovery = Discovery(keyframes, {key: cue.evidence for key, cue in zip(scouts, cues, strict=True)})
        found = []
        for stream in discovery.run():
            quality = np.mean([p.quality for p in stream.values()])
            strength = np.mean([discovery.evidence[k][p.mask].mean() for k, p in stream.items() if k in scouts])
            if quality > 0.75 and strength > 0.4:
                found.append(Found(stream, quality * strength, describe(keyframes, stream)))
        return pack(keyframes, keys, found)

    def link(self, videos: Sequence[Footage], known: Known) -> Linking:
        tracks = [join_streams(footage, not self.options.photos) for footage in videos]
        everyone = [track for own in tracks for track in own]
        looks = np.array([track.look for track in everyone], np.float32).reshape(-1, LOOK)
        confidence = np.array([track.confidence for track in everyone])
        weights = np.array([track.confidence_sum for track in everyone])
        groups = find_classes(looks, weights, known, ALONE, self.options.classes)
        linked, start = [], 0
        for footage, own in zip(videos, tracks, strict=True):
            plans = [{"pieces": np.zeros(len(summary["looks"]), np.int32)} for summary in footage]
            for piece, track in enumerate(own, 1):
                for chunk, stream in track.members:
                    plans[chunk]["pieces"][stream] = piece
            rows = slice(start, start := start + len(own))
            linked.append(Linked(groups[rows], confidence[rows], looks[rows], plans))
        return Linking(linked)

    def render(self, clip: Clip, analysis: Analysis, plan: Arrays) -> Iterator[Array]:
        keys = analysis.detail["keys"].tolist()
        masks: list[dict[int, Array]] = [{} for _ in keys]
        for found, piece in zip(unpack(analysis), plan["pieces"].tolist(), strict=False):
            for key, proposal in found.stream.items() if piece else ():
                masks[key][piece] = np.maximum(proposal.logits, masks[key].get(piece, -np.inf))
        return carry(clip.pictures, keys, masks, self.effort.flow_side)
