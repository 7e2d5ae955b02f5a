"""The methods of a result that change it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from coseg.pipeline.editor import Editor
from coseg.pipeline.pointing import Pointer, add_object, steps_for
from coseg.pipeline.steps import Progress
from coseg.result import edits

Place = str | os.PathLike[str]
Class = int | str  # an id or a name


def quiet(step: str, done: int, total: int) -> None:
    pass


def absolute(place: Place) -> Path:
    return Path(place).expanduser().absolute()


class Corrections(Editor):
    def rename(self, which: Class, name: str) -> None:
        with self.editing(f"rename class {which}") as record:
            edits.rename(record, which, name)

    def merge(self, *classes: Class) -> None:
        """The first class takes the tracks of the others."""
        with self.editing("merge classes") as record:
            edits.merge(record, classes)

    def drop(self, *classes: Class) -> None:
        with self.editing("drop classes") as record:
            edits.drop(record, classes)

    def split(self, which: Class, into: int | None = None, examples: Sequence[int] = ()) -> list[int]:
        """Split a class by appearance, `into` a number of classes or around `examples`. Returns their ids."""
        with self.editing(f"split class {which}"):
            return edits.split(self, which, into, examples)

    def move(self, tracks: int | Iterable[int], to: Class) -> int:
        """Give tracks another class; a new name makes one. Returns its id."""
        with self.editing("move tracks") as record:
            named = isinstance(to, str) and not to.strip().isdecimal()
            class_id = edits.class_called(record, str(to)) if named else edits.find_class(record, to).id
            edits.move(record, tracks if isinstance(tracks, Iterable) else [tracks], class_id)
        return class_id

    def drop_tracks(self, *tracks: int) -> None:
        with self.editing("drop tracks") as record:
            edits.drop_tracks(record, tracks)

    def cut(self, track: int, frame: int) -> int:
        """From the source's `frame` on, the track becomes a new one. Returns its id."""
        with self.editing(f"cut track {track}") as record:
            return edits.cut(record, track, frame)

    def join(self, *tracks: int) -> None:
        """The first track takes the frames of the others."""
        with self.editing("join tracks") as record:
            edits.join(record, tracks)

    def delete_frames(self, track: int, first: int, last: int) -> None:
        """Take the source's frames `first` to `last`, both included, out of a track."""
        with self.editing(f"delete frames of track {track}") as record:
            edits.delete_frames(record, track, first, last)

    def swap(self, first: int, second: int, frame: int) -> None:
        """From the source's `frame` on, each of two tracks takes the other's masks."""
        with self.editing(f"swap tracks {first} and {second}") as record:
            edits.swap(record, first, second, frame)

    def accept(self, *suggestions: int) -> None:
        """Make suggestions tracks, under the same ids. One that has no class opens one."""
        with self.editing("accept suggestions") as record:
            edits.accept(record, suggestions)

    def dismiss(self, *suggestions: int) -> None:
        with self.editing("dismiss suggestions") as record:
            edits.dismiss(record, suggestions)

    def remove_video(self, *names: str) -> None:
        """Take videos out of the result. Their sources are left alone."""
        with self.editing("remove videos"):
            edits.remove_videos(self, names)

    def mark_video_reviewed(self, *names: str, reviewed: bool = True) -> None:
        """Mark whole videos, with their tracks and their empty frames."""
        with self.editing("mark videos"):
            for name in names:
                edits.mark_video_reviewed(self, name, reviewed)

    def mark_reviewed(self, *tracks: int, reviewed: bool = True) -> None:
        with self.editing("mark tracks") as record:
            edits.mark_reviewed(record, tracks, reviewed)

    def add_object(
        self,
        video: str,
        frame: int,
        points: Sequence[tuple[float, float]] = (),
        box: tuple[float, float, float, float] | None = None,
        name: str | None = None,
        *,
        without: Sequence[tuple[float, float]] = (),
        everywhere: bool = True,
        models: Place | None = None,
        progress: Progress = quiet,
    ) -> int:
        """Segment what is at `points` or in `box`, track it, and look for it in the other videos.

        Places are pixels in the source's `frame`; `without` are points outside the object. Returns its track.
        """
        pointer = Pointer.at(self, video, frame, points, box, without)
        with self.editing("add an object"), steps_for(self, models, progress) as steps:
            return add_object(self, steps, pointer, name, everywhere)
