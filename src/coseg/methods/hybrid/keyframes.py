"""Step 1: the pictures that the networks run on."""

from dataclasses import dataclass, field

import numpy as np

from coseg.files import Array
from coseg.methods.base import Clip
from coseg.models.networks import Embedding, Networks


@dataclass(frozen=True)
class Effort:
    seconds: float  # between keyframes
    scout_every: int  # keyframes between those in which new objects are looked for
    patches: int  # of DINOv2, on a scouted keyframe
    canvas: tuple[int, int]  # SAM's width and height, for a picture that lies on its long side
    flow_side: int  # the longer side of the window in which a mask is carried


EFFORTS = {
    "fast": Effort(0.42, 2, 448, (448, 320), 128),
    "balanced": Effort(0.25, 2, 700, (448, 448), 192),
    "best": Effort(0.125, 2, 1200, (896, 512), 320),
}
LONGEST_STRIDE = 16


def choose_keyframes(clip: Clip, effort: Effort) -> list[int]:
    """Evenly spaced places in a clip, its first and last among them."""
    stride = np.clip(effort.seconds / max(clip.interval, 1e-3), 1, LONGEST_STRIDE)
    steps = len(clip.pictures) - 1
    return np.linspace(0, steps, 1 + min(steps, int(np.ceil(steps / stride - 0.3)) or 1)).round().astype(int).tolist()  # type: ignore[no-any-return]


@dataclass
class Keyframes:
    """Keyframes and SAM's features of them, which are made when they are first needed."""

    networks: Networks
    pictures: list[Array]
    effort: Effort
    embeddings: dict[int, Embedding] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.pictures)

    @property
    def canvas(self) -> tuple[int, int]:
        height, width = self.pictures[0].shape[:2]
        return self.effort.canvas if width >= height else (self.effort.canvas[1], self.effort.canvas[0])

    @property
    def cells(self) -> tuple[int, int]:
        """The shape of SAM's masks."""
        return self.canvas[1] // 4, self.canvas[0] // 4

    def __getitem__(self, key: int) -> Embedding:
        if key not in self.embeddings:
            batch = self.networks.runtime.batch
            keys = range(len(self))[key - key % batch :][:batch]
            found = self.networks.embed([self.pictures[each] for each in keys], self.canvas)
            self.embeddings.update(zip(keys, found, strict=True))
        return self.embeddings[key]
