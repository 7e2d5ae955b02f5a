"""Progress bars, tables and messages. Names are printed as plain text, never as markup or control codes."""

import logging
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich import progress as bars
from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    from coseg.api import Result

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


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], whole: bool = False) -> None:
    """With `whole`, no cell is shortened to fit the terminal."""
    grid = Table(*columns, box=None, pad_edge=False)
    for row in rows:
        grid.add_row(
            *("-" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else plain(cell) for cell in row)
        )
    if whole:
        grid.width = out.measure(grid, options=out.options.update_width(10_000)).maximum
    out.print(grid, crop=not whole)


def _some(names: Sequence[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def show_changes(result: Result) -> None:
    """What a run did to a result that was there before it."""
    changes, folder = result.changes, shlex.quote(str(result.path))
    if not (changes.replaced or changes.kept or changes.missing):
        return
    for action, names in vars(changes).items():
        if names:
            say(f"{action.title()}: {_some(names, 8)}")
    if changes.missing:
        say("A missing video keeps its masks, but its source has moved or been overwritten.")
        say(f"`coseg edit {folder} --remove-video NAME` takes it out.")
    if changes.added or changes.replaced:
        say(f"`coseg edit {folder} --undo` takes this run back.")


def show_suggestions(result: Result) -> None:
    folder = shlex.quote(str(result.path))
    moving = Counter(each.video for each in result.suggestions if each.kind == "movement")
    if moving:
        where = _some([f"{name} ({count})" for name, count in sorted(moving.items())], MOST_ROWS)
        complain(f"there is movement that no track explains in {where}")
    if still := len(result.suggestions) - moving.total():
        complain(f"still objects that look like a class and have no track: {still}")
    if result.suggestions:
        complain(f"`coseg suggestions {folder}` shows them; `coseg edit {folder} --accept ID|all` makes them tracks")


def show_classes(result: Result) -> None:
    members = defaultdict(list)
    for track in result.tracks:
        members[result.record.classes[track.class_id]].append(track)
    rows = []
    for entry, tracks in sorted(members.items(), key=lambda pair: pair[0].id)[:MOST_ROWS]:
        where = _some(sorted({track.video for track in tracks}), 4)
        name = (
            entry.name if entry.named_by or not entry.suggested_names else f"{entry.name} ({entry.suggested_names[0]}?)"
        )
        rows.append((entry.id, name, len(tracks), sum(t.confidence for t in tracks) / len(tracks), where))
    if rows:
        table(("id", "class", "tracks", "confidence", "videos"), rows)
    if len(members) > MOST_ROWS or not rows:
        say(f"and {len(members) - MOST_ROWS} more classes" if rows else "No object was found.")
    say(f"Report: {result.path / 'report.html'}")
