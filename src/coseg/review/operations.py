"""The quick edits that the page may ask for."""

from collections.abc import Callable
from typing import Any

from pydantic import validate_call

from coseg.api import Result
from coseg.errors import UsageError
from coseg.result import edits
from coseg.result.changes import changes_between, told

METHODS = (
    *("rename", "merge", "drop", "split", "drop_tracks", "cut", "join", "swap", "delete_frames"),
    *("mark_reviewed", "mark_video_reviewed", "undo", "redo"),
)


def _operation(result: Result, name: str) -> Callable[..., Any]:
    def move(tracks: list[int], to: str) -> None:
        """What is typed in the page is always a name, even if it is a number."""
        with result.editing("move tracks") as record:
            edits.move(record, tracks, edits.class_called(record, to))

    if name not in (*METHODS, "move"):
        raise UsageError(f"there is no edit {name!r}")
    return move if name == "move" else getattr(result, name)


def perform(result: Result, name: str, arguments: list[Any], keywords: dict[str, Any]) -> list[str]:
    """Returns what it changed, in words."""
    before = result.record
    outcome = validate_call(_operation(result, name))(*arguments, **keywords)
    lines = told(changes_between(before, result.record))
    if name in ("undo", "redo"):
        return [f"{'Undid' if name == 'undo' else 'Redid'}: {outcome}", *lines]
    return lines or [f"Done: {result.record.history[-1].label}" if result.record.differs_from(before) else "No change."]
