"""`result.json`: the one file whose replacement changes a result."""

import json
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from coseg.errors import CosegError, UsageError
from coseg.files import write_text
from coseg.media.discover import RESULT_MARK
from coseg.media.source import Kind

FORMAT_VERSION = 1
RECORD = "result.json"
VOID = 255  # never a class, since truth masks use it for pixels to ignore


def _one_component(name: str) -> str:
    if name in ("", ".", "..") or Path(name).name != name:
        raise ValueError("is not a plain file name")
    return name


Name = Annotated[str, AfterValidator(_one_component)]
Key = Annotated[str, Field(pattern=r"^[0-9a-f]+$")]
ClassId = Annotated[int, Field(ge=1, le=65535)]


class Entry(BaseModel):
    model_config = ConfigDict(frozen=True)


class ObjectClass(Entry):
    id: ClassId
    name: str
    dropped: bool = False
    rare: bool = False  # in fewer videos than --min-videos
    merged_into: int | None = None

    @property
    def shown(self) -> bool:
        return not (self.dropped or self.rare or self.merged_into)


class Span(NamedTuple):
    """A stretch of a video's frames, by position in `Video.frames`, in which one stored piece shows."""

    piece: int
    start: int
    stop: int


class Track(Entry):
    id: int
    video: Name
    class_id: ClassId
    confidence: float
    reviewed: bool = False
    spans: tuple[Span, ...]
    found_as: int  # the class that it was first given
    edited: bool = False
    dropped: bool = False

    @property
    def length(self) -> int:
        """The frames that it shows in."""
        return len({index for span in self.spans for index in range(span.start, span.stop)})

    @property
    def first(self) -> int:
        return min(span.start for span in self.spans)

    @property
    def last(self) -> int:
        return max(span.stop for span in self.spans) - 1


class Layer(Entry):
    """A folder of masks that never changes. Each object that a user adds is a layer over the first."""

    key: Key
    first_piece: int  # added to the pieces in its files
    pieces: int
    starts: tuple[int, ...]  # of its chunks
    previews: tuple[int, ...]  # the starts of the chunks that have one


class Video(Entry):
    name: Name
    source: str
    kind: Kind
    width: int
    height: int
    captured: str  # ISO 8601, or "" where the file does not say
    frames: tuple[int, ...]  # numbers in the source
    times: tuple[float, ...]  # seconds
    files: tuple[Name, ...]  # a folder's images
    white: float
    fingerprint: Key
    key: Key  # of the content, the choice of frames and the settings
    layers: tuple[Layer, ...]


class Failure(Entry):
    source: str
    reason: str
    partly: bool = False  # the frames that decode are in the result
    earlier: bool = False  # not an input of the last run


class Edit(Entry):
    """What an edit replaced; None for what it created."""

    label: str
    classes: dict[int, ObjectClass | None]
    tracks: dict[int, Track | None]
    videos: dict[Name, Video | None]


class Stored(Entry):
    """The layout of the file."""

    format_version: int
    options: dict[str, Any]
    classes: list[ObjectClass]
    videos: list[Video]
    tracks: list[Track]
    failed: list[Failure]
    hidden_classes: list[ObjectClass]
    hidden_tracks: list[Track]
    last_track: int
    history: list[Edit]
    hinted: list[Key]
    stale: dict[Name, tuple[int, int]]
    model: Key | None
    trace: dict[str, list[float]]


@dataclass
class Record:
    options: dict[str, Any] = field(default_factory=dict)
    classes: dict[int, ObjectClass] = field(default_factory=dict)
    videos: dict[str, Video] = field(default_factory=dict)
    tracks: dict[int, Track] = field(default_factory=dict)
    failed: list[Failure] = field(default_factory=list)
    last_track: int = 0
    history: list[Edit] = field(default_factory=list)
    hinted: list[str] = field(default_factory=list)  # keys of the hints that have been applied
    stale: dict[str, tuple[int, int]] = field(default_factory=dict)  # frames whose PNG files await redrawing
    model: str | None = None  # the key of the vocabulary and of the classes that `apply` handed down
    trace: dict[str, list[float]] = field(default_factory=dict)

    def copy(self) -> "Record":
        return Record(**{name: copy(value) for name, value in vars(self).items()})

    def is_shown(self, track: Track) -> bool:
        return not track.dropped and self.classes[track.class_id].shown

    def shown_tracks(self) -> list[Track]:
        return [track for _, track in sorted(self.tracks.items()) if self.is_shown(track)]

    def shown_classes(self) -> list[ObjectClass]:
        return [entry for _, entry in sorted(self.classes.items()) if entry.shown]

    def heir(self, class_id: int) -> int:
        """The class that `class_id` has been merged into, or itself."""
        for _ in self.classes:
            class_id = self.classes[class_id].merged_into or class_id
            if not self.classes[class_id].merged_into:
                break
        return class_id

    def add_class(self, name: str | None = None) -> int:
        number = max(self.classes, default=0) + 1
        number += number == VOID
        if number > 65535:
            raise CosegError("there would be over 65,534 classes; split the videos among several results")
        self.classes[number] = ObjectClass(id=number, name=name or f"class {number}")
        return number

    def add_track(self, **values: Any) -> int:
        self.last_track += 1
        self.tracks[self.last_track] = Track(**{"found_as": values["class_id"], **values, "id": self.last_track})
        return self.last_track


def read_record(folder: Path) -> Record:
    path = folder / RECORD
    if not path.is_file():
        if (folder / RESULT_MARK).is_dir():
            raise CosegError(f"{folder} is unfinished; run the same command again and it will resume")
        raise UsageError(f"{folder} holds no result; give the folder that `coseg run -o` wrote")
    try:
        content = json.loads(path.read_bytes())
        if content["format_version"] > FORMAT_VERSION:
            raise CosegError(f"{folder} was written by a later coseg; upgrade to open it")
        stored = Stored(**content)
        record = Record(**{name: getattr(stored, name) for name in vars(Record())})
        record.classes = {c.id: c for c in sorted(stored.classes + stored.hidden_classes, key=lambda c: c.id)}
        record.videos = {video.name: video for video in stored.videos}
        record.tracks = {track.id: track for track in stored.tracks + stored.hidden_tracks}
        if any(t.class_id not in record.classes or t.video not in record.videos for t in record.tracks.values()):
            raise ValueError("a track has no class or no video")
    except (ValueError, KeyError, TypeError) as error:
        raise CosegError(f"{path} is damaged or not coseg's; restore it, or run into a new folder") from error
    return record


def write_record(folder: Path, record: Record) -> None:
    lists = {
        "classes": record.shown_classes(),
        "videos": [video for _, video in sorted(record.videos.items())],
        "tracks": record.shown_tracks(),
        "hidden_classes": [entry for entry in record.classes.values() if not entry.shown],
        "hidden_tracks": [track for track in record.tracks.values() if not record.is_shown(track)],
    }
    stored = Stored(format_version=FORMAT_VERSION, **{**vars(record), **lists})
    # The json module escapes the stray bytes of a path that is not UTF-8, where pydantic would refuse them.
    write_text(folder / RECORD, json.dumps(stored.model_dump(), separators=(",", ":")))
