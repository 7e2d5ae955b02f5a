"""The methods of a result that change it."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

from coseg.files import Array
from coseg.keywords import keyword_errors
from coseg.pipeline.adding import add_object, steps_for
from coseg.pipeline.editor import Editor
from coseg.pipeline.mend import frame_range, mend, prepare, seed_of
from coseg.pipeline.pointing import Pointer, search_options
from coseg.pipeline.spreading import Shot
from coseg.pipeline.steps import Progress
from coseg.result import edits
from coseg.result.changes import Change, changes_between

Place = str | os.PathLike[str]
Points = Sequence[tuple[float, float]]
Corners = tuple[float, float, float, float]  # left, top, right and bottom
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
            named = isinstance(to, str) and not to.strip().isdecimal()  # `find_class` knows a class named "1"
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

    @keyword_errors()
    def mend(
        self,
        track: int,
        frame: int,
        points: Points | None = None,
        without: Points | None = None,
        box: Corners | None = None,
        mask: Array | None = None,
        first: int | None = None,
        last: int | None = None,
        *,
        models: Place | None = None,
        progress: Progress = quiet,
    ) -> list[Change]:
        """Redraw a track from `points` on it, points that are not (`without`), a `box`, or an (H, W) `mask`.

        With none of these, its own mask in the source's `frame` is taken. The change spreads from `first` to `last`,
        or by default until the new masks agree with the old. Returns what has changed.
        """
        with self.editing(f"mend track {track}") as record:
            before, own = record.copy(), edits.find_track(record, track)
            pointer = Pointer.at(self, own.video, frame, points, box, without)
            start, stop = frame_range(self.video(own.video), pointer, first, last)
            shot, options = Shot(self, pointer), search_options(self, models)
            prepare(options, progress)
            mend(shot, options, own, seed_of(shot, options, mask, track), progress, start, stop)
            return changes_between(before, record)

    @keyword_errors()
    def add_object(
        self,
        video: str,
        frame: int,
        points: Points | None = None,
        box: Corners | None = None,
        name: str | None = None,
        *,
        without: Points | None = None,
        mask: Array | None = None,
        everywhere: bool = True,
        models: Place | None = None,
        progress: Progress = quiet,
    ) -> int:
        """Follow the individual at `points`, in `box` or in `mask`, and look for its kind in the other videos.

        Places are pixels in the source's `frame`; `without` are points outside the object. `name` is its class,
        which is made if need be. If a track already is that object, it is mended. Returns the track.
        """
        with self.editing("add an object"), steps_for(self, models, progress) as steps:
            pointer = Pointer.at(self, video, frame, points, box, without)
            return add_object(self, steps, pointer, name, everywhere, mask)
