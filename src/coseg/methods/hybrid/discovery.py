"""Steps 3, 4 and 6 within a chunk: explain its evidence, best proposal first, one stream at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.cues import Cues
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.overlays import is_overlay
from coseg.methods.hybrid.proposals import ABSENT, Proposal, in_one_place, large_pieces, oneness, propose
from coseg.methods.hybrid.tracking import Stream, at_edge, follow, mean_quality
from coseg.vision.regions import components, dilate, gap, iou, resample, share_inside

LEAST_EVIDENCE = 0.3
STILL_SHARE, MOVING_SHARE = 0.75, 0.35  # of the chunk's strongest evidence, that such an object must have
FIRST_SHARE = 0.8  # of that, for the first object, whose own evidence the strongest is
CUT_OFF = 1.4  # times the least evidence, for what is still and never wholly in the picture
HIGHEST_PEAK = 0.8  # so that one striking subject does not hide the others
PEAK_SHARE = 0.5  # of the same, that a blob must reach
BLOB_LEVEL = 0.6  # of a blob's own peak
ONE_OF_MANY = 0.38  # the fit of a mask that lies within a blob, as one of a crowd does
LEAST_FIT = 0.25
LEAST_QUALITY, USUAL_QUALITY = 0.75, 0.9
STIRRING = 0.35  # the motion from which a thing is not still
SLACK = 0.85  # a stream is followed while it reaches this share of what it needs


@dataclass(frozen=True)
class Seed:
    key: int
    proposal: Proposal
    rank: float


class Discovery:
    def __init__(self, keyframes: Keyframes, cues: Mapping[int, Cues]) -> None:
        self.keyframes, self.cues, shape = keyframes, cues, keyframes.cells
        self.evidence = {key: resample(cue.evidence, shape) for key, cue in cues.items()}
        self.motion = {key: resample(cue.motion, shape) for key, cue in cues.items()}
        self.peak = min(HIGHEST_PEAK, float(np.median([np.sort(c.evidence, axis=None)[-3] for c in cues.values()])))
        self.covered = {key: np.zeros(shape, bool) for key in keyframes.keys}
        self.tried = {key: np.zeros(shape, bool) for key in cues}
        self.has_object = False
        self.near_misses: list[tuple[float, Seed]] = []
        self.seeds: dict[tuple[int, bytes], Seed | None] = {}

    def streams(self) -> Iterator[Stream]:
        while seeds := [seed for key in self.evidence for blob in self._blobs(key) if (seed := self._seed(key, blob))]:
            seed = max(seeds, key=lambda seed: seed.rank)
            # Each blob gets one try, and blobs only shrink, so this ends.
            self.seeds = {name: None if each is seed else each for name, each in self.seeds.items()}
            stream = follow(self.keyframes, seed.key, seed.proposal, self._is_taken, self._is_hopeless)
            stream = self._untangled(stream, seed) if self.merit(stream) >= 1 else stream
            for key in stream.keys() & self.tried.keys():
                self.tried[key] |= stream[key].mask
            if is_overlay(stream, self.keyframes.pictures):
                continue
            if self.merit(stream) >= 1:
                for key, proposal in stream.items():
                    self.covered[key] |= proposal.mask
                yield stream
                self.has_object = True
            elif mean_quality(stream) >= LEAST_QUALITY:
                self.near_misses.append((self.merit(stream), seed))

    def spares(self) -> list[Seed]:
        """The seeds of sharp streams that had too little evidence, the best first.

        What is still beside an object is not the subject, as a parked car is not, and is left out.
        """
        return [
            seed
            for _, seed in sorted(self.near_misses, key=lambda miss: -miss[0])
            if share_inside(seed.proposal.mask, self.covered[seed.key]) < 0.3
            and (not self.has_object or self.motion[seed.key][seed.proposal.mask].mean() >= STIRRING)
        ]

    def _untangled(self, stream: Stream, seed: Seed) -> Stream:
        """Two things that touched at the seed fall apart elsewhere. Then the larger alone is followed from there."""
        apart = {key: pieces for key, proposal in stream.items() if len(pieces := large_pieces(proposal.mask)) > 1}
        if len(apart) < 2:
            return stream
        key = max(apart, key=lambda key: gap(*apart[key][:2]))
        larger, smaller = apart[key][:2]
        alone = Proposal(np.where(dilate(larger, 1), stream[key].logits, ABSENT), stream[key].quality)
        other = follow(self.keyframes, key, alone, self._is_taken)
        # The halves of one thing behind a pole come together again, and two things do not.
        left_over = seed.proposal.mask & ~other[seed.key].mask if seed.key in other else np.zeros(0)
        return other if np.count_nonzero(left_over) >= 0.5 * np.count_nonzero(smaller) else stream

    def strength(self, stream: Stream, least: float = LEAST_EVIDENCE) -> float:
        """A stream's evidence as a multiple of what an object needs, which is less for one that moves."""
        evidence, motion = (
            float(np.mean([maps[key][stream[key].mask].mean() for key in stream if key in maps]))
            for maps in (self.evidence, self.motion)
        )
        if motion < 0.5 and all(at_edge(proposal.mask) for proposal in stream.values()):
            least *= CUT_OFF
        share = (STILL_SHARE + (MOVING_SHARE - STILL_SHARE) * motion) * (1 if self.has_object else FIRST_SHARE)
        return evidence / max(least, self.peak * share)

    def merit(self, stream: Stream) -> float:
        """1 or more for an object. A short or blurred stream needs more evidence."""
        quality, strength = mean_quality(stream), self.strength(stream, LEAST_EVIDENCE * (1 + 0.5 / len(stream)))
        return min(strength * quality / USUAL_QUALITY, quality / LEAST_QUALITY)

    def confidence(self, stream: Stream) -> float:
        """High for a sharp stream whose evidence is well over what it needs, and that lasts."""
        lasting = 1.0 if len(self.covered) == 1 else 1 - 0.5 ** len(stream)
        return mean_quality(stream) * lasting * float(1 - 0.6 * np.exp(-3 * (self.strength(stream) - 1)))

    def _is_hopeless(self, stream: Stream) -> bool:
        _, *followed = (proposal.quality for proposal in stream.values())
        return bool(followed) and min(self.strength(stream), float(np.mean(followed)) / LEAST_QUALITY) < SLACK

    def _is_taken(self, key: int, mask: Array) -> bool:
        return share_inside(mask, self.covered[key]) > 0.7

    def _blobs(self, key: int) -> list[Array]:
        """The connected regions of strong evidence that no stream explains yet."""
        # Patches are coarse, so an object's evidence spills over its outline.
        left = np.where(dilate(self.covered[key] | self.tried[key], 2), 0, self.evidence[key])
        blobs = []
        while (peak := left.max()) >= max(LEAST_EVIDENCE, PEAK_SHARE * self.peak):
            top = np.unravel_index(left.argmax(), left.shape)
            blob = next(piece for piece in components(left >= BLOB_LEVEL * peak) if piece[top])
            left[dilate(blob, 2)] = 0
            if np.count_nonzero(blob) >= 16:
                blobs.append(blob)
        return blobs

    def _seed(self, key: int, blob: Array) -> Seed | None:
        name = (key, np.packbits(blob).tobytes())
        if name not in self.seeds:
            self.seeds[name] = self._best_proposal(key, blob)
        seed = self.seeds[name]
        return None if seed is None or self._is_taken(key, seed.proposal.mask) else seed

    def _best_proposal(self, key: int, blob: Array) -> Seed | None:
        best, fit = None, LEAST_FIT
        for proposal in propose(self.keyframes.networks, self.keyframes[key], blob):
            mask = proposal.mask
            own = max(iou(mask, blob), ONE_OF_MANY * share_inside(mask, blob)) * proposal.quality
            if own > fit and share_inside(mask, self.covered[key]) < 0.3:
                own *= oneness(mask) ** 2  # a box around two things gets both
                if own > fit and self.strength({key: proposal}) >= SLACK:
                    best, fit = proposal, own
        if best is None:
            return None
        mask = best.mask
        rank = fit * self.evidence[key][mask].mean() * np.count_nonzero(mask) ** 0.15 * (0.8 if at_edge(mask) else 1)
        return Seed(key, Proposal(in_one_place(best.logits), best.quality), float(rank))
