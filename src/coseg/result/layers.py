"""The files of a layer: for each chunk, its frames as runs of piece numbers."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from coseg.errors import CosegError
from coseg.files import Array, Arrays, load_arrays, save_arrays
from coseg.result.folder import data_folder
from coseg.result.measures import by_frame, measure
from coseg.result.record import Layer
from coseg.result.runs import Runs
from coseg.result.spans import Span

INDEX = "index.npz"  # "frames": the video's FRAME rows; "looks": an embedding for each piece


@dataclass(frozen=True)
class StoredChunk:
    images: Sequence[Runs]
    shown: Array  # for each frame, its place in `images`; still frames share one

    def save(self, path: Path) -> None:
        arrays = {
            "values": np.concatenate([runs.values for runs in self.images]).astype(np.int32),
            "lengths": np.concatenate([runs.lengths for runs in self.images]).astype(np.int32),
            "ends": np.cumsum([len(runs.values) for runs in self.images]),
            "shape": self.images[0].shape,
            "shown": self.shown,
            "measures": measure(self.images),
        }
        save_arrays(path, arrays)

    def spans(self, start: int) -> list[Span]:
        """Where each piece shows, for a chunk whose first frame is the video's `start`."""
        present = [np.unique(runs.values) for runs in self.images]
        pieces = np.setdiff1d(np.concatenate(present), [0])
        table = np.stack([np.isin(pieces, there) for there in present], axis=1)
        spans = []
        for piece, row in zip(pieces.tolist(), table, strict=True):
            edges = start + np.flatnonzero(np.diff(row[self.shown], prepend=False, append=False))
            spans += [Span(piece, *pair) for pair in edges.reshape(-1, 2).tolist()]
        return spans


def chunk_path(layer: Path, start: int) -> Path:
    return layer / f"{start}.npz"


def chunk_start(layer: Layer, index: int) -> int:
    return layer.starts[bisect_right(layer.starts, index) - 1]


def stored_runs(folder: Path, layer: Layer, index: int) -> Runs:
    """One frame of a layer, in the layer's own piece numbers."""
    start = chunk_start(layer, index)
    chunk = load_chunk(chunk_path(data_folder(folder, layer.key), start))
    return chunk.images[int(chunk.shown[index - start])]


def stored_measures(folder: Path, layer: Layer, start: int, stop: int) -> Array:
    """The rows of `measure` for a layer's frames `start` to `stop`, which count from `start`."""
    parts = []
    for first in layer.starts[bisect_right(layer.starts, start) - 1 : bisect_left(layer.starts, stop)]:
        rows, shown = _load_measures(chunk_path(data_folder(folder, layer.key), first))
        rows = by_frame(rows, shown[max(start - first, 0) : stop - first])
        rows[:, 0] += max(first - start, 0)
        parts.append(rows)
    return np.concatenate(parts)


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # zipfile, zlib and NumPy raise a dozen kinds between them
        raise CosegError(f"{path} is missing or damaged; restore it, or run into a new folder") from error


def read_stored(path: Path) -> Arrays:
    with _reading(path):
        return load_arrays(path)


@lru_cache(maxsize=8)
def _load_measures(path: Path) -> tuple[Array, Array]:
    with _reading(path), np.load(path, allow_pickle=False) as archive:
        if "measures" in archive:
            return archive["measures"], archive["shown"]
    chunk = load_chunk(path)  # format 1 stored none
    return measure(chunk.images), chunk.shown


@lru_cache(maxsize=8)
def load_chunk(path: Path) -> StoredChunk:
    arrays = read_stored(path)
    height, width = arrays["shape"].tolist()
    values, lengths = (np.split(arrays[name], arrays["ends"][:-1]) for name in ("values", "lengths"))
    return StoredChunk([Runs(*pair, (height, width)) for pair in zip(values, lengths, strict=True)], arrays["shown"])
