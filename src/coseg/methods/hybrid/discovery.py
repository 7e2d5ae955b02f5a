"""Steps 3 and 4 together: explain a chunk's evidence, best proposal first, one stream at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.proposals import Proposal, propose, without_specks
from coseg.methods.hybrid.tracking import Stream, at_edge, follow
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.vision.regions import components, dilate, iou, resample, share_inside

LEAST_EVIDENCE = 0.25
BLOB_LEVEL = 0.6  # of a blob's own peak
PEAK_SHARE = 0.6  # of the chunk's strongest evidence
LEAST_FIT = 0.3


@dataclass(frozen=True)
class Seed:
    key: int
    blob: Array
    proposal: Proposal
    fit: float
    rank: float


class Discovery:
    def __init__(self, keyframes: Keyframes, evidence: Mapping[int, Array]) -> None:
        self.keyframes, shape = keyframes, keyframes.cells
        self.evidence = {key: resample(patches, shape) for key, patches in evidence.items()}
        self.peak = float(np.median([np.sort(patches, axis=None)[-3] for patches in evidence.values()]))
        self.floor = max(LEAST_EVIDENCE, PEAK_SHARE * self.peak)
        self.streams: list[Stream] = []
        self.covered = [np.zeros(shape, bool) for _ in range(len(keyframes))]
        self.tried = {key: np.zeros(shape, bool) for key in evidence}
        self.seeds: dict[tuple[int, bytes], Seed | None] = {}

    def run(self) -> list[Stream]:
        while seeds := [seed for key in self.evidence for blob in self._blobs(key) if (seed := self._seed(key, blob))]:
            seed = max(seeds, key=lambda seed: seed.rank)
            self.tried[seed.key] |= seed.proposal.mask
            stream = follow(self.keyframes, seed.key, seed.proposal, self._is_taken)
            self.streams.append(stream)
            for key, proposal in stream.items():
                self.covered[key] |= proposal.mask
        return self.streams

    def _is_taken(self, key: int, mask: Array) -> bool:
        return share_inside(mask, self.covered[key]) > 0.7

    def _blobs(self, key: int) -> list[Array]:
        """The connected regions of strong evidence that no stream explains yet."""
        # Patches are coarse, so an object's evidence spills over its outline.
        left = np.where(dilate(self.covered[key] | self.tried[key], 2), 0, self.evidence[key])
        blobs = []
        while (peak := left.max()) >= self.floor:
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
        seeds = []
        for proposal in propose(self.keyframes.networks, self.keyframes[key], blob):
            mask = proposal.mask
            fit = iou(mask, blob) * proposal.quality
            if fit >= LEAST_FIT and share_inside(mask, self.covered[key]) < 0.3:
                strength = float(self.evidence[key][mask].mean())
                rank = fit * strength * np.count_nonzero(mask) ** 0.15 * (0.8 if at_edge(mask) else 1)
                seeds.append(Seed(key, blob, proposal, fit, rank))
        if not seeds:
            return None
        best = max(seeds, key=lambda seed: seed.fit)
        return Seed(key, blob, Proposal(without_specks(best.proposal.logits), best.proposal.quality), best.fit, best.rank)
