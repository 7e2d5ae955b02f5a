"""One review of one result, which all tabs share. Each sees the stored result, and acts only on what it has seen."""

import contextlib
import shutil
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from coseg.api import Result
from coseg.errors import CosegError, UsageError
from coseg.pipeline.editor import OutdatedError
from coseg.pipeline.steps import Progress
from coseg.result.changes import changes_between, told
from coseg.result.doubts import Doubt
from coseg.result.folder import data_folder
from coseg.result.queue import Queue
from coseg.result.record import Record
from coseg.review.jobs import Job, Status, Work

IDLE = 3.0  # seconds without an edit or a step, after which masks/ and the report catch up
TURN = 0.1  # seconds between the parts of that, in which another program can take the lock
REMEMBERED = 8  # views, from which a tab is sent only what has changed


@dataclass(frozen=True)
class View:
    """What the tabs show. It never changes, so it is read without a lock."""

    revision: int
    result: Result
    draft: list[str] | None = None  # what is shown but not yet kept


class Session:
    def __init__(self, result: Result, models: Path | None) -> None:
        self.models, self._result = models, result
        result.derives_at_once, result.refuses_outdated = False, True
        result.refresh()
        self._stored = result.record
        self._views = deque([View(1, result.frozen())], REMEMBERED)
        self._draft: Result | None = None
        self._job: Job | None = None
        self._lock, self._ended = threading.RLock(), threading.Event()
        self._behind, self._used = bool(result.record.stale), -IDLE
        self._queue, self._queueing = Queue(), threading.Lock()
        self._doubts: tuple[int, list[Doubt]] = 0, []  # of a revision

    @property
    def job(self) -> Status:
        return self._job.status if self._job else Status()

    def view(self) -> View:
        """With what other programs have saved."""
        if self._lock.acquire(blocking=False):  # whoever holds it is about to publish
            try:
                self._result.refresh()
                self._publish()
            finally:
                self._lock.release()
        return self._views[-1]

    def view_at(self, revision: int) -> View | None:
        return next((view for view in tuple(self._views) if view.revision == revision), None)

    def doubts(self, view: View) -> list[Doubt]:
        with self._queueing:
            if self._doubts[0] != view.revision:
                self._doubts = view.revision, self._queue.doubts(view.result)
            return self._doubts[1]

    def _show(self, result: Result, draft: list[str] | None = None) -> None:
        self._views.append(View(self._views[-1].revision + 1, result.frozen(), draft))

    def _publish(self) -> None:
        known, self._stored = self._stored, self._result.record
        if known is not self._stored and self._stored.differs_from(known):
            self._draft = None
            self._show(self._result)

    @contextlib.contextmanager
    def _acting(self, revision: int | None) -> Iterator[Result]:
        self.note_use()
        with self._lock:
            if self.view().revision != revision and revision is not None:
                raise OutdatedError
            try:
                yield self._result
            finally:
                self.note_use()
                self._publish()

    def _check_free(self, allowed: tuple[str, ...] = ()) -> None:
        if self.job.running and self.job.kind not in allowed:
            raise UsageError("a job is still running; wait for it, or cancel it")
        if self._draft:
            raise UsageError("a drawing is waiting; keep or discard it first")

    @contextlib.contextmanager
    def changing(self, revision: int) -> Iterator[Result]:
        with self._acting(revision) as result:
            self._check_free(allowed=("export",))
            yield result
            self._behind = True

    def start(self, revision: int, kind: str, work: Work) -> None:
        with self._acting(revision):
            self._check_free()
            self._job = Job(self.job.id + 1, kind, work)

    def start_edit(
        self, revision: int, kind: str, edit: Callable[[Result, Progress], list[str] | None], shows_first: bool
    ) -> None:
        """Make a slow edit to a draft, so that the result is not locked meanwhile. It may say what it did."""

        def work(progress: Progress) -> list[str]:
            try:
                said = edit(draft, progress)
                progress("Saving", 0, 1)  # the last chance to cancel
                lines = said or told(changes_between(base, draft.record))
                with self._acting(revision):
                    if shows_first:
                        self._draft = draft
                        self._show(draft, lines)
                    else:
                        self._keep(draft, base)
            except Exception:
                self._erase(draft, base)
                raise
            return [] if shows_first else lines or ["No mask has changed."]

        with self._acting(revision) as result:
            draft, base = result.draft(), result.record
            self.start(revision, kind, work)

    def _keep(self, draft: Result, base: Record) -> None:
        if not all(folder.is_dir() for folder in _new_folders(draft, base)):  # a run has swept them away
            raise OutdatedError
        self._result.keep(draft, base)
        self._behind = True

    def _erase(self, draft: Result, base: Record) -> None:
        for folder in _new_folders(draft, base):
            shutil.rmtree(folder, ignore_errors=True)

    def settle_draft(self, revision: int, keeps: bool) -> list[str]:
        with self._acting(revision) as result:
            if self._draft is None:
                raise OutdatedError
            if keeps:
                self._keep(self._draft, result.record)
                return self._views[-1].draft or []
            self._erase(self._draft, result.record)
            self._draft = None
            self._show(result)
            return []

    def cancel(self) -> None:
        if self._job:
            self._job.cancel()

    def note_use(self) -> None:
        """The files give way to the user."""
        self._used = time.monotonic()

    def _is_in_use(self) -> bool:
        return not self._ended.is_set() and (self.job.running or time.monotonic() - self._used < IDLE)

    def _catch_up_a_little(self) -> None:
        with self._lock:
            try:
                self._behind = not self._result.catch_up(self._is_in_use)
            finally:
                self._publish()

    def catch_up_when_idle(self) -> None:
        while not self._ended.wait(TURN):
            if self._behind and not self._is_in_use():
                try:
                    self._catch_up_a_little()
                except CosegError, OSError:  # the end of the review tries again, and tells
                    self.note_use()

    def close(self) -> None:
        """Stop all work, and bring the result's files up to date."""
        self._ended.set()
        if self._job:
            self._job.end()
        if self._draft:
            self._erase(self._draft, self._stored)
        while self._behind:
            self._catch_up_a_little()


def _new_folders(draft: Result, base: Record) -> list[Path]:
    added = (video.layers[len(base.videos[name].layers) :] for name, video in draft.record.videos.items())
    return [data_folder(draft.path, layer.key) for layers in added for layer in layers]
