"""DINOv2, SAM 2.1 and DETR on pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import batched
from pathlib import Path

import cv2
import numpy as np

from coseg.files import Array
from coseg.models.runtimes import Runtime, choose_device
from coseg.vision.vectors import unit

PATCH = 14  # pixels on a side of a DINOv2 patch
FEATURES = 384
CELL = 16  # pixels on a side of one of SAM's tokens
DETECTOR_CELL = 32  # pixels on a side of one of the detector's tokens
LONGEST_ASPECT = 2.5  # the detector sees at most this many times `short_side` along a picture
NO_POINT, OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT = -1, 0, 1, 2, 3  # SAM's point labels

Prompt = Sequence[tuple[float, float, int]]  # x and y in 0..1, and a label
Window = tuple[int, int, int, int]  # left, top, right and bottom, in SAM's tokens
PROMPT_BATCH = 8  # beyond this, prompts gain no speed and take more memory
PROMPTED_AGE = 6  # the slot in SAM's temporal code for a prompted frame; 0 is the frame before


@dataclass(frozen=True)
class Embedding:
    """SAM's features of one picture, each (1, channels, rows, columns): at strides 4 and 8, and twice at 16."""

    fine: Array
    middle: Array
    coarse: Array
    placed: Array

    @property
    def whole(self) -> Window:
        return 0, 0, self.coarse.shape[3], self.coarse.shape[2]

    def crop(self, window: Window) -> Embedding:
        levels = zip((self.fine, self.middle, self.coarse, self.placed), (4, 2, 1, 1), strict=True)
        left, top, right, bottom = window
        return Embedding(*(level[..., top * k : bottom * k, left * k : right * k] for level, k in levels))


@dataclass(frozen=True)
class Memory:
    """What SAM remembers of one object in one picture: a row for each token."""

    values: Array
    keys: Array
    places: Array  # x and y, in tokens


@dataclass(frozen=True)
class Answer:
    """SAM's four masks. The first suits an unambiguous prompt; the others are rivals, part to whole."""

    logits: Array  # (4, H / 4, W / 4)
    quality: Array  # (4,) the IoU that SAM expects of each
    presence: float  # above 0 where the object shows


@dataclass(frozen=True)
class Description:
    """What DINOv2 makes of one picture."""

    token: Array  # (384,) unit class token
    patches: Array  # (rows, columns, 384) unit vectors
    attention: Array  # (rows, columns) the class token's attention, with a mean of 1


@dataclass(frozen=True)
class Detections:
    """The detector's 100 guesses at the objects in one picture."""

    boxes: Array  # (100, 4) float32 left, top, right and bottom, in the picture's pixels and within it
    probabilities: Array  # (100, 92) float32 by the ids of `labels.LABELS`; the last is "no object"


def patch_grid(shape: Sequence[int], patches: int) -> tuple[int, int]:
    """Columns and rows of about `patches` square patches over a picture of `shape`."""
    aspect = float(np.clip(shape[1] / shape[0], 1 / 8, 8))
    return round((patches * aspect) ** 0.5), round((patches / aspect) ** 0.5)


