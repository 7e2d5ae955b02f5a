"""Making a record the result, with the files that are derived from it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from coseg.report.page import write_report
from coseg.result.png import draw_stale, outdated
from coseg.result.record import RECORD, Record, write_record
from coseg.result.snapshot import Snapshot


def commit(folder: Path, old: Record, new: Record) -> Record:
    """Put `new` in the place of `old`, listing the PNG files that it outdates. The caller holds the lock."""
    new = replace(new, stale=outdated(old, new))
    if (folder / RECORD).exists():  # a first result has no record until it is whole
        write_record(folder, new)
    return new


def derive(folder: Path, record: Record, is_stopped: Callable[[], bool] = lambda: False) -> Record:
    """Bring the PNG files and the report up to date. The caller holds the lock."""
    snapshot = Snapshot(folder, record)
    draw_stale(snapshot, is_stopped)
    if is_stopped():
        return record
    write_report(snapshot)
    record = replace(record, stale={})
    write_record(folder, record)
    return record
