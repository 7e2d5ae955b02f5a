"""The stretches of a video that the report plays: the run's, and one for each class that those do not show."""

from bisect import bisect_right
from pathlib import Path
from typing import Any

import numpy as np

from coseg.errors import CosegError
from coseg.report.previews import PREVIEW_SIDE, write_outlines, write_preview
from coseg.result.doubts import rate_of
from coseg.result.folder import DATA, data_folder
from coseg.result.layers import chunk_path, chunk_start, load_chunk, stored_runs
from coseg.result.record import Layer, Video
from coseg.result.runs import Runs
from coseg.result.snapshot import Snapshot
from coseg.result.spans import middle


def _stop(video: Video, start: int) -> int:
    starts = (*video.layers[0].starts, len(video.frames))
    return starts[bisect_right(starts, start)]


def _pictured(folder: Path, start: int) -> list[int]:
    """The frames of a chunk that have a picture of their own."""
    return list(map(int, start + np.flatnonzero(np.diff(load_chunk(chunk_path(folder, start)).shown, prepend=-1))))


def _has_video(result: Snapshot, video: Video, start: int) -> bool:
    """Makes the excerpt if need be, which takes the source."""
    base = video.layers[0]
    folder = data_folder(result.path, base.key)
    if start in base.previews or (folder / f"{start}.js").exists():
        return True
    try:
        result.check_source(video)
        frames = _pictured(folder, start)
        pictures = list(result.pictures(video.name, frames, PREVIEW_SIDE))
    except CosegError:
        return False
    write_preview(folder, frames, 1 / rate_of(video), pictures, [stored_runs(result.path, base, n) for n in frames])
    return True


def _outlines(result: Snapshot, video: Video, layer: Layer, start: int) -> str:
    """The script with a layer's outlines in an excerpt. A later layer's is made when it is first needed."""
    name = f"{start}.js" if layer is video.layers[0] else f"outlines-{start}.js"
    path = data_folder(result.path, layer.key) / name
    if layer is not video.layers[0] and not path.exists():
        frames = _pictured(data_folder(result.path, video.layers[0].key), start)
        write_outlines(path, frames, 0, [_stored_or_empty(result, video, layer, index) for index in frames])
    return f"{DATA}/{layer.key}/{name}"


def _stored_or_empty(result: Snapshot, video: Video, layer: Layer, index: int) -> Runs:
    start = chunk_start(layer, index)
    if 0 <= index - start < len(load_chunk(chunk_path(data_folder(result.path, layer.key), start)).shown):
        return stored_runs(result.path, layer, index)
    return Runs.empty(stored_runs(result.path, video.layers[0], index).shape)


def excerpts(result: Snapshot, video: Video) -> list[dict[str, Any]]:
    pieces, starts, stops, tracks = result.spans_in(video.name)
    classes, base = result.class_of[tracks], video.layers[0]

    def within(start: int) -> Any:
        return (starts < _stop(video, start)) & (stops > start)

    chosen = list(base.previews)
    for track in sorted(result.tracks_in[video.name], key=lambda each: -each.confidence):
        if len(chosen) < len(base.starts) and not any(track.class_id in classes[within(start)] for start in chosen):
            start = chunk_start(base, middle(track.spans)[1])
            if not _has_video(result, video, start):
                break
            chosen.append(start)
    return [
        {
            "start": start,
            "stop": _stop(video, start),
            "path": f"{DATA}/{base.key}/{start}.mp4",
            "layers": [
                (layer.first_piece, _outlines(result, video, layer, start))
                for layer in dict.fromkeys([base, *map(video.layer_of, np.unique(pieces[within(start)]).tolist())])
            ],
        }
        for start in sorted(chosen)
    ]
