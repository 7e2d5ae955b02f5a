"""One user's review of one result: edits one at a time, slow jobs, and catching up while the user is idle."""

import contextlib
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from coseg.api import Result
from coseg.errors import CosegError, UsageError
from coseg.files import Array
from coseg.methods import make_method
from coseg.models import graphs, store
from coseg.pipeline.pointing import Pointer, outline, search_options
from coseg.pipeline.preflight import prepare_models
from coseg.pipeline.steps import Progress
from coseg.report.previews import encode_jpeg, shapes_of
from coseg.result.edits import find_track
from coseg.result.embeddings import embeddings_of
from coseg.vision.regions import outlines, resample
from coseg.vision.vectors import unit

BATCH = 24  # frames that are decoded together
SHOWN_SIDE = 1280
IDLE = 3.0  # seconds


@dataclass
class Job:
    step: str = "Starting"
    done: int = 0
    total: int = 1
    running: bool = False
    error: str = ""
    outcome: Any = None


class Session:
    def __init__(self, result: Result, models: Path | None) -> None:
        self.result, self.models, self.job = result, models, Job()
        self.options = search_options(result, models)
        result.derives_at_once = False
        self._lock, self._wanted = threading.RLock(), threading.Event()
        self._timer: threading.Timer | None = None
        self._behind = bool(result.record.stale)
        self._checked: set[str] = set()
        self._jpegs = lru_cache(maxsize=12)(self._decode)
        self._decoding = threading.Lock()

    def warm_up(self) -> None:
        """Load the networks if they are at hand, so that the first click is as quick as the others."""
        method = make_method(self.options)
        with contextlib.suppress(CosegError):
            if store.is_complete(method.models) and not graphs.missing_graphs(method.models):
                video = self.result.videos[0]
                self.outline(Pointer.at(self.result, video.name, video.frames[0], [(0, 0)], None))

    @contextlib.contextmanager
    def changing(self) -> Iterator[Result]:
        if self.job.running and threading.current_thread().name != "job":
            raise UsageError("a job is still running; try again when it has ended")
        self._wanted.set()
        with self._lock:
            self._wanted.clear()
            self._behind = True
            try:
                yield self.result
            finally:
                if self._timer:
                    self._timer.cancel()
                self._timer = threading.Timer(IDLE, self._catch_up_if_free)
                self._timer.daemon = True
                self._timer.start()

    def _catch_up_if_free(self) -> None:
        with contextlib.suppress(CosegError, OSError):  # the end of the review tries again, and tells
            self.catch_up()

    def catch_up(self) -> None:
        with self._lock:
            if self._behind:
                self.result.catch_up(self._wanted.is_set)
                self._behind = self._wanted.is_set()

    def start(self, work: Callable[[Result, Progress], Any]) -> None:
        if self.job.running:
            raise UsageError("a job is still running; try again when it has ended")
        job = self.job = Job(running=True)

        def progress(step: str, done: int, total: int) -> None:
            job.step, job.done, job.total = step, done, total

        def run() -> None:
            try:
                with self.changing() as result:
                    job.outcome = work(result, progress)
            except Exception as error:  # a thread has no one but the page to tell
                job.error = str(error) or type(error).__name__
            job.running = False

        threading.Thread(target=run, name="job", daemon=True).start()

    def new_export_folder(self, kind: str) -> Path:
        folders = (self.result.path / "exports" / f"{kind}-{number}" for number in count(1))
        return next(folder for folder in folders if not folder.exists())

    def _pictures(self, name: str, indices: range, longest: int) -> Iterator[Array]:
        if name not in self._checked:
            self.result.check_source(self.result.video(name))
            self._checked.add(name)
        return self.result.pictures(name, indices, longest)

    def _batch(self, name: str, batch: int) -> range:
        return range(len(self.result.video(name).frames))[batch * BATCH :][:BATCH]

    def _decode(self, name: str, batch: int) -> list[bytes]:
        return [encode_jpeg(picture, 88) for picture in self._pictures(name, self._batch(name, batch), SHOWN_SIDE)]

    def jpeg(self, name: str, index: int) -> bytes:
        with self._decoding:
            return self._jpegs(name, index // BATCH)[index % BATCH]

    def shapes(self, name: str, batch: int) -> list[dict[str, Any]]:
        video, frames = self.result.video(name), []
        for index in self._batch(name, batch):
            runs = self.result.runs(name, index)
            when = {"number": video.frames[index], "time": video.times[index]}
            frames.append({**when, "size": runs.shape[::-1], "tracks": shapes_of(runs, 0.7)})
        return frames

    def likeness(self, track: int) -> dict[int, float]:
        tracks = self.result.tracks
        embeddings = unit(embeddings_of(self.result, [find_track(self.result.record, track), *tracks]))
        return dict(zip((each.id for each in tracks), (embeddings[1:] @ embeddings[0]).tolist(), strict=True))

    def outline(self, pointer: Pointer) -> list[list[int]]:
        method = make_method(self.options)
        prepare_models(method.models, self.options.device, lambda step, done, total: None)
        (picture,) = self._pictures(pointer.video, range(pointer.index, pointer.index + 1), method.longest)
        return outlines(resample(outline(self.options, picture, pointer).seed.logits, pointer.size[::-1]) > 0, 0.7)
