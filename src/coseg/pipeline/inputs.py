"""From what a user gives to sources, and what a rerun must know of the videos that a result already has."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array, digest, replacing, safe_name
from coseg.media.discover import Discovery, discover
from coseg.media.source import MAX_PIXELS, Source
from coseg.pipeline.rerun import Footage, Held, with_held_photos
from coseg.result.snapshot import Snapshot

logger = logging.getLogger("coseg")

Input = str | os.PathLike[str] | Array
Inputs = Input | Iterable[Input] | Mapping[str, Input]

SOURCES = "sources"


@dataclass
class Given:
    """The inputs of a run, checked but not yet read."""

    found: Discovery  # its sources have no name yet
    named: dict[str, Source] = field(default_factory=dict)
    arrays: dict[str, Array] = field(default_factory=dict)
    arrays_are_named: bool = False


def gather(inputs: Inputs, photos: bool) -> Given:
    if isinstance(inputs, str | os.PathLike | np.ndarray):
        inputs = [inputs]
    entries = _by_name(inputs)
    paths = {name: item for name, item in entries.items() if isinstance(item, str | os.PathLike)}
    given = Given(discover(paths.values(), photos), arrays_are_named=isinstance(inputs, Mapping))
    given.arrays = {name: _checked(name, item) for name, item in entries.items() if name not in paths}
    for message in given.found.passed_over:
        logger.warning(message)
    if not (given.arrays or given.found.sources or given.found.unreadable):
        where = ", ".join(map(str, paths.values())) or "the inputs"
        raise UsageError(f"no video was found in {where}; give video files, frame folders, or folders of either")
    if isinstance(inputs, Mapping):
        # One name cannot serve a folder of several videos, so those keep their own.
        found = {name: discover([path], photos).sources for name, path in paths.items()}
        given.named = {name: sources[0] for name, sources in found.items() if len(sources) == 1}
        given.found.sources = discover([paths[name] for name in found if name not in given.named], photos).sources
    return given


def _by_name(inputs: Iterable[Input] | Mapping[str, Input]) -> dict[str, Input]:
    if not isinstance(inputs, Mapping):
        return {f"array-{number}": item for number, item in enumerate(inputs, 1)}
    entries = {safe_name(str(name)): item for name, item in inputs.items()}
    if len(entries) < len(inputs):
        raise UsageError("two of the inputs' names are the same as file names; give short names without slashes")
    return entries


def _checked(name: str, array: object) -> Array:
    wanted = "give a path, or a (frames, height, width, 3) uint8 RGB array"
    if not isinstance(array, np.ndarray):
        raise UsageError(f"{name} is a {type(array).__name__}; {wanted}")
    if array.dtype != np.uint8 or array.ndim != 4 or array.shape[3] != 3 or not array.size:
        raise UsageError(f"{name} is {array.shape} {array.dtype}; {wanted}")
    if array.shape[1] * array.shape[2] > MAX_PIXELS:
        raise UsageError(f"{name} has frames over the limit of 8192x8192 pixels; scale it down")
    return array


def sources_to_read(given: Given, old: Snapshot, photos: bool) -> list[tuple[str | None, Source]]:
    """Every source, with its name if the user gave one."""
    sources: list[tuple[str | None, Source]] = list(given.named.items())
    found = _with_earlier_photos(given.found.sources, old) if photos else given.found.sources
    sources += [(None, source) for source in found]
    for name, array in given.arrays.items():
        sources.append((name if given.arrays_are_named else None, _saved(array, name, old.path)))
    return sources


def _saved(array: Array, name: str, out: Path) -> Source:
    """Workers, exports and the review page read an array later."""
    path = out / SOURCES / digest(array.shape, *array) / f"{name}.npy"
    if not path.exists():
        with replacing(path) as scratch:
            np.save(scratch, array)
    return Source("array", path)


def _with_earlier_photos(sources: Sequence[Source], old: Snapshot) -> Iterator[Source]:
    edited, in_folder = old.record.edited_videos(), defaultdict(list)
    for video in old.videos:
        if video.options.get("photos"):
            in_folder[old.source(video).path.resolve()].append(video)
    for source in sources:
        if not source.files:
            yield source
            continue
        held = [video for video in in_folder[source.path.resolve()] if not old.fault_of(video)]
        yield from with_held_photos(
            source,
            [file for video in held if video.name not in edited for file in video.files],
            [replace(source, files=video.files) for video in held if video.name in edited],
        )


def held_videos(old: Snapshot, inputs: Sequence[Footage], relink: bool) -> list[Held]:
    """The videos of `old`. Hashing takes time, so a source is compared only where the plan turns on it."""
    pairs = {(new.real_path, new.fingerprint, new.source.files) for new in inputs}
    paths, fingerprints = {new.real_path for new in inputs}, {new.fingerprint for new in inputs}
    held, edited = [], old.record.edited_videos()
    for video in old.videos:
        source = old.source(video)
        path = source.path.resolve()
        if (path, video.fingerprint, video.files) in pairs:
            intact = True
        elif relink or path in paths or video.fingerprint in fingerprints:
            intact = not old.fault_of(video)
        else:
            intact = path.exists()
        held.append(
            Held(source, path, video.fingerprint, video.frames, video.options, video.name, video.name in edited, intact)
        )
    return held
