"""Adding an object that a user points at: the same three steps, for that object alone, as a layer of masks."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from coseg.errors import CosegError, InputError, UsageError
from coseg.files import Array, digest, save_arrays
from coseg.media.source import Size
from coseg.methods import make_method
from coseg.methods.base import Known
from coseg.options import Options
from coseg.pipeline import preflight
from coseg.pipeline.assemble import by_piece, confidence_of
from coseg.pipeline.cache import Cache, cache_folder
from coseg.pipeline.chunks import plan_chunks
from coseg.pipeline.steps import Item, Progress, Steps
from coseg.pipeline.workers import LocalWorkers, usable_cores
from coseg.result import edits
from coseg.result.embeddings import class_model
from coseg.result.folder import data_folder
from coseg.result.layers import INDEX, stored_runs
from coseg.result.record import Video
from coseg.result.snapshot import Snapshot, position
from coseg.result.spans import Span, middle
from coseg.vision.regions import iou, resample, share_inside

if TYPE_CHECKING:
    from coseg.methods.hybrid.search import Search

SAME_OBJECT = 0.5  # IoU from which a new mask takes an old track's place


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
        points: Sequence[Sequence[float]],
        box: Sequence[float] | None,
        without: Sequence[Sequence[float]] = (),
    ) -> Self:
        if not points and not box:
            raise UsageError("give a point on the object, or a box around it")
        for x, y in (*points, *without):
            if not (0 <= x < size[0] and 0 <= y < size[1]):
                raise UsageError(f"the point {x:g}, {y:g} is outside the {size[0]}x{size[1]} frame; give pixels")
        if box and not (0 <= box[0] < box[2] <= size[0] and 0 <= box[1] < box[3] <= size[1]):
            raise UsageError(f"the box is empty or leaves the {size[0]}x{size[1]} frame; give left, top, right, bottom")
        return cls(video, index, size, tuple(map(tuple, points)), tuple(box or ()) or None, tuple(map(tuple, without)))

    @classmethod
    def at(cls, result: Snapshot, name: str, frame: int, *places: Any) -> Self:
        """By the source's frame number, with the last arguments of `checked`."""
        video = result.video(name)
        if frame not in video.frames:
            raise UsageError(f"{name} has no frame {frame}; its frames are {video.frames[0]} to {video.frames[-1]}")
        index = position(video, frame)
        height, width = result.runs(name, index).shape
        return cls.checked(name, index, (width, height), *places)


@dataclass(kw_only=True)
class _SearchSteps(Steps):
    """A search takes the first video for the example's, so it cannot go on without that one."""

    example: Item

    def fail(self, item: Item, error: InputError) -> None:
        if item is self.example:
            raise CosegError(f"{item.source.path}: {error}")
        super().fail(item, error)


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


@contextmanager
def steps_for(result: Snapshot, models: Any, progress: Progress) -> Iterator[Steps]:
    options = search_options(result, models)
    cache = Cache(cache_folder(result.path, options.cache))
    with closing(LocalWorkers(options.workers)) as workers:
        yield Steps(result.path, make_method(options), workers, cache, progress)


def outline(options: Options, picture: Array, pointer: Pointer) -> "Search":
    """A search for what `pointer` points at in `picture`."""
    from coseg.methods.hybrid.search import Search, make_prompt

    return Search(options, picture, make_prompt(pointer.size, pointer.points, pointer.box, pointer.without))


def _item(result: Snapshot, video: Video) -> Item:
    item = Item(result.source(video), name=video.name, fingerprint=video.fingerprint)
    item.frames = result.frame_rows(video)
    item.chunks = plan_chunks(item.source, video.fingerprint, item.frames, skips_still=True)
    return item


