"""A user's clicks, boxes and brush strokes, as masks and then as a mend or a new object."""

import contextlib
import threading
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import cv2
import numpy as np
from pydantic import BaseModel, Field

from coseg.api import Result
from coseg.corrections import quiet
from coseg.errors import CosegError, UsageError
from coseg.files import Array
from coseg.methods import make_method
from coseg.models import graphs, store
from coseg.pipeline import pointing
from coseg.pipeline.mend import prepare
from coseg.pipeline.pointing import LONGEST, Pointer, search_options
from coseg.pipeline.steps import Progress
from coseg.result.edits import find_track

if TYPE_CHECKING:
    from coseg.methods.hybrid.prompting import Outliner

Pixel = Annotated[float, Field(ge=0, le=1e6)]


class Stroke(BaseModel):
    points: Annotated[list[tuple[Pixel, Pixel]], Field(min_length=1)]
    radius: Annotated[float, Field(gt=0, le=10_000)]
    erases: bool = False


class Prompt(BaseModel):
    """All that a user has drawn in one frame."""

    frame: int
    points: list[tuple[float, float]] = []
    without: list[tuple[float, float]] = []
    box: tuple[float, float, float, float] | None = None
    strokes: list[Stroke] = []


class Drawing(BaseModel):
    video: str
    track: int = 0  # to mend; 0 adds an object
    prompts: Annotated[list[Prompt], Field(min_length=1)]
    first: int | None = None
    last: int | None = None
    name: str | None = None
    everywhere: bool = False


class Easel:
    """Keeps SAM's view of the last few frames, so that further clicks are quick."""

    def __init__(self, result: Result, models: Path | None) -> None:
        self.result, self.models, self.options = result, models, search_options(result, models)
        self._lock = threading.Lock()
        self._outliner = lru_cache(maxsize=4)(self._make_outliner)

    def _make_outliner(self, name: str, key: str, index: int, shape: tuple[int, int]) -> Outliner:
        self.result.check_source(self.result.video(name))
        prepare(self.options, quiet)
        (picture,) = self.result.pictures(name, [index], LONGEST)
        outliner = pointing.make_outliner(self.options, picture, shape)
        outliner.prepare()
        return outliner

    def _outliner_for(self, result: Result, pointer: Pointer) -> Outliner:
        with self._lock:
            self.result = result
            return self._outliner(
                pointer.video, result.video(pointer.video).layers[0].key, pointer.index, pointer.shape
            )

    def warm_up(self, result: Result, name: str, frame: int) -> None:
        """Ahead of a click, if the networks are at hand."""
        models = make_method(self.options).models
        with contextlib.suppress(CosegError):  # the click will tell
            if store.is_complete(models) and not graphs.missing_graphs(models):
                self._outliner_for(result, Pointer.at(result, name, frame, None, None))

    def mask_of(self, result: Result, drawing: Drawing, prompt: Prompt) -> Array:
        """(H, W) bool. Strokes change the outline that clicks give, or else the track's own mask."""
        track = drawing.track and find_track(result.record, drawing.track).id
        pointer = Pointer.at(result, drawing.video, prompt.frame, prompt.points, prompt.box, prompt.without)
        if pointer.points or pointer.box or pointer.without:
            mask = pointing.outlined(result, self._outliner_for(result, pointer), pointer, track)
            pixels = mask.pixels_in((0, 0, *pointer.size)).astype(np.uint8)
        else:
            pixels = (result.instances[drawing.video][pointer.index] == (track or -1)).astype(np.uint8)
        for stroke in prompt.strokes:
            line = np.array([stroke.points[0], *stroke.points], np.int32)
            cv2.polylines(pixels, [line], False, int(not stroke.erases), max(1, round(2 * stroke.radius)))
        return pixels > 0

    def apply(self, drawing: Drawing, result: Result, progress: Progress) -> None:
        masks = {prompt.frame: self.mask_of(result, drawing, prompt) for prompt in drawing.prompts}
        if empty := [frame for frame, mask in masks.items() if not mask.any()]:
            raise UsageError(f"nothing is drawn in frame {empty[0]}; draw there, or clear that frame")
        track = drawing.track
        work: dict[str, Any] = {"models": self.models, "progress": progress}
        with result.editing(f"mend track {track}" if track else "add an object"):
            for frame, mask in masks.items():
                if track:
                    result.mend(track, frame, mask=mask, first=drawing.first, last=drawing.last, **work)
                else:
                    name, everywhere = drawing.name, drawing.everywhere
                    track = result.add_object(drawing.video, frame, name=name, mask=mask, everywhere=everywhere, **work)
