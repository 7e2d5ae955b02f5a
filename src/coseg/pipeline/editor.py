"""Changing a result on disk: whole or not at all, and by one writer at a time."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from pathlib import Path
from typing import Self

from coseg.errors import CosegError
from coseg.files import stamp_of, write_text
from coseg.pipeline.publish import commit, derive, draw_part
from coseg.report.page import REPORT, report_text
from coseg.result import history
from coseg.result.changes import Change, changes_between
from coseg.result.edits import drop_emptied_classes
from coseg.result.folder import locked
from coseg.result.png import erase_obsolete
from coseg.result.record import RECORD, Record, read_record
from coseg.result.snapshot import Snapshot

logger = logging.getLogger("coseg")


class OutdatedError(CosegError):
    """The result is no longer the one that an edit was meant for."""

    def __init__(self) -> None:
        super().__init__("the result has changed elsewhere, so nothing was done; look again, and repeat it if need be")


class Editor(Snapshot):
    def __init__(self, path: Path, record: Record) -> None:
        super().__init__(path, record)
        self.derives_at_once = True  # else the owner calls `catch_up`
        self.refuses_outdated = False  # else an edit is made to whatever another program has left
        self.is_behind = False  # the last edit is saved, but masks/ and the report could not follow
        self._labels: list[str] | None = None
        self._stamp: tuple[int, ...] | None = None  # of the file that `record` is known to match

    def refresh(self) -> bool:
        """Take in what other programs have saved. Says whether that changed the result."""
        stamp = stamp_of(self.path / RECORD)
        if stamp and stamp == self._stamp:
            return False
        known = self.record
        self.show(read_record(self.path))
        self._stamp = stamp
        return self.record.differs_from(known)

    @contextmanager
    def _changing(self) -> Iterator[Record]:
        with locked(self.path):
            if self.refresh() and self.refuses_outdated:
                raise OutdatedError
            saved = old = self.record
            self.record, self._stamp = old.copy(), None
            try:
                yield self.record
                saved = commit(self.path, old, self.record)
                saved = self._follow(old, saved)
                self._stamp = stamp_of(self.path / RECORD)
            finally:
                self.show(saved)

    def _follow(self, old: Record, saved: Record) -> Record:
        """Update the derived files. The edit stands even if that fails, so the failure must not invite a repeat."""
        try:
            erase_obsolete(self.path, old, saved)
            saved = derive(self.path, saved) if self.derives_at_once else saved
            self.is_behind = False
        except OSError as error:
            self.is_behind = True
            logger.warning(
                "%s: the edit is saved, but masks/ and the report do not show it yet (%s); "
                "mend that, and the next edit or run draws them",
                self.path,
                error.strerror or error,
            )
        return saved

    @contextmanager
    def editing(self, label: str = "") -> Iterator[Record]:
        """Make the edits within the block one edit: all are saved or none, and one undo takes them back."""
        if self._labels is not None:
            self._labels.append(label)
            yield self.record
            self.show(self.record)
            return
        with self._changing() as record:
            before, self._labels = record.copy(), []
            try:
                yield record
                drop_emptied_classes(self, before)
                history.remember(before, record, label or ", ".join(dict.fromkeys(self._labels)))
            finally:
                self._labels = None

    def undo(self) -> str:
        """Take back the last edit or rerun, and say what it was."""
        with self._changing() as record:
            return history.undo(record)

    def redo(self) -> str:
        """Make the last edit that was undone again, and say what it was."""
        with self._changing() as record:
            return history.redo(record)

    def last_changes(self) -> list[Change]:
        """What the last edit did to each track, and in which frames."""
        return changes_between(history.before_last(self.record), self.record) if self.record.history else []

    def draft(self) -> Self:
        """A copy whose edits are not saved until it is given to `keep`."""
        draft = copy(self)
        draft._labels = []
        draft.show(self.record.copy())
        return draft

    def keep(self, draft: Self, base: Record) -> None:
        """Save as one edit what has been done to a draft that was taken when the record was `base`."""
        with self.editing(", ".join(dict.fromkeys(draft._labels or ()))) as record:
            if any(getattr(record, name) != getattr(base, name) for name in history.TABLES):
                raise OutdatedError
            for name in (*history.TABLES, "last_track"):
                setattr(record, name, copy(getattr(draft.record, name)))

    def catch_up(self, is_stopped: Callable[[], bool]) -> bool:
        """Draw some of the outdated PNG files, or else the report. Says whether all is now up to date."""
        self.refresh()
        report = "" if self.record.stale else report_text(self, is_stopped)  # too slow to hold the lock for
        with locked(self.path):
            if self.refresh():
                return False
            if self.record.stale:
                self.show(draw_part(self.path, self.record, is_stopped))
                self._stamp = stamp_of(self.path / RECORD)
            elif report:
                write_text(self.path / REPORT, report)
        return bool(report)
