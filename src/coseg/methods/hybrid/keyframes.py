"""Step 1: the pictures that the networks run on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from coseg.files import Array
from coseg.methods.base import Clip
from coseg.models.networks import Description, Embedding, Networks, patch_grid
from coseg.vision.vectors import spread


@dataclass(frozen=True)
class Effort:
    seconds: float  # between keyframes, before more are added by need
    steady: float  # the IoU of an object's shapes in two keyframes under which one is added between them
    patches: int  # of DINOv2, on a scouted keyframe
    canvas: tuple[int, int]  # SAM's width and height, for a picture that lies on its long side
    small: float  # the share of the picture's width and height under which an object is zoomed in on
    zoom: int  # the side of SAM's input for that
    looks: int  # views in which an object is described
    flow_side: int  # the longer side of the window in which a mask is carried


FAST = Effort(seconds=0.42, steady=0.0, patches=448, canvas=(448, 320), small=0.0, zoom=224, looks=2, flow_side=128)
BALANCED = Effort(seconds=0.29, steady=0.6, patches=700, canvas=(448, 448), small=0.2, zoom=224, looks=4, flow_side=192)
# Larger pictures find no better objects, so "best" finds the same ones and spends its time on their edges.
BEST = replace(BALANCED, steady=0.97, small=1.0, zoom=512, looks=8, flow_side=320)
EFFORTS = {"fast": FAST, "balanced": BALANCED, "best": BEST}
LONGEST_STRIDE = 16


@dataclass
class Keyframes:
    """Pictures by their place in a clip, and SAM's features of them, which are made when they are first needed."""

    networks: Networks
    pictures: Mapping[int, Array]
    effort: Effort
    keys: list[int]
    canvas: tuple[int, int]
    embeddings: dict[int, Embedding] = field(default_factory=dict)

    @classmethod
    def of(cls, networks: Networks, clip: Clip, effort: Effort) -> Self:
        """Evenly spaced, with the clip's first and last picture among them, and any that stays for long."""
        stride = np.clip(effort.seconds / max(clip.interval, 1e-3), 1, LONGEST_STRIDE)
        keys = spread(len(clip.pictures), max(3, 1 + round((len(clip.pictures) - 1) / stride)))
        keys = sorted({*keys, *(place for place, held in enumerate(clip.holds) if held > max(2, stride))})
        canvas = effort.canvas if clip.shape[1] >= clip.shape[0] else (effort.canvas[1], effort.canvas[0])
        return cls(networks, dict(enumerate(clip.pictures)), effort, keys, canvas)

    def scouts(self, count: int | None = None) -> dict[int, Description]:
        """DINOv2 on the keyframes in which new objects are looked for: by default every other one."""
        keys = [self.keys[place] for place in spread(len(self.keys), count or len(self.keys) // 2 + 1)]
        grid = patch_grid(self.pictures[0].shape, self.effort.patches)
        return dict(zip(keys, self.networks.describe([self.pictures[key] for key in keys], grid), strict=True))

    @property
    def cells(self) -> tuple[int, int]:
        """The shape of SAM's masks."""
        return self.canvas[1] // 4, self.canvas[0] // 4

    def __getitem__(self, key: int) -> Embedding:
        if key not in self.embeddings:
            waiting = sorted({key, *self.keys} - self.embeddings.keys(), key=lambda other: abs(other - key))
            batch = waiting[: self.networks.runtime.batch]
            found = self.networks.embed([self.pictures[each] for each in batch], self.canvas)
            self.embeddings.update(zip(batch, found, strict=True))
        return self.embeddings[key]
