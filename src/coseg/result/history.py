"""Undo and redo. An edit is stored as what it replaced, so putting that back yields the opposite edit."""

from collections.abc import Mapping
from copy import copy
from typing import Any

from coseg.errors import UsageError
from coseg.result.record import Edit, Record, RunState

TABLES = ("classes", "tracks", "videos", "suggestions")


def replaced(before: Mapping[Any, Any], after: Mapping[Any, Any]) -> dict[Any, Any]:
    """The entries of `before` that `after` has changed or lost, and None for each that it has gained."""
    pairs = ((key, before.get(key), after.get(key)) for key in {**before, **after})
    return {key: was for key, was, now in pairs if was is not now and was != now}


def _difference(before: Record, after: Record, label: str, with_state: bool, by_run: bool) -> Edit:
    tables = {name: replaced(getattr(before, name), getattr(after, name)) for name in TABLES}
    state = RunState(**{name: getattr(before, name) for name in RunState.model_fields}) if with_state else None
    layers = {}
    for name, was in list(tables["videos"].items()):  # a long video's lists are too large to keep for each mend
        now = after.videos.get(name)
        if was and now and was == now.model_copy(update={"layers": (now.layers[0], *was.layers[1:])}):
            layers[name] = tables["videos"].pop(name).layers[1:]
    return Edit(label=label, by_run=by_run, state=state, layers=layers, **tables)


def remember(before: Record, after: Record, label: str, by_run: bool = False) -> None:
    """Add to the history of `after` what it takes to get `before` back."""
    edit = _difference(before, after, label, by_run or before.failed != after.failed, by_run)
    if edit.layers or any(getattr(edit, name) for name in TABLES):
        after.history.append(edit)
        after.undone = []


def undo(record: Record) -> str:
    if not record.history:
        raise UsageError("there is no edit to undo")
    record.undone.append(_put_back(record, record.history.pop()))
    return record.undone[-1].label


def redo(record: Record) -> str:
    if not record.undone:
        raise UsageError("there is no undone edit to redo")
    record.history.append(_put_back(record, record.undone.pop()))
    return record.history[-1].label


def before_last(record: Record) -> Record:
    """The record as undo would leave it."""
    earlier = record.copy()
    undo(earlier)
    return earlier


def _put_back(record: Record, edit: Edit) -> Edit:
    """Restore what `edit` replaced, and return the edit that takes that back."""
    before = record.copy()
    for name in TABLES:
        entries = {**getattr(record, name), **getattr(edit, name)}
        setattr(record, name, {key: entry for key, entry in sorted(entries.items()) if entry is not None})
    for name, layers in edit.layers.items():
        record.videos[name] = record.videos[name].model_copy(
            update={"layers": (record.videos[name].layers[0], *layers)}
        )
    for name, value in edit.state or ():
        setattr(record, name, copy(value))
    # Format 1 left added videos out of the history, so their tracks may be in a class that an edit made.
    for class_id in {track.class_id for track in record.tracks.values()} - set(record.classes):
        record.classes[class_id] = before.classes[class_id]
    return _difference(before, record, edit.label, edit.state is not None, edit.by_run)
