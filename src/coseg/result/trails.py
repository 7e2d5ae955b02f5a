"""Where a track is in each of its frames, without reading its masks again."""

import contextlib
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import numpy as np

from coseg.files import Array, load_arrays, save_arrays
from coseg.result.folder import data_folder
from coseg.result.layers import chunk_path, load_chunk
from coseg.result.measures import by_frame
from coseg.result.record import Layer, Video
from coseg.result.runs import EXTENT
from coseg.result.spans import Span

TRAILS = "trails.npz"  # made when it is first needed; it can be deleted
COLUMNS = ("index", *(EXTENT.names or ()))
INDEX, PIECE, LEFT, TOP, RIGHT, BOTTOM, AREA, X, Y = range(len(COLUMNS))


def _measured(folder: Path, layer: Layer) -> Array:
    parts = [np.zeros((0, len(COLUMNS)), np.int32)]
    for start in layer.starts:
        chunk = load_chunk(chunk_path(folder, start))
        tables = [runs.extent_table() for runs in chunk.images]
        places, extents = np.repeat(np.arange(len(tables)), list(map(len, tables))), np.concatenate(tables)
        rows = by_frame(np.column_stack([places, *(extents[name] for name in COLUMNS[1:])]), chunk.shown)
        rows[:, INDEX] += start
        parts.append(rows.round().astype(np.int32))
    rows = np.concatenate(parts)
    return rows[np.argsort(rows[:, PIECE], kind="stable")]


@lru_cache(maxsize=256)
def _layer_trails(folder: Path, layer: Layer) -> tuple[Array, Array]:
    """The rows of all pieces, by piece and frame, and where each piece's begin."""
    try:
        rows = load_arrays(folder / TRAILS)["rows"]
    except Exception:  # missing or damaged, which zipfile, zlib and NumPy tell in a dozen ways
        rows = _measured(folder, layer)
        with contextlib.suppress(OSError):
            save_arrays(folder / TRAILS, {"rows": rows})
    return rows, np.searchsorted(rows[:, PIECE], np.arange(layer.pieces + 2))


@lru_cache(maxsize=4096)
def _mean_area(folder: Path, layer: Layer) -> float:
    areas = _layer_trails(folder, layer)[0][:, AREA]
    return float(areas.mean()) if len(areas) else 1.0


def usual_area(result: Path, video: Video) -> float:
    """Of the masks that the run made, so no edit changes it."""
    return _mean_area(data_folder(result, video.layers[0].key), video.layers[0])


def trail_of(result: Path, video: Video, spans: Iterable[Span]) -> Array:
    """(frames, COLUMNS) in whole pixels, in the order of the frames. Where two pieces show, the larger counts."""
    parts = []
    for piece, start, stop in spans:
        layer = video.layer_of(piece)
        rows, firsts = _layer_trails(data_folder(result, layer.key), layer)
        own = rows[firsts[piece - layer.first_piece] : firsts[piece - layer.first_piece + 1]]
        parts.append(own[slice(*np.searchsorted(own[:, INDEX], [start, stop]))])
    if len(parts) == 1:
        return parts[0]
    rows = np.concatenate(parts)
    rows = rows[np.lexsort((-rows[:, AREA], rows[:, INDEX]))]
    return np.asarray(rows[np.diff(rows[:, INDEX], prepend=-1) > 0])
