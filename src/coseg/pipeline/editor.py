"""Changing a result on disk: whole or not at all, and by one writer at a time."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from coseg.pipeline.publish import commit, derive
from coseg.result import history
from coseg.result.folder import locked
from coseg.result.png import erase_obsolete
from coseg.result.record import Record, read_record
from coseg.result.snapshot import Snapshot

logger = logging.getLogger("coseg")


class Editor(Snapshot):
    def __init__(self, path: Path, record: Record) -> None:
        super().__init__(path, record)
        self.derives_at_once = True  # else the owner calls `catch_up`
        self.is_behind = False  # the last edit is saved, but masks/ and the report could not follow
        self._labels: list[str] | None = None

    @contextmanager
    def _changing(self) -> Iterator[Record]:
        with locked(self.path):
            saved = old = read_record(self.path)  # another program may have changed it
            self.show(old.copy())
            try:
                yield self.record
                saved = commit(self.path, old, self.record)
                saved = self._follow(old, saved)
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

    def catch_up(self, is_stopped: Callable[[], bool] = lambda: False) -> None:
        """Bring the PNG files and the report up to date."""
        with locked(self.path):
            self.show(derive(self.path, read_record(self.path), is_stopped))
