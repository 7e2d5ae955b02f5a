"""Making a record the result, with the files that are derived from it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from coseg.report.page import write_report
from coseg.result.png import draw_stale, outdated
from coseg.result.record import RECORD, Record, write_record
from coseg.result.snapshot import Snapshot

PART = 192  # frames


def commit(folder: Path, old: Record, new: Record) -> Record:
    """Put `new` in the place of `old`, listing the PNG files that it outdates. The caller holds the lock."""
    new = replace(new, stale=outdated(old, new))
    if (folder / RECORD).exists():  # a first result has no record until it is whole
        write_record(folder, new)
    return new


def draw_part(folder: Path, record: Record, is_stopped: Callable[[], bool]) -> Record:
    """Draw the first few of the outdated PNG files, for a caller that must not hold the lock for long."""
    name, (start, stop) = next(iter(record.stale.items()))
    end = min(stop, start + PART)
    draw_stale(Snapshot(folder, replace(record, stale={name: (start, end)})), is_stopped)
    if is_stopped():
        return record
    stale = {each: bounds for each, bounds in {**record.stale, name: (end, stop)}.items() if bounds[0] < bounds[1]}
    record = replace(record, stale=stale)
    write_record(folder, record)
    return record


def derive(folder: Path, record: Record) -> Record:
    """Bring the PNG files and the report up to date. The caller holds the lock."""
    snapshot = Snapshot(folder, record)
    draw_stale(snapshot, lambda: False)
    write_report(snapshot)
    record = replace(record, stale={})
    write_record(folder, record)
    return record
