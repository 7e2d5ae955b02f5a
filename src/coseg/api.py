"""What Python programs call."""

import logging
import os
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from coseg.corrections import Corrections, Place, absolute, quiet
from coseg.errors import UsageError
from coseg.files import Array
from coseg.keywords import keyword_errors
from coseg.methods.plugins import options_of
from coseg.naming.classes import give_names, propose_names
from coseg.naming.lists import Names, read_names
from coseg.options import ANALYSIS, LINK, OF_THE_FOOTAGE, RENDER, ExportOptions
from coseg.pipeline.compatibility import mismatch
from coseg.pipeline.inputs import Inputs
from coseg.pipeline.numbering import index_of
from coseg.pipeline.pointing import search_options
from coseg.pipeline.rerun import Changes
from coseg.pipeline.run import run
from coseg.pipeline.steps import Progress
from coseg.report.page import contact_sheet
from coseg.result.folder import running_mark
from coseg.result.record import read_record

if TYPE_CHECKING:
    import supervision

    from coseg.evaluate.given import Given
    from coseg.evaluate.scores import Scores
    from coseg.export.selection import Notes

logger = logging.getLogger("coseg")


class Result(Corrections):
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

    @keyword_errors()
    def name(
        self, names: Names | None = None, *, models: Place | None = None, progress: Progress = quiet
    ) -> dict[int, str]:
        """Name the classes that have no name, as one edit. Returns the new names by class id.

        `names` are the user's own: a list, words with commas between them, or a file. They also replace the names
        that the model gave before.
        """
        own = () if names is None else read_names(names)
        proposals = propose_names(self, own, search_options(self, models).models, progress)
        with self.editing("name classes") as record:
            return give_names(record, proposals)

    def index_of(self, name: str, frame: int) -> int:
        """The `i` of the source's `frame`, which is how edits, exports and the pages count."""
        return index_of(self.video(name), frame)

    def _checked(self, name: str, i: int) -> int:
        count = len(self.video(name).frames)
        if not -count <= i < count:
            raise UsageError(f"{name} has no i={i}; give 0 to {count - 1}, or use index_of for a source's frame number")
        return i % count

    def track_masks(self, name: str, i: int) -> dict[int, Array]:
        """An (H, W) bool mask for each track that shows in a video's `i`th frame, by the track's id."""
        runs = self.runs(name, self._checked(name, i))
        tracks = runs.image()
        return {extent.label: tracks == extent.label for extent in runs.extents()}

    def detections(self, name: str, i: int) -> "supervision.Detections":
        """The tracks in a video's `i`th frame, with their boxes, masks, confidence, classes and ids."""
        from coseg.export.detections import as_detections

        i = self._checked(name, i)
        return as_detections(self.record, self.boxes[name][i], self.instances[name][i])

    @keyword_errors()
    def overlay(self, name: str, i: int) -> Array:
        """A video's `i`th frame with its tracks drawn on it, as (H, W, 3) uint8 RGB."""
        from coseg.export.overlay import draw_overlay

        i = self._checked(name, i)
        self.check_source(self.video(name))
        (picture,) = self.pictures(name, [i])
        return draw_overlay(self.record, self.runs(name, i), picture)

    @keyword_errors()
    def export(self, format: str, out: Place, *, progress: Progress = quiet, **options: Any) -> "Notes":
        """Write a data set into the new or empty folder `out`. Returns what the user should know about it."""
        from coseg.export import export

        return export(self, absolute(out), ExportOptions.given(format=format, **options), progress)

    def evaluate(
        self,
        truth: "Place | Given | None" = None,
        instances: "Place | Given | None" = None,
        tracks: Place | None = None,
    ) -> "Scores":
        """Score against true classes, true individuals, or `tracks` in MOTChallenge's format."""
        from coseg.evaluate.scores import evaluate

        masks = [absolute(each) if isinstance(each, str | os.PathLike) else each for each in (truth, instances)]
        return evaluate(self, masks[0], masks[1], absolute(tracks) if tracks else None)


def _run(inputs: Inputs, out: Place | None, *how: Any) -> Result:
    folder = Path(tempfile.mkdtemp(prefix="coseg-")) if out is None else absolute(out)
    record, changes = run(inputs, folder, *how)
    result = Result(folder, record)
    result.changes = changes
    return result


@keyword_errors()
def segment(
    inputs: Inputs, out: Place | None = None, *, scheduler: Any = None, progress: Progress = quiet, **options: Any
) -> Result:
    """Find the objects and classes of `inputs`, with the options of `coseg run`.

    `inputs` are paths or (T, H, W, 3) uint8 RGB arrays, or a mapping from names to them. Without `out`, the
    result goes to a new temporary folder. `scheduler` is a Dask client or a scheduler's address.
    """
    return _run(inputs, out, options_of(options.get("method")).given(**options), progress, scheduler)


@keyword_errors()
def apply(
    result: Result | Place,
    inputs: Inputs,
    out: Place | None = None,
    *,
    scheduler: Any = None,
    progress: Progress = quiet,
    **options: Any,
) -> Result:
    """Label new `inputs` with the ids, names and edits of `result`, whose videos are not needed."""
    applied = load(result.path if isinstance(result, Result) else result)
    if out is not None and absolute(out).resolve() == applied.path.resolve():
        raise UsageError(f"{out} is the result that is applied; give a new folder, or add videos with `coseg run`")
    declared = options_of(applied.options["method"])
    inherited = {
        name: applied.options.get(name)
        for name in declared.model_fields
        if declared.step_of(name) in (ANALYSIS, LINK, RENDER) and name not in OF_THE_FOOTAGE
    }
    chosen = declared.given(**{**inherited, **{name: value for name, value in options.items() if value is not None}})
    if fault := mismatch(applied.record, chosen):
        raise UsageError(f"{applied.path} {fault}")
    return _run(inputs, out, chosen, progress, scheduler, applied)


def load(out: Place) -> Result:
    """Open a result folder."""
    folder = absolute(out)
    result = Result(folder, read_record(folder))
    if running_mark(folder).exists():
        logger.warning("%s: a run that adds to it has not finished; this is the result from before that run", folder)
    elif result.record.stale:
        logger.warning("%s: masks/ does not show the last edits yet; the next edit or run draws them", folder)
    return result