def add_object(result: Snapshot, steps: Steps, pointer: Pointer, name: str | None, everywhere: bool) -> int:
    """Enter the object, and others of its kind that no track holds, into `result.record`. Returns its track."""
    name = edits.clean_name(name) if name else None
    result.check_source(result.video(pointer.video))
    preflight.prepare_models(steps.method.models, steps.method.options.device, steps.progress)
    (picture,) = result.pictures(pointer.video, [pointer.index], steps.method.longest)
    search = outline(steps.method.options, picture, pointer)
    own = _item(result, result.video(pointer.video))
    place = max(n for n, chunk in enumerate(own.chunks) if chunk.start <= pointer.index)
    search.learn(picture, place, int(own.chunks[place].shown[pointer.index - own.chunks[place].start]))
    others = [v for v in result.videos if everywhere and v.name != own.name and result.fault_of(v) == ""]
    steps = _SearchSteps(**vars(replace(steps, method=search, failures=[], previews=False)), example=own)
    settings = digest(preflight.settings_key(search), pointer, own.fingerprint)
    items = steps.analyse([own, *(_item(result, video) for video in others)], settings, Known())
    steps.link(items, Known())
    items = steps.render([item for item in items if item is own or len(item.linked.groups)])
    mask = resample(search.seed.logits, pointer.size[::-1]) > 0
    pieces = stored_runs(result.path, own.layer, pointer.index).image()
    if not pieces[mask].any():
        raise UsageError("no object was found there; draw a box around it")
    clicked = int(np.bincount(pieces[mask])[1:].argmax()) + 1
    replaced = _rival(result, own.name, pointer.index, pieces == clicked, iou)
    class_id = _choose_class(result, search, replaced, name)
    added = {item: _enter(result, item, class_id, clicked if item is own else 0) for item in items}
    if replaced:
        spans = result.record.tracks[added[own][clicked]].spans
        edits.remove_spans(result.record, result.record.tracks[replaced], [span[1:] for span in spans])
    result.show(result.record)
    changed = {item.name for item, tracks in added.items() if tracks}
    for each in result.suggestions:  # one that the object now explains is settled
        if each.video in changed and result.share_labelled(each.video, *middle(each.spans)) >= SAME_OBJECT:
            edits.dismiss(result.record, [each.id])
    result.show(result.record)
    return added[own][clicked]


def _rival(result: Snapshot, name: str, index: int, mask: Array, measure: Any) -> int:
    """The track that `mask` is the same object as, or 0."""
    tracks = result.instances[name][index]
    track = int(np.bincount(tracks[mask], minlength=2)[1:].argmax()) + 1
    return track if measure(mask, tracks == track) >= SAME_OBJECT else 0


def _choose_class(result: Snapshot, search: "Search", replaced: int, name: str | None) -> int:
    record = result.record
    class_id = record.tracks[replaced].class_id if replaced else 0
    if not class_id and result.options["method"] == "hybrid":
        model = class_model(result)
        class_id = search.class_among(Known(model["class_ids"], model["sums"], model["counts"]))
    if not class_id or not record.classes[class_id].shown or (name and edits.is_named(record.classes[class_id])):
        return edits.class_called(record, name) if name else record.add_class()
    return edits.name_class(record, class_id, name) if name else class_id


def _enter(result: Snapshot, item: Item, class_id: int, clicked: int) -> dict[int, int]:
    """Add an item's layer, and a track for each of its pieces that is new. Returns the tracks by piece."""
    record, video = result.record, result.video(item.name)
    layer = item.layer.model_copy(update={"first_piece": video.layers[-1].first_piece + video.layers[-1].pieces})
    tracks = {}
    for piece, spans in by_piece(item.spans).items():
        _, index = middle(spans)
        mask = stored_runs(result.path, layer, index).image() == piece
        is_track = piece not in item.linked.suggestions
        if piece == clicked or (is_track and not _rival(result, item.name, index, mask, share_inside)):
            tracks[piece] = record.add_track(
                video=item.name,
                class_id=class_id,
                confidence=confidence_of(item, piece),
                spans=tuple(Span(layer.first_piece + piece, *span[1:]) for span in spans),
                edited=True,
            )
    if tracks:
        record.videos[item.name] = video.model_copy(update={"layers": (*video.layers, layer)})
    if result.options["method"] != "hybrid":  # its embeddings cannot be compared with that method's
        save_arrays(data_folder(result.path, layer.key) / INDEX, {"looks": np.zeros((layer.pieces, 0), np.float32)})
    return tracks
