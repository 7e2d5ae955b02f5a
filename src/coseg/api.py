"""What Python programs call."""

import logging
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coseg.errors import UsageError
from coseg.options import ANALYSIS, LINK, OF_THE_FOOTAGE, RENDER, ExportOptions, Options
from coseg.pipeline.compatibility import mismatch
from coseg.pipeline.editor import Editor
from coseg.pipeline.inputs import Inputs
from coseg.pipeline.pointing import Pointer, add_object, steps_for
from coseg.pipeline.rerun import Changes
from coseg.pipeline.run import run
from coseg.pipeline.steps import Progress
from coseg.result import edits
from coseg.result.folder import running_mark
from coseg.result.record import read_record
from coseg.review.report import contact_sheet

if TYPE_CHECKING:
    from coseg.evaluate.given import Given
    from coseg.evaluate.scores import Scores
    from coseg.export.selection import Notes

logger = logging.getLogger("coseg")

Place = str | os.PathLike[str]
Class = int | str  # an id or a name


def _quiet(step: str, done: int, total: int) -> None:
    pass


def _absolute(place: Place) -> Path:
    return Path(place).expanduser().absolute()


class Result(Editor):
    """A result folder. Each edit is saved at once, and `with result.editing():` makes several into one.

    `masks[name][i]` holds class ids and `instances[name][i]` track ids, both (H, W), and `boxes[name][i]` a
    `Box` for each track. `i` counts the frames that were used; `video(name).frames[i]` is the source's number.
    """

    changes = Changes()  # what the run that returned this result did

    def __repr__(self) -> str:
        return f"<Result {self.path}: {len(self.videos)} videos, {self.n_classes} classes, {len(self.tracks)} tracks>"

    def _repr_html_(self) -> str:
        return contact_sheet(self)

    def table(self) -> list[dict[str, Any]]:
        """A row for each track, as `pandas.DataFrame` takes them."""
        return [
            {
                "track": track.id,
                "video": track.video,
                "class_id": track.class_id,
                "class": self.record.classes[track.class_id].name,
                "first_frame": self.video(track.video).frames[track.first],
                "last_frame": self.video(track.video).frames[track.last],
                "frames": track.length,
                "confidence": track.confidence,
                "reviewed": track.reviewed,
            }
            for track in self.tracks
        ]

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
        progress: Progress = _quiet,
    ) -> int:
        """Segment what is at `points` or in `box`, track it, and look for it in the other videos.

        Places are pixels in the source's `frame`; `without` are points outside the object. Returns its track.
        """
        pointer = Pointer.at(self, video, frame, points, box, without)
        with self.editing("add an object"), steps_for(self, models, progress) as steps:
            return add_object(self, steps, pointer, name, everywhere)

    def export(self, format: str, out: Place, *, progress: Progress = _quiet, **options: Any) -> "Notes":
        """Write a data set into the new or empty folder `out`. Returns what the user should know about it."""
        from coseg.export import export

        return export(self, _absolute(out), ExportOptions.given(format=format, **options), progress)

    def evaluate(
        self,
        truth: "Place | Given | None" = None,
        instances: "Place | Given | None" = None,
        tracks: Place | None = None,
    ) -> "Scores":
        """Score against true classes, true individuals, or `tracks` in MOTChallenge's format."""
        from coseg.evaluate.scores import evaluate

        masks = [_absolute(each) if isinstance(each, str | os.PathLike) else each for each in (truth, instances)]
        return evaluate(self, masks[0], masks[1], _absolute(tracks) if tracks else None)


def _run(inputs: Inputs, out: Place | None, *how: Any) -> Result:
    folder = Path(tempfile.mkdtemp(prefix="coseg-")) if out is None else _absolute(out)
    record, changes = run(inputs, folder, *how)
    result = Result(folder, record)
    result.changes = changes
    return result


def segment(
    inputs: Inputs, out: Place | None = None, *, scheduler: Any = None, progress: Progress = _quiet, **options: Any
) -> Result:
    """Find the objects and classes of `inputs`, with the options of `coseg run`.

    `inputs` are paths or (T, H, W, 3) uint8 RGB arrays, or a mapping from names to them. Without `out`, the
    result goes to a new temporary folder. `scheduler` is a Dask client or a scheduler's address.
    """
    return _run(inputs, out, Options.given(**options), progress, scheduler)


def apply(
    result: Result | Place,
    inputs: Inputs,
    out: Place | None = None,
    *,
    scheduler: Any = None,
    progress: Progress = _quiet,
    **options: Any,
) -> Result:
    """Label new `inputs` with the ids, names and edits of `result`, whose videos are not needed."""
    applied = load(result.path if isinstance(result, Result) else result)
    if out is not None and _absolute(out).resolve() == applied.path.resolve():
        raise UsageError(f"{out} is the result that is applied; give a new folder, or add videos with `coseg run`")
    inherited = {
        name: applied.options.get(name)
        for name in Options.model_fields
        if Options.step_of(name) in (ANALYSIS, LINK, RENDER) and name not in OF_THE_FOOTAGE
    }
    chosen = Options.given(**{**inherited, **{name: value for name, value in options.items() if value is not None}})
    if fault := mismatch(applied.record, chosen):
        raise UsageError(f"{applied.path} {fault}")
    return _run(inputs, out, chosen, progress, scheduler, applied)


def load(out: Place) -> Result:
    """Open a result folder."""
    folder = _absolute(out)
    result = Result(folder, read_record(folder))
    if running_mark(folder).exists():
        logger.warning("%s: a run that adds to it has not finished; this is the result from before that run", folder)
    elif result.record.stale:
        logger.warning("%s: masks/ does not show the last edits yet; the next edit or run draws them", folder)
    return result
