"""One chunk's pictures, with what several sources need of them. Each is computed when it is first asked for."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import cv2
import numpy as np

from coseg.files import Array
from coseg.methods.base import Clip
from coseg.methods.hybrid.cues import Cues, gather_cues, residual_motion
from coseg.methods.hybrid.settings import Settings
from coseg.methods.hybrid.tracklets import Candidate, Tracklet, size_of
from coseg.methods.records import unpack
from coseg.models.networks import PATCH, Description, Detections, Embedding, Networks, patch_grid
from coseg.vision.background import Background, Change
from coseg.vision.colours import colour_signature
from coseg.vision.masks import Mask, rounded
from coseg.vision.regions import Box, dilate, resample, resample_labels
from coseg.vision.roi import Region
from coseg.vision.vectors import spread

ENLARGED = 2  # times, beyond which a small picture shows a network nothing more
SMALLEST_INPUT = 224
PAUSE = 10.0  # a gap between pictures of this many seconds, and usual intervals, parts two bursts


class Context:
    """Boxes and masks are in the pixels of the originals, whose size is `shape`. `pictures` may be smaller."""

    def __init__(self, clip: Clip, networks: Networks, settings: Settings, region: Mask | None = None) -> None:
        self.clip, self.networks, self.settings, self.region = clip, networks, settings, region
        self.pictures = clip.pictures
        self.shape = clip.originals.shape if clip.originals else clip.shape
        self.whole: Box = (0, 0, self.shape[1], self.shape[0])
        self.scale = clip.shape[1] / self.shape[1]
        self.background = unpack(Background, clip.shot)
        self.keys = self._keyframes()
        self.blobs: dict[int, list[Candidate]] = {}  # of each picture, once a second look has needed them
        self._embeddings: dict[int, Embedding] = {}
        self._detections: dict[int, Detections] = {}
        self._changes: dict[int, Change] = {}
        self._motions: dict[int, Array] = {}

    def _keyframes(self) -> list[int]:
        """Evenly spaced, with the first and last picture among them, and any that stays for long."""
        count, settings = len(self.pictures), self.settings
        stride = np.clip(settings.keyframe_seconds / max(self.clip.interval, 1e-3), 1, settings.longest_stride)
        held = [place for place, frames in enumerate(self.clip.holds) if frames > max(2, stride)]
        return sorted({*spread(count, max(3, 1 + round((count - 1) / stride))), *held})

    @cached_property
    def bursts(self) -> Array:
        """For each picture, the number of its burst. Nothing is tracked from one burst to the next."""
        times = self.clip.times or range(len(self.pictures))
        gaps = np.diff(times) - (np.array(self.clip.holds or 1) - 1) * self.clip.interval
        return np.cumsum([False, *(gaps > PAUSE * max(1.0, self.clip.interval))])

    def originals(self, indices: Sequence[int]) -> Iterator[Array]:
        return self.clip.originals.read(indices) if self.clip.originals else (self.pictures[i] for i in indices)

    def crop(self, index: int, window: Box, size: tuple[int, int] | None = None) -> Array:
        return cut(self.pictures[index], rounded(np.multiply(window, self.scale)), size)

    def difference(self, mask: Mask, first: int, then: int) -> float:
        """The mean levels by which two pictures differ within a mask."""
        crops = (self.crop(index, mask.box, (24, 24)) for index in (first, then))
        return float(np.average(cv2.absdiff(*crops).max(-1), weights=resample(mask.pixels, (24, 24)) + 1e-6))

    def colours(self, index: int, mask: Mask) -> Array:
        inside = resample(mask.pixels, (24, 24))
        return colour_signature(self.crop(index, mask.box, (24, 24))[inside >= inside.max() / 2])

    def is_in_region(self, mask: Mask) -> bool:
        return self.region is None or mask.share_inside([self.region]) >= 0.5

    def pictures_of(self, tracklet: Tracklet) -> float:
        """About how many pictures a tracklet shows in. One in keyframes stands for those beside them too."""
        if tracklet.dense:
            return len(tracklet.candidates)
        stride = len(self.pictures) / len(self.keys)
        return float(stride + np.minimum(np.diff(tracklet.indices), 2 * stride).sum())

    def at_edge(self, box: Sequence[float]) -> bool:
        slack = 1 + 0.005 * max(self.shape)
        return min(box[0], box[1], self.shape[1] - box[2], self.shape[0] - box[3]) <= slack

    def cells(self, masks: Sequence[Mask], shape: tuple[int, ...], margin: int = 0) -> Array:
        """The cells of a grid over the picture that any of `masks` covers, or comes within `margin` cells of."""
        covered = [mask.logits_in(self.whole, shape) > 0 for mask in masks]
        return dilate(np.any([np.zeros(shape, bool), *covered], axis=0), margin)

    @property
    def _largest(self) -> int:
        """The side of the largest square input that is worth its time."""
        return max(SMALLEST_INPUT, 32 * round(ENLARGED * size_of(self.whole) / 32))

    @property
    def canvas(self) -> int:
        """The side of SAM's input."""
        return min(self.settings.canvas, self._largest)

    def embedding(self, index: int) -> Embedding:
        """SAM's features of a whole picture."""
        if index not in self._embeddings:
            (self._embeddings[index],) = self.networks.embed([self.pictures[index]], (self.canvas,) * 2)
        return self._embeddings[index]

    def detections(self, index: int) -> Detections:
        if index not in self._detections:
            least, most = self.settings.detector_sides
            narrowing = min(1.0, 4 / 3 * min(self.shape) / max(self.shape)) ** 0.5  # a wide picture costs no more
            side = max(least, min(*self.clip.shape, most * narrowing))
            self._detections[index] = self.networks.detect(self.pictures[index], min(int(side), self._largest))
        return self._detections[index]

    def motion(self, index: int) -> Array:
        if index not in self._motions:
            near = [each for each in (index - 1, index + 1) if 0 <= each < len(self.pictures)]
            neighbours = [self.pictures[each] for each in near if self.bursts[each] == self.bursts[index]]
            self._motions[index] = residual_motion(self.pictures[index], neighbours)
        return self._motions[index]

    def describe(self, indices: Sequence[int]) -> dict[int, Description]:
        grid = patch_grid(self.shape, min(self.settings.patches, (self._largest // PATCH) ** 2))
        return dict(zip(indices, self.networks.describe([self.pictures[i] for i in indices], grid), strict=True))

    @cached_property
    def descriptions(self) -> dict[int, Description]:
        """DINOv2 on every third keyframe, or on one where a background shows what moves."""
        if self.background:
            return self.describe([self.keys[len(self.keys) // 2]])
        return self.describe([self.keys[place] for place in spread(len(self.keys), max(3, len(self.keys) // 3 + 1))])

    @cached_property
    def cues(self) -> dict[int, Cues]:
        cues = gather_cues(list(self.descriptions.values()), [self.motion(index) for index in self.descriptions])
        return dict(zip(self.descriptions, cues, strict=True))

    @cached_property
    def _reduced_background(self) -> Background | None:
        return self.background and self.background.reduced(self.clip.shape[::-1])

    def change(self, index: int) -> Change | None:
        """At the size of `pictures`."""
        if self._reduced_background and index not in self._changes:
            self._changes = {key: change for key, change in self._changes.items() if key in self.keys}
            self._changes[index] = self._reduced_background.change(self.pictures[index])
        return self._changes.get(index)


def region_mask(region: Region | None, clip: Clip) -> Mask | None:
    if region is None:
        return None
    shape = clip.originals.shape if clip.originals else clip.shape
    return Mask.of(resample_labels(region.mask_for(clip.source_size or shape[::-1]), shape))


def cut(image: Array, window: Box, size: tuple[int, int] | None = None) -> Array:
    """A window of an image, at `size` if one is given. Beyond the image, its edge is repeated."""
    height, width = image.shape[:2]
    left, top = min(max(window[0], 0), width - 1), min(max(window[1], 0), height - 1)
    right, bottom = max(min(window[2], width), left + 1), max(min(window[3], height), top + 1)
    margins = top - window[1], window[3] - bottom, left - window[0], window[2] - right
    crop = cv2.copyMakeBorder(image[top:bottom, left:right], *(max(0, each) for each in margins), cv2.BORDER_REPLICATE)
    size = size or (window[2] - window[0], window[3] - window[1])
    shrinks = size[0] < crop.shape[1] and size[1] < crop.shape[0]
    return np.asarray(cv2.resize(crop, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR))
