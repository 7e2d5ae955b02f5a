"""Progress bars, tables and messages. Names are printed as plain text, never as markup or control codes."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from coseg.result.snapshot import Snapshot

out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)

MOST_ROWS = 50


def plain(text: object) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", "?", str(text))


def say(text: object) -> None:
    out.print(plain(text), soft_wrap=True)


def complain(text: object) -> None:
    err.print(f"coseg: {plain(text)}", soft_wrap=True)


class Complaints(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(record.getMessage())


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int, int], None]]:
    columns = bars.TextColumn("{task.description:<20}"), bars.BarColumn(), bars.TaskProgressColumn()
    left = bars.TimeRemainingColumn(elapsed_when_finished=True)
    display = bars.Progress(*columns, left, console=err, speed_estimate_period=600, refresh_per_second=2)
    tasks: dict[str, bars.TaskID] = {}

    def update(step: str, done: int, total: int) -> None:
        if step not in tasks:
            display.start()
            tasks[step] = display.add_task(step)
        display.update(tasks[step], completed=done, total=total)

    try:
        yield update
    finally:
        if tasks:
            display.stop()


def table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    grid = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(
            *("-" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else plain(cell) for cell in row)
        )
    out.print(grid)


def show_classes(result: "Snapshot") -> None:
    members = defaultdict(list)
    for track in result.tracks:
        members[result.record.classes[track.class_id]].append(track)
    rows = []
    for entry, tracks in sorted(members.items(), key=lambda pair: pair[0].id)[:MOST_ROWS]:
        names = sorted({track.video for track in tracks})
        where = ", ".join(names[:4]) + (f" and {len(names) - 4} more" if len(names) > 4 else "")
        rows.append((entry.id, entry.name, len(tracks), sum(t.confidence for t in tracks) / len(tracks), where))
    if rows:
        table(("id", "class", "tracks", "confidence", "videos"), rows)
    if len(members) > MOST_ROWS or not rows:
        say(f"and {len(members) - MOST_ROWS} more classes" if rows else "No object was found.")
    say(f"Report: {result.path / 'report.html'}")
