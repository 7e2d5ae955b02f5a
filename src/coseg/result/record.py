"""`result.json`: the one file whose replacement changes a result."""

import json
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from coseg.errors import CosegError, UsageError
from coseg.files import write_text
from coseg.media.discover import RESULT_MARK
from coseg.media.source import Kind
from coseg.result.migration import from_format_1
from coseg.result.spans import Span as Span
from coseg.result.spans import stretches

FORMAT_VERSION = 2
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
    __slots__ = ("_text",)  # which copies and comparisons leave out
    model_config = ConfigDict(frozen=True)

    def as_json(self) -> str:
        """Kept once it is made, so that saving an edit costs little more than the entries that it changed."""
        try:
            return str(object.__getattribute__(self, "_text"))
        except AttributeError:
            text = _json(self.model_dump())
            object.__setattr__(self, "_text", text)
            return text


def _json(value: Any) -> str:
    # The json module escapes the stray bytes of a path that is not UTF-8, where pydantic would refuse them.
    return json.dumps(value, separators=(",", ":"))


class ObjectClass(Entry):
    id: ClassId
    name: str
    named_by: Literal["user", "model"] | None = None
    suggested_names: tuple[str, ...] = ()  # a model's, the best first
    kind: str | None = None  # the word of --find that made it, which outlasts a new name
    dropped: bool = False
    rare: bool = False  # in fewer videos than --min-videos
    merged_into: int | None = None

    @property
    def shown(self) -> bool:
        return not (self.dropped or self.rare or self.merged_into)


class Track(Entry):
    id: int
    video: Name
    class_id: ClassId
    confidence: float
    reviewed: bool = False
    spans: tuple[Span, ...]
    deleted: tuple[Span, ...] = ()  # what a user took out of it; the object may well be there
    drawn: tuple[int, ...] = ()  # the frames in which a user outlined it, which later mends leave alone
    settled: tuple[tuple[str, int], ...] = ()  # the kind and frame of each doubt that a user has answered
    found_as: int  # the class that it was first given
    edited: bool = False
    dropped: bool = False

    @property
    def length(self) -> int:
        """The frames that it shows in."""
        return sum(stop - start for start, stop in stretches(self.spans))

    @property
    def first(self) -> int:
        return min(span.start for span in self.spans)

    @property
    def last(self) -> int:
        return max(span.stop for span in self.spans) - 1


class Suggestion(Entry):
    """A likely object that has no track. Once accepted, it is the track with the same id."""

    id: int
    video: Name
    kind: Literal["still", "movement"]
    class_id: ClassId | None
    confidence: float
    first_frame: int  # numbers in the source
    last_frame: int
    frame: int
    box: tuple[int, int, int, int]  # left, top, right and bottom in `frame`
    spans: tuple[Span, ...]
    dismissed: bool = False


class Layer(Entry):
    """A folder of masks that never changes. Each object that a user adds or mends is a layer over the first.

    A later layer is read only in the frames where a track's spans name its pieces, so it need hold no others.
    """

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
    capture_times: tuple[str, ...] = ()  # as `captured`, for each frame; empty unless its images have them
    files: tuple[Name, ...]  # a folder's images
    white: float
    fingerprint: Key
    options: dict[str, Any]  # that its masks were made with, as `Options.for_masks` gives them
    png: bool  # it has files in masks/
    reviewed: bool = False  # all through, so that its empty frames are known to be empty
    still_camera: bool | None = None  # None where the method does not say
    layers: tuple[Layer, ...]

    def layer_of(self, piece: int) -> Layer:
        return next(layer for layer in reversed(self.layers) if layer.first_piece < piece)


class Failure(Entry):
    source: str
    reason: str
    partly: bool = False  # the frames that decode are in the result
    earlier: bool = False  # not an input of the last run


class RunState(Entry):
    """What a run changes besides classes, videos, tracks and suggestions. `Record` describes each."""

    options: dict[str, Any]
    embedding_models: list[str]
    failed: list[Failure]
    last_track: int
    hinted: list[Key]
    model: Key | None
    trace: dict[str, list[float]]


class Edit(Entry):
    """What an edit replaced; None for what it created."""

    label: str
    by_run: bool = False  # and so no work of the user's
    classes: dict[int, ObjectClass | None]
    tracks: dict[int, Track | None]
    videos: dict[Name, Video | None]
    suggestions: dict[int, Suggestion | None] = {}
    layers: dict[Name, tuple[Layer, ...]] = {}  # all but the first, of videos in which nothing else changed
    state: RunState | None = None


