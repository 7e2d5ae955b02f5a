"""From what a user gives to named sources, matched with the videos that a result already has."""

import logging
import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array, digest, replacing, safe_name
from coseg.media.discover import Discovery, discover, name_sources
from coseg.media.source import MAX_PIXELS, Source
from coseg.result.snapshot import Snapshot

logger = logging.getLogger("coseg")

Input = str | os.PathLike[str] | Array
Inputs = Input | Iterable[Input] | Mapping[str, Input]

SOURCES = "sources"


@dataclass
class Given:
    """The inputs of a run, checked but not yet read."""

    found: Discovery
    arrays: dict[str, Array] = field(default_factory=dict)
    wishes: dict[Path, str] = field(default_factory=dict)  # the names that a mapping gave to paths

    def sources(self, out: Path) -> list[Source]:
        """Every source. Arrays are saved in `out`, since workers, exports and the review page read them later."""
        sources = list(self.found.sources)
        for name, array in self.arrays.items():
            path = out / SOURCES / digest(array.shape, *array) / f"{safe_name(name)}.npy"
            if not path.exists():
                with replacing(path) as scratch:
                    np.save(scratch, array)
            sources.append(Source("array", path))
        return sources


def gather(inputs: Inputs, photos: bool) -> Given:
    if isinstance(inputs, str | os.PathLike | np.ndarray):
        inputs = [inputs]
    named = inputs if isinstance(inputs, Mapping) else {f"array-{n}": item for n, item in enumerate(inputs, 1)}
    paths = {name: item for name, item in named.items() if isinstance(item, str | os.PathLike)}
    given = Given(discover(paths.values(), photos))
    given.arrays = {str(name): _checked(name, item) for name, item in named.items() if name not in paths}
    if isinstance(inputs, Mapping):
        given.wishes = {Path(path).expanduser().absolute(): safe_name(str(name)) for name, path in paths.items()}
    for message in given.found.passed_over:
        logger.warning(message)
    if not (given.arrays or given.found.sources or given.found.unreadable):
        where = ", ".join(map(str, paths.values())) or "the inputs"
        raise UsageError(f"no video was found in {where}; give video files, frame folders, or folders of either")
    return given


def _checked(name: str, array: object) -> Array:
    wanted = "give a path, or a (frames, height, width, 3) uint8 RGB array"
    if not isinstance(array, np.ndarray):
        raise UsageError(f"{name} is a {type(array).__name__}; {wanted}")
    if array.dtype != np.uint8 or array.ndim != 4 or array.shape[3] != 3 or not array.size:
        raise UsageError(f"{name} is {array.shape} {array.dtype}; {wanted}")
    if array.shape[1] * array.shape[2] > MAX_PIXELS:
        raise UsageError(f"{name} has frames over the limit of 8192x8192 pixels; scale it down")
    return array


def name_inputs(
    sources: Sequence[Source], fingerprints: Sequence[str], old: Snapshot, wishes: Mapping[Path, str]
) -> list[str]:
    """The name of each source: the one that it has in `old`, even if it has moved, or else a new one."""
    at = {old.source(video).path.resolve(): video for video in old.videos}
    names = {place: at.pop(path).name for place, s in enumerate(sources) if (path := s.path.resolve()) in at}
    moved = defaultdict(list)
    for path, video in at.items():
        if not path.exists():
            moved[video.fingerprint].append(video.name)
    for place, fingerprint in enumerate(fingerprints):
        if place not in names and moved[fingerprint]:
            names[place] = moved[fingerprint].pop(0)
    new = {place: source for place, source in enumerate(sources) if place not in names}
    # A name that the user chose stands in for the file's own.
    called = [Source("images", s.path.with_name(wishes[s.path])) if s.path in wishes else s for s in new.values()]
    names.update(zip(new, name_sources(called, old.record.videos), strict=True))
    return [names[place] for place in range(len(sources))]
