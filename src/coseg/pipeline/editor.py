"""Changing a result on disk: whole or not at all, and by one writer at a time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from coseg.pipeline.publish import commit, derive
from coseg.result import edits
from coseg.result.folder import locked
from coseg.result.record import Record, read_record
from coseg.result.snapshot import Snapshot


class Editor(Snapshot):
    def __init__(self, path: Path, record: Record) -> None:
        super().__init__(path, record)
        self.derives_at_once = True  # else the owner calls `catch_up`
        self._labels: list[str] | None = None

    @contextmanager
    def _changing(self) -> Iterator[Record]:
        with locked(self.path):
            old = read_record(self.path)  # another program may have changed it
            self.show(old.copy())
            try:
                yield self.record
                old = commit(self.path, old, self.record)
                if self.derives_at_once:
                    old = derive(self.path, old)
            finally:
                self.show(old)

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
                edits.remember(before, record, label or ", ".join(dict.fromkeys(self._labels)))
            finally:
                self._labels = None

    def undo(self) -> str:
        """Take back the last edit, and say what it was."""
        with self._changing() as record:
            return edits.undo(record)

    def catch_up(self, is_stopped: Callable[[], bool] = lambda: False) -> None:
        """Bring the PNG files and the report up to date."""
        with locked(self.path):
            self.show(derive(self.path, read_record(self.path), is_stopped))