@dataclass
class Record:
    options: dict[str, Any] = field(default_factory=dict)  # the last run's
    embedding_models: list[str] = field(default_factory=list)  # whose embeddings it holds
    classes: dict[int, ObjectClass] = field(default_factory=dict)
    videos: dict[str, Video] = field(default_factory=dict)
    tracks: dict[int, Track] = field(default_factory=dict)
    suggestions: dict[int, Suggestion] = field(default_factory=dict)
    failed: list[Failure] = field(default_factory=list)
    last_track: int = 0  # the highest id that a track or suggestion has had
    history: list[Edit] = field(default_factory=list)
    undone: list[Edit] = field(default_factory=list)  # what redo puts back, the last one first
    hinted: list[str] = field(default_factory=list)  # keys of the hints that have been applied
    stale: dict[str, tuple[int, int]] = field(default_factory=dict)  # frames whose PNG files await redrawing
    model: str | None = None  # the key of the vocabulary and of the classes that `apply` handed down
    trace: dict[str, list[float]] = field(default_factory=dict)

    def copy(self) -> Record:
        return Record(**{name: copy(value) for name, value in vars(self).items()})

    def differs_from(self, other: Record) -> bool:
        """In more than which PNG files are up to date."""
        return replace(self, stale={}) != replace(other, stale={})

    def is_shown(self, track: Track) -> bool:
        return not track.dropped and self.classes[track.class_id].shown

    def shown_tracks(self) -> list[Track]:
        shown = {entry.id for entry in self.classes.values() if entry.shown}
        tracks = map(self.tracks.__getitem__, sorted(self.tracks))
        return [track for track in tracks if track.class_id in shown and not track.dropped]

    def is_open(self, suggestion: Suggestion) -> bool:
        return not suggestion.dismissed and (not suggestion.class_id or self.classes[suggestion.class_id].shown)

    def open_suggestions(self) -> list[Suggestion]:
        return [each for _, each in sorted(self.suggestions.items()) if self.is_open(each)]

    def has_user_edits(self) -> bool:
        return any(not edit.by_run for edit in self.history)

    def edited_videos(self) -> set[str]:
        """The videos in which a user has changed or judged something."""
        return (
            {track.video for track in self.tracks.values() if track.edited}
            | {each.video for each in self.suggestions.values() if each.dismissed}
            | {video.name for video in self.videos.values() if video.reviewed}
        )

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
        self.classes[number] = ObjectClass(id=number, name=name or f"class {number}", named_by="user" if name else None)
        return number

    def new_id(self) -> int:
        self.last_track += 1
        return self.last_track

    def add_track(self, **values: Any) -> int:
        number = self.new_id()
        self.tracks[number] = Track(**{"found_as": values["class_id"], **values, "id": number})
        return number


class Stored(RunState):
    """The layout of the file."""

    format_version: int
    classes: list[ObjectClass]
    videos: list[Video]
    tracks: list[Track]
    suggestions: list[Suggestion]
    hidden_classes: list[ObjectClass]
    hidden_tracks: list[Track]
    hidden_suggestions: list[Suggestion]
    history: list[Edit]
    undone: list[Edit]
    stale: dict[Name, tuple[int, int]]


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
        if content["format_version"] == 1:
            content = from_format_1(content)
        return _record_of(Stored(**content))
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise CosegError(f"{path} is damaged or not coseg's; restore it, or run into a new folder") from error


def _record_of(stored: Stored) -> Record:
    record = Record(**{name: getattr(stored, name) for name in vars(Record())})
    record.classes = {c.id: c for c in sorted(stored.classes + stored.hidden_classes, key=lambda c: c.id)}
    record.videos = {video.name: video for video in stored.videos}
    record.tracks = {track.id: track for track in stored.tracks + stored.hidden_tracks}
    record.suggestions = {each.id: each for each in stored.suggestions + stored.hidden_suggestions}
    entries: list[Track | Suggestion] = [*record.tracks.values(), *record.suggestions.values()]
    for entry in entries:
        if entry.video not in record.videos or (entry.class_id and entry.class_id not in record.classes):
            raise ValueError("a track has no class or no video")
    return record


def write_record(folder: Path, record: Record) -> None:
    shown = record.shown_tracks()
    lists: dict[str, Sequence[Entry]] = {
        "classes": record.shown_classes(),
        "videos": [video for _, video in sorted(record.videos.items())],
        "tracks": shown,
        "suggestions": record.open_suggestions(),
        "hidden_classes": [entry for entry in record.classes.values() if not entry.shown],
        "hidden_tracks": [record.tracks[n] for n in sorted(record.tracks.keys() - {track.id for track in shown})],
        "hidden_suggestions": [each for each in record.suggestions.values() if not record.is_open(each)],
        "history": record.history,
        "undone": record.undone,
    }
    rest = Stored(format_version=FORMAT_VERSION, **{**vars(record), **{name: [] for name in lists}})
    texts = {name: _json(value) for name, value in rest.model_dump().items()}
    texts |= {name: f"[{','.join(entry.as_json() for entry in entries)}]" for name, entries in lists.items()}
    write_text(folder / RECORD, "{" + ",".join(f'"{name}":{text}' for name, text in texts.items()) + "}")
