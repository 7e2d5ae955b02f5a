"""`masks/`: the class masks as PNG files, derived from the record."""

import contextlib
import io
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from coseg.files import Array
from coseg.result.changes import changed_tracks
from coseg.result.record import Record, Video
from coseg.result.snapshot import Snapshot, is_deep, mask_names

MASKS = "masks"
BATCH = 96  # frames that a thread draws in one go


def _voc_palette() -> Array:
    """PASCAL VOC's colours, which DAVIS uses: an id's bits are dealt to red, green and blue from the top."""
    ids, palette = np.arange(256)[:, None], np.zeros((256, 3), np.uint8)
    for place in range(3):
        palette |= (((ids >> (3 * place + np.arange(3))) & 1) << (7 - place)).astype(np.uint8)
    return palette


PALETTE = _voc_palette()


def encode_png(labels: Array) -> bytes:
    """uint8 labels as a palette PNG; uint16 labels as 16-bit grey."""
    image = Image.fromarray(labels)
    if labels.dtype == np.uint8:
        image.putpalette(PALETTE.tobytes())
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=2)
    return buffer.getvalue()


def _drawn_from(video: Video) -> tuple[object, ...]:
    """All that a video's PNG files depend on, besides its tracks."""
    return video.png, video.layers[0], video.frames, video.files


def outdated(old: Record, new: Record) -> dict[str, tuple[int, int]]:
    """For each video, the frames whose PNG files do not show `new`, once they have shown `old`."""
    everything = is_deep(old) != is_deep(new)
    before, after = (
        {(t.video, t.class_id, span) for t in tracks for span in t.spans} for tracks in changed_tracks(old, new)
    )
    bounds = defaultdict(list, {name: list(pair) for name, pair in new.stale.items()})
    for name, _, span in before ^ after:
        bounds[name] += span.start, span.stop
    for name, video in new.videos.items():
        if everything or name not in old.videos or _drawn_from(old.videos[name]) != _drawn_from(video):
            bounds[name] += 0, len(video.frames)
    return {
        name: (min(ends), min(max(ends), len(new.videos[name].frames)))
        for name, ends in bounds.items()
        if name in new.videos and new.videos[name].png
    }


def lacks_files(folder: Path, video: Video) -> bool:
    present = {path.stem for path in (folder / MASKS / video.name).glob("*.png")}
    return video.png and not present.issuperset(mask_names(video))


def erase_obsolete(folder: Path, old: Record, new: Record) -> None:
    """Delete the PNG files that `old` has and `new` has not. Other files in `masks/` stay."""
    for name, video in old.videos.items():
        kept = new.videos.get(name)
        if video.png and (kept is None or _drawn_from(kept) != _drawn_from(video)):
            for stem in set(mask_names(video)) - set(mask_names(kept) if kept and kept.png else ()):
                (folder / MASKS / name / f"{stem}.png").unlink(missing_ok=True)
            for emptied in (folder / MASKS / name, folder / MASKS):
                with contextlib.suppress(OSError):
                    emptied.rmdir()


def draw_stale(result: Snapshot, is_stopped: Callable[[], bool]) -> None:
    with ThreadPoolExecutor(4) as threads:  # Pillow lets go of the interpreter while it compresses
        list(threads.map(lambda batch: _draw(result, is_stopped, *batch), _batches(result)))


def _batches(result: Snapshot) -> Iterable[tuple[str, int, list[str]]]:
    for name, (start, stop) in result.record.stale.items():
        stems = mask_names(result.video(name))
        (result.path / MASKS / name).mkdir(parents=True, exist_ok=True)
        yield from ((name, first, stems[first : min(stop, first + BATCH)]) for first in range(start, stop, BATCH))


def _draw(result: Snapshot, is_stopped: Callable[[], bool], name: str, first: int, stems: list[str]) -> None:
    previous, encoded = None, b""
    for index, stem in enumerate(stems, first):
        if is_stopped():
            return
        runs = result.runs(name, index).through(result.class_of)
        if (content := (runs.values.tobytes(), runs.lengths.tobytes(), runs.shape)) != previous:
            previous, encoded = content, encode_png(runs.image())
        path = result.path / MASKS / name / f"{stem}.png"
        path.unlink(missing_ok=True)  # never write through a link
        path.write_bytes(encoded)
