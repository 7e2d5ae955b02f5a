"""Planning a run into a folder that holds a result already. Nothing here reads or writes a file.

A video is known by its content. So a file that has been overwritten is a new video, and the old one stays.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from coseg.errors import UsageError
from coseg.media.discover import distinct, in_order, name_sources
from coseg.media.source import Source

Action = Literal["add", "replace", "keep", "protect"]  # protect: it is due for replacing, but has edits


@dataclass(frozen=True)
class Footage:
    source: Source
    real_path: Path  # with links resolved
    fingerprint: str
    frames: tuple[int, ...]
    options: Mapping[str, Any]  # as `Options.for_masks` gives them
    name: str | None  # of an input, only if the user gave it one


@dataclass(frozen=True)
class Held(Footage):
    """A video that the result has."""

    name: str
    edited: bool
    intact: bool  # its source is where it was, and as it was


@dataclass(frozen=True)
class Changes:
    """What a run did, by the videos' names."""

    added: tuple[str, ...] = ()
    replaced: tuple[str, ...] = ()
    kept: tuple[str, ...] = ()
    missing: tuple[str, ...] = ()  # kept too, though their sources have moved or changed


@dataclass(frozen=True)
class Plan:
    names: Sequence[str]  # for each input
    actions: Sequence[Action]
    relinked: Sequence[str]  # held videos that are no input, and are done anew
    missing: Sequence[str]


def _is_same(new: Footage, old: Held) -> bool:
    return new.fingerprint == old.fingerprint and new.real_path == old.real_path


def _has_moved(new: Footage, old: Held) -> bool:
    return new.fingerprint == old.fingerprint and (not old.intact or old.source.kind == "array")


def _has_grown(new: Footage, old: Held) -> bool:
    return new.real_path == old.real_path and old.intact and set(old.source.files) <= set(new.source.files)


def plan_rerun(inputs: Sequence[Footage], held: Sequence[Held], relink: bool) -> Plan:
    others = {old.name: old for old in held}
    matches = {place: others.pop(new.name) for place, new in enumerate(inputs) if new.name and new.name in others}
    related: dict[str | Path, list[Held]] = defaultdict(list)
    for old in held:
        related[old.fingerprint].append(old)
        related[old.real_path].append(old)
    for test in (_is_same, _has_moved, _has_grown):
        for place, new in enumerate(inputs):
            fitting = [old.name for old in related[new.fingerprint] + related[new.real_path] if test(new, old)]
            free = [name for name in fitting if name in others]
            if free and new.name is None and place not in matches:
                matches[place] = others.pop(free[0])
    named = [replace(new, name=matches[place].name) if place in matches else new for place, new in enumerate(inputs)]
    return Plan(
        names=_name_all(named, held),
        actions=[_action(new, matches.get(place), relink) for place, new in enumerate(inputs)],
        relinked=[old.name for old in others.values() if relink and old.intact],
        missing=[old.name for old in others.values() if not old.intact],
    )


def _action(new: Footage, old: Held | None, relink: bool) -> Action:
    if old is None:
        return "add"
    same_content = new.fingerprint == old.fingerprint
    if relink or (new.name and not same_content):  # a name that the user gives means the input given now
        return "replace"
    if same_content and (new.frames, new.options) == (old.frames, old.options):
        return "keep"
    return "protect" if old.edited else "replace"


def _name_all(inputs: Sequence[Footage], held: Sequence[Held]) -> list[str]:
    names = {place: new.name for place, new in enumerate(inputs) if new.name}
    taken: dict[str, str] = {}
    for name in (*(old.name for old in held), *names.values()):
        if taken.setdefault(name.casefold(), name) != name:  # their folders in masks/ would be one on most drives
            raise UsageError(f"the names {name!r} and {taken[name.casefold()]!r} differ only in case; choose another")
    used_paths = {old.real_path for old in held}
    unnamed = {place: new for place, new in enumerate(inputs) if place not in names}
    # Parent folders do not tell a file from the one that it overwrote, nor one array from another: a number does.
    numbered = {p: new for p, new in unnamed.items() if new.real_path in used_paths or new.source.kind == "array"}
    stems = [name_sources([new.source])[0] for new in numbered.values()]
    names.update(zip(numbered, distinct(stems, [""] * len(stems), taken), strict=True))
    rest = {place: new.source for place, new in unnamed.items() if place not in numbered}
    names.update(zip(rest, name_sources(list(rest.values()), [*taken, *names.values()]), strict=True))
    return [names[place] for place in range(len(inputs))]


def with_held_photos(source: Source, unedited: Collection[str], edited: Sequence[Source]) -> list[Source]:
    """What to read for some photos of a folder, given those of that folder which the result has.

    New photos join the `unedited` files. The `edited` sets stay as they are.
    """
    given = [each for each in edited if set(each.files) & set(source.files)]
    files = set(source.files).difference(*(each.files for each in edited))
    return [*given, replace(source, files=in_order(files.union(unedited)))] if files else given
