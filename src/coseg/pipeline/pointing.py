"""What a user points at in one frame, and the mask that it means among the tracks that are there."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array
from coseg.media.source import Size
from coseg.options import Options
from coseg.pipeline.numbering import index_of
from coseg.resources import usable_cores
from coseg.result.snapshot import Snapshot
from coseg.result.trails import AREA, INDEX, trail_of
from coseg.vision.masks import Mask
from coseg.vision.regions import within

if TYPE_CHECKING:
    from coseg.methods.hybrid.prompting import Outliner

LONGEST = 1280  # the side of the pictures in which a user's object is outlined and followed
SAME_OBJECT = 0.75  # the IoU from which a mask is a track's own object, and not a part of it
USUAL = 100  # of a track's frames, the nearest to a click, which tell how large it is
PAINTED_OVER = 0.25  # the share of a user's mask in a track from which it is meant to take pixels from that track


@dataclass(frozen=True)
class Pointer:
    """Points and a box, in the pixels of one frame."""

    video: str
    index: int
    size: Size
    points: tuple[tuple[float, ...], ...]
    box: tuple[float, ...] | None
    without: tuple[tuple[float, ...], ...]

    @classmethod
    def checked(
        cls,
        video: str,
        index: int,
        size: Size,
        points: Sequence[Sequence[float]] | None,
        box: Sequence[float] | None,
        without: Sequence[Sequence[float]] | None = None,
    ) -> Self:
        try:
            inside, outside = _places(points), _places(without)
            corners = None if box is None else tuple(np.reshape(box, 4).astype(float).tolist())
        except TypeError, ValueError:
            raise UsageError("give points as [(x, y), ...] and a box as (left, top, right, bottom)") from None
        for x, y in (*inside, *outside):
            if not (0 <= x < size[0] and 0 <= y < size[1]):
                raise UsageError(f"the point {x:g}, {y:g} is outside the {size[0]}x{size[1]} frame; give pixels")
        if corners and not (0 <= corners[0] < corners[2] <= size[0] and 0 <= corners[1] < corners[3] <= size[1]):
            raise UsageError(f"the box is empty or leaves the {size[0]}x{size[1]} frame; give left, top, right, bottom")
        return cls(video, index, size, inside, corners, outside)

    @classmethod
    def at(cls, result: Snapshot, name: str, frame: int, *places: Any) -> Self:
        """By the source's frame number, with the last arguments of `checked`."""
        index = index_of(result.video(name), frame)
        height, width = result.runs(name, index).shape
        return cls.checked(name, index, (width, height), *places)

    @property
    def shape(self) -> tuple[int, int]:
        return self.size[1], self.size[0]


def _places(points: Sequence[Sequence[float]] | None) -> tuple[tuple[float, float], ...]:
    return () if points is None else tuple((float(x), float(y)) for x, y in points)


def search_options(result: Snapshot, models: Any) -> Options:
    """The run's options, as far as this machine allows: the result may have been made on another."""
    options = result.options
    folders = {name: options[name] for name in ("models", "cache") if options[name] and Path(options[name]).is_dir()}
    return Options.given(
        quality=options.get("quality"),
        device="cpu" if options["device"] == "cpu" else "auto",  # which takes the GPU if there is one
        models=models or folders.get("models"),
        cache=folders.get("cache"),
        workers=options["workers"] and min(options["workers"], usable_cores()),
    )


def make_outliner(options: Options, picture: Array, shape: tuple[int, int]) -> Outliner:
    from coseg.methods.hybrid.prompting import Outliner

    return Outliner(options, picture, shape)


def shares_of(labels: Array, mask: Mask) -> dict[int, float]:
    """The share of a mask that each track holds. The mask lies within the frame."""
    tracks, counts = np.unique(labels[within(mask.box)][mask.pixels], return_counts=True)
    return {track: count / mask.area for track, count in zip(tracks.tolist(), counts.tolist(), strict=True) if track}


def hosts_of(labels: Array, mask: Mask) -> set[int]:
    """The tracks that a user's mask is painted over."""
    return {track for track, share in shares_of(labels, mask).items() if share >= PAINTED_OVER}


def same_object(labels: Array, mask: Mask) -> int:
    """The track that has nearly this mask already, or 0."""
    return next((track for track in hosts_of(labels, mask) if mask.iou(Mask.of(labels == track)) >= SAME_OBJECT), 0)


def fitted(labels: Array, mask: Mask, yielding: Collection[int]) -> Mask:
    """A mask less what lies outside the frame, and less the pixels of all tracks but the `yielding`."""
    left, top, right, bottom = np.clip(mask.box, 0, labels.shape[::-1] * 2).tolist()
    window = left, top, right, bottom
    pixels = mask.pixels_in(window) & np.isin(labels[within(window)], [0, *yielding])
    return Mask.of(pixels, left, top) if pixels.any() else Mask.of(np.zeros((1, 1), bool))


def _usual_area(result: Snapshot, pointer: Pointer, track: int) -> float:
    trail = trail_of(result.path, result.video(pointer.video), result.record.tracks[track].spans)
    nearest = np.argsort(np.abs(trail[:, INDEX] - pointer.index))[:USUAL]
    return float(np.median(trail[nearest, AREA]))


def clicked_track(result: Snapshot, pointer: Pointer) -> int:
    """The track that all clicks are on, if nothing else is given, or 0."""
    labels = result.instances[pointer.video][pointer.index]
    tracks = {int(labels[int(y), int(x)]) for x, y in pointer.points}
    return tracks.pop() if len(tracks) == 1 and not (pointer.box or pointer.without) else 0


def outlined(result: Snapshot, outliner: Outliner, pointer: Pointer, track: int = 0) -> Mask:
    """The mask that clicks and a box mean, for a `track` or a new object. Its neighbours keep their pixels."""
    labels, points, box = result.instances[pointer.video][pointer.index], pointer.points, pointer.box
    if track and not points and not box and (labels == track).any():  # only what is not part of it was given
        box = Mask.of(labels == track).box
    if not points and not box:
        raise UsageError("give a point on the object, or a box around it")
    found = outliner.outline(points, pointer.without, box, _usual_area(result, pointer, track) if track else None)
    mask = found and fitted(labels, found.mask, np.unique(labels[within(found.mask.box)]).tolist())
    if mask and mask.area:
        mask = fitted(labels, mask, {track, *hosts_of(labels, mask), *(labels[int(y), int(x)] for x, y in points)})
    if not mask or not mask.area:
        raise UsageError("no object was found there; draw a box around it")
    return mask


def given_mask(pointer: Pointer, pixels: Array) -> Mask:
    if pointer.points or pointer.box or pointer.without:
        raise UsageError("give either a mask, or points and a box")
    if np.shape(pixels) != pointer.shape:
        raise UsageError(f"the mask's shape is {np.shape(pixels)}; give one of the frame's, {pointer.shape}")
    if not np.any(pixels):
        raise UsageError("the mask is empty; to take a track out of some frames, delete those frames")
    return Mask.of(np.asarray(pixels) != 0)
