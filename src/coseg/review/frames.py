"""The pictures and outlines that the page shows."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from concurrent.futures import Future
from typing import Any

from coseg.report.previews import encode_jpeg, shapes_of
from coseg.result.layers import stored_runs
from coseg.result.record import Video
from coseg.result.runs import Runs
from coseg.result.snapshot import Snapshot

BATCH = 24  # frames that are decoded together
KEPT = 16  # batches
SHOWN_SIDE = 1920
TOLERANCE = 0.7  # pixels by which an outline may be off


class Pictures:
    """A frame is sent as soon as it is decoded, while the rest of its batch follows."""

    def __init__(self) -> None:
        self._batches: OrderedDict[tuple[str, int], list[Future[bytes]]] = OrderedDict()
        self._lock = threading.Lock()

    def jpeg(self, result: Snapshot, video: Video, index: int) -> bytes:
        key = video.layers[0].key, index // BATCH
        with self._lock:
            if key not in self._batches:
                indices = range(len(video.frames))[key[1] * BATCH :][:BATCH]
                self._batches[key] = [Future() for _ in indices]
                threading.Thread(target=self._decode, args=[result, video, indices, self._batches[key]]).start()
            self._batches.move_to_end(key)
            batch = self._batches[key]
            if len(self._batches) > KEPT:
                self._batches.popitem(last=False)
        if error := batch[index % BATCH].exception():
            self._batches.pop(key, None)  # the source may be back next time
            raise error
        return batch[index % BATCH].result()

    def _decode(self, result: Snapshot, video: Video, indices: range, batch: Sequence[Future[bytes]]) -> None:
        try:
            result.check_source(video)
            for future, picture in zip(batch, result.pictures(video.name, indices, SHOWN_SIDE), strict=True):
                future.set_result(encode_jpeg(picture, 88))
        except Exception as error:  # for those who wait
            for future in batch:
                if not future.done():
                    future.set_exception(error)


def shapes(result: Snapshot, video: Video, index: int) -> dict[str, Any]:
    runs = result.runs(video.name, index)
    suggested: dict[int, list[list[int]]] = {}
    for each in result.suggestions:
        for piece, start, stop in each.spans if each.video == video.name else ():
            if start <= index < stop:
                stored = stored_runs(result.path, video.layers[0], index)
                own = Runs(each.id * (stored.values == piece), stored.lengths, stored.shape)
                suggested |= shapes_of(own, TOLERANCE)
    when = {"video": video.name, "index": index, "number": video.frames[index], "time": video.times[index]}
    return {**when, "size": runs.shape[::-1], "tracks": shapes_of(runs, TOLERANCE), "suggestions": suggested}