class Networks:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def _each(self, name: str, pictures: Sequence[Array], size: tuple[int, int]) -> Iterator[list[Array]]:
        for own in batched(pictures, self.runtime.batch, strict=False):
            batch = np.stack([resize(picture, size) for picture in own])
            outputs = self.runtime.run(name, batch)
            yield from ([output[i : i + 1] for output in outputs] for i in range(len(batch)))

    def describe(self, pictures: Sequence[Array], grid: tuple[int, int]) -> list[Description]:
        """Describe uint8 RGB pictures, each stretched over a (columns, rows) grid of patches."""
        columns, rows = grid
        descriptions = []
        for outputs in self._each("describer", pictures, (columns * PATCH, rows * PATCH)):
            token, patches, heads = (output[0] for output in outputs)
            attention = heads.mean(0).reshape(rows, columns)
            patches = unit(patches).reshape(rows, columns, -1)
            descriptions.append(Description(unit(token), patches, attention / attention.mean()))
        return descriptions

    def detect(self, picture: Array, short_side: int = 480) -> Detections:
        """Find objects in an (H, W, 3) uint8 RGB picture, which is first scaled to `short_side`."""
        height, width = picture.shape[:2]
        scale = short_side / max(min(height, width), max(height, width) / LONGEST_ASPECT)
        columns, rows = (max(1, round(side * scale / DETECTOR_CELL)) for side in (width, height))
        image = resize(picture, (columns * DETECTOR_CELL, rows * DETECTOR_CELL))
        boxes, probabilities = self.runtime.run("detector", image[None])
        centres, sizes = boxes[:, :2], boxes[:, 2:]
        corners = np.hstack([centres - sizes / 2, centres + sizes / 2]).clip(0, 1)
        return Detections(corners * np.array([width, height] * 2, np.float32), probabilities)

    def embed(self, pictures: Sequence[Array], size: tuple[int, int]) -> list[Embedding]:
        """SAM's features of uint8 RGB pictures, each stretched to a (width, height) in multiples of 32."""
        return [
            Embedding(*(level.transpose(0, 3, 1, 2) for level in levels))
            for levels in self._each("encoder", pictures, size)
        ]

    def segment(self, embedding: Embedding, prompt: Prompt) -> Answer:
        return self.segment_many(embedding, [prompt])[0]

    def segment_many(self, embedding: Embedding, prompts: Sequence[Prompt]) -> list[Answer]:
        """An answer for each prompt, in their order. Those with equally many points share a pass."""
        levels = [_channels_last(level) for level in (embedding.fine, embedding.middle, embedding.coarse)]
        answers: dict[int, Answer] = {}
        for length in {len(prompt) for prompt in prompts}:
            alike = [place for place, prompt in enumerate(prompts) if len(prompt) == length]
            for batch in batched(alike, PROMPT_BATCH, strict=False):
                points = np.array([prompts[place] for place in batch], np.float32)
                outputs = self.runtime.run("decoder", *levels, points[..., :2], points[..., 2].astype(np.int64))
                for place, logits, quality, presence in zip(batch, *outputs, strict=True):
                    answers[place] = Answer(logits.copy(), quality, float(presence))  # a view would keep the batch
        return [answers[place] for place in range(len(prompts))]

    def memorise(self, embedding: Embedding, logits: Array, window: Window) -> Memory:
        """Remember a mask, given as `logits` over the whole picture, by the tokens in `window`."""
        left, top, right, bottom = window
        inside = logits[4 * top : 4 * bottom, 4 * left : 4 * right]
        mask = 0.5 + 0.5 * np.tanh(cv2.resize(inside, None, fx=4, fy=4) / 2)
        values, keys = self.runtime.run("memoriser", _channels_last(embedding.crop(window).coarse), mask[None, None])
        # The object, its rim and a sample of the rest are enough.
        cells = (inside > 0).reshape(bottom - top, 4, right - left, 4).any((1, 3))
        kept = cv2.dilate(cells.astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        kept[::2, ::2] = True
        return Memory(values[kept.ravel()], keys[kept.ravel()], _places(window)[kept.ravel()])

    def recall(self, embedding: Embedding, window: Window, memories: Sequence[tuple[Memory, int]]) -> Answer:
        """Find a remembered object within `window`. Each memory comes with its age."""
        crop = embedding.crop(window)
        (found,) = self.runtime.run(
            "recaller",
            _channels_last(crop.placed).reshape(-1, crop.placed.shape[1]),
            _places(window),
            np.concatenate([memory.values for memory, _ in memories]),
            np.concatenate([memory.keys for memory, _ in memories]),
            np.concatenate([memory.places for memory, _ in memories]),
            np.concatenate([np.full(len(memory.keys), age, np.int64) for memory, age in memories]),
        )
        return self.segment(replace(crop, coarse=found.T.reshape(crop.coarse.shape)), [(0, 0, NO_POINT)])


def _channels_last(level: Array) -> Array:
    """As the graphs take features, and as an embedding's lie in memory."""
    return np.ascontiguousarray(level.transpose(0, 2, 3, 1))


def _places(window: Window) -> Array:
    left, top, right, bottom = window
    return np.stack(np.meshgrid(np.arange(left, right), np.arange(top, bottom)), -1).reshape(-1, 2).astype(np.float32)


def resize(picture: Array, size: tuple[int, int]) -> Array:
    shrinks = size[0] <= picture.shape[1] and size[1] <= picture.shape[0]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR))


@lru_cache(maxsize=1)
def load_networks(models: Path, device: str, threads: int) -> Networks:
    """The networks of this process, loaded once."""
    device = choose_device(device, models)
    return Networks(Runtime(models, device, threads, int8=device == "cpu"))
