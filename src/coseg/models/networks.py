"""DINOv2 and SAM 2.1 on pictures, whichever runtime is underneath."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from coseg.files import Array
from coseg.models.runtimes import OnnxRuntime, Runtime, TorchRuntime, choose_device

PATCH = 14  # pixels on a side of a DINOv2 patch
FEATURES = 384
OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT = 0, 1, 2, 3  # SAM's point labels

Prompt = Sequence[tuple[float, float, int]]  # x and y in 0..1, and a label
Embedding = list[Any]  # SAM's features of one picture, on the device


@dataclass(frozen=True)
class Description:
    """What DINOv2 makes of one picture."""

    token: Array  # (384,) unit class token
    patches: Array  # (rows, columns, 384) unit vectors
    attention: Array  # (rows, columns) the class token's attention, with a mean of 1


def unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))


def patch_grid(shape: Sequence[int], patches: int) -> tuple[int, int]:
    """Columns and rows of about `patches` square patches over a picture of `shape`."""
    aspect = float(np.clip(shape[1] / shape[0], 1 / 8, 8))
    return round((patches * aspect) ** 0.5), round((patches / aspect) ** 0.5)


class Networks:
    def __init__(self, runtime: Runtime) -> None:
        self.runtime = runtime

    def _each(self, name: str, pictures: Sequence[Array], size: tuple[int, int]) -> Iterator[list[Any]]:
        for start in range(0, len(pictures), self.runtime.batch):
            batch = np.stack([_resize(picture, size) for picture in pictures[start : start + self.runtime.batch]])
            outputs = self.runtime.run(name, batch)
            yield from ([output[i : i + 1] for output in outputs] for i in range(len(batch)))

    def describe(self, pictures: Sequence[Array], grid: tuple[int, int]) -> list[Description]:
        """Describe uint8 RGB pictures, each stretched over a (columns, rows) grid of patches."""
        columns, rows = grid
        descriptions = []
        for outputs in self._each("describer", pictures, (columns * PATCH, rows * PATCH)):
            token, patches, heads = (self.runtime.fetch(output)[0] for output in outputs)
            attention = heads.mean(0).reshape(rows, columns)
            patches = unit(patches).reshape(rows, columns, -1)
            descriptions.append(Description(unit(token), patches, attention / attention.mean()))
        return descriptions

    def embed(self, pictures: Sequence[Array], size: tuple[int, int]) -> list[Embedding]:
        """SAM's features of uint8 RGB pictures, each stretched to a (width, height) in multiples of 32."""
        return list(self._each("encoder", pictures, size))

    def segment(self, embedding: Embedding, prompt: Prompt) -> tuple[Array, Array]:
        """Four masks as logits at a quarter of the embedded size, and the IoU that SAM expects of each.

        The first is SAM's answer to an unambiguous prompt; the others are rivals, from part to whole.
        """
        points = np.array([prompt], np.float32)
        logits, quality = self.runtime.run("decoder", *embedding, points[..., :2], points[..., 2].astype(np.int64))
        return self.runtime.fetch(logits)[0], self.runtime.fetch(quality)[0]


def _resize(picture: Array, size: tuple[int, int]) -> Array:
    shrinks = size[0] <= picture.shape[1] and size[1] <= picture.shape[0]
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR))


@lru_cache(maxsize=1)
def load_networks(models: Path, device: str, threads: int) -> Networks:
    """The networks of this process, loaded once."""
    device = choose_device(device)
    return Networks(OnnxRuntime(models, threads) if device == "cpu" else TorchRuntime(models, device))
