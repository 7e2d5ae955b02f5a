"""Adding an object that a user points at: that one individual, and on request its kind in the other videos."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from coseg.files import Array, digest
from coseg.methods import make_method
from coseg.methods.base import Known
from coseg.options import Options
from coseg.pipeline import preflight
from coseg.pipeline.assemble import by_piece, confidence_of
from coseg.pipeline.cache import Cache, cache_folder
from coseg.pipeline.chunks import plan_chunks
from coseg.pipeline.mend import mend, prepare, seed_of
from coseg.pipeline.overpainting import overpaint
from coseg.pipeline.pointing import LONGEST, Pointer, clicked_track, fitted, hosts_of, same_object, search_options
from coseg.pipeline.preflight import open_workers
from coseg.pipeline.spreading import Shot, Spread
from coseg.pipeline.steps import Item, Progress, Steps
from coseg.result import edits
from coseg.result.embeddings import class_model
from coseg.result.folder import data_folder
from coseg.result.layers import stored_runs
from coseg.result.record import Track, Video
from coseg.result.snapshot import Snapshot
from coseg.result.spans import middle
from coseg.vision.masks import Mask

if TYPE_CHECKING:
    from coseg.methods.hybrid.search import Search

KNOWN = 0.5  # the share of a mask in a track, shown or taken out, from which it is that track's object


@contextmanager
def steps_for(result: Snapshot, models: Any, progress: Progress) -> Iterator[Steps]:
    options = search_options(result, models)
    cache = Cache(cache_folder(result.path, options.cache))
    method = make_method(options)
    with closing(open_workers(method)) as workers:
        yield Steps(result.path, method, workers, cache, progress)


def make_search(options: Options, picture: Array, shape: tuple[int, int], seed: Mask) -> Search:
    from coseg.methods.hybrid.search import Search

    return Search(options, picture, shape, seed)


def add_object(
    result: Snapshot,
    steps: Steps,
    pointer: Pointer,
    name: str | None,
    everywhere: bool,
    pixels: Array | None = None,
    names_its_class: bool = False,
) -> int:
    """Enter the object into `result.record`, or mend the track that it already is. Returns its track.

    With `names_its_class`, a class of its kind that has no name takes `name`; otherwise no class changes.
    """
    record, name = result.record, edits.clean_name(name) if name else None
    options = steps.method.options.model_copy(update={"photos": False, "scene": False, "objects": None, "region": None})
    shot = Shot(result, pointer)
    prepare(options, steps.progress)
    # Unless it is given another name, a click on a track means all of it and not the nearest part, such as a coat.
    clicked = clicked_track(result, pointer)
    is_meant = clicked and name in (None, record.classes[record.tracks[clicked].class_id].name)
    seed = seed_of(shot, options, pixels, clicked if is_meant else 0)
    labels = result.instances[pointer.video][pointer.index]
    search = make_search(options, shot.picture(pointer.index), pointer.shape, seed)
    is_comparable = result.options["method"] == "hybrid"  # else its embedding is of another kind than the result's
    if number := same_object(labels, seed):
        was_dropped, class_id = False, edits.class_called(record, name) if name else record.tracks[number].class_id
        edits.move(record, [number], class_id)
        mend(shot, options, record.tracks[number], seed, steps.progress)
    else:
        was_dropped = _is_taken_out(result, pointer.video, pointer.index, seed, with_deleted=False)
        hosts = {record.tracks[host].class_id for host in hosts_of(labels, seed)}
        alike = _class_like(result, search) if is_comparable else 0
        if name and names_its_class and alike and alike not in hosts and not edits.is_named(record.classes[alike]):
            class_id = edits.name_class(record, alike, name)
        else:
            class_id = edits.class_called(record, name) if name else alike or record.add_class()
        spread = Spread(shot, options, 0, seed, steps.progress)
        spread.over(range(pointer.index + 1, len(result.masks[pointer.video])), until_agreed=False)
        spread.over(range(pointer.index - 1, -1, -1), until_agreed=False)
        confidence = round(float(np.clip(np.mean(spread.predicted_ious or [1]), 0.5, 1)), 3)
        track = _new_track(result, pointer.video, class_id, confidence).model_copy(update={"drawn": (pointer.index,)})
        overpaint(result, track, spread.masks, search.embedding if is_comparable else np.zeros(0), shot.picture)
        number = track.id
    if everywhere:
        steps, others = replace(steps, method=search, failures=[], previews=False), []
        for video in (each for each in result.videos if each.name != pointer.video):
            if fault := result.fault_of(video):
                steps.report(result.source(video).path, f"it {fault}, so the object was not looked for there")
            else:
                others.append(video)
        settings = digest(preflight.settings_key(search), search.embedding)
        for item in _found_in(steps, [_item(result, video) for video in others], settings):
            _enter(result, item, class_id, is_comparable, revives=was_dropped)
    return number


def _class_like(result: Snapshot, search: Search) -> int:
    model = class_model(result)
    class_id = search.class_among(Known(model["class_ids"], model["sums"], model["counts"]))
    return class_id if class_id and result.record.classes[class_id].shown else 0


def _new_track(result: Snapshot, video: str, class_id: int, confidence: float) -> Track:
    number = result.record.new_id()
    return Track(id=number, video=video, class_id=class_id, found_as=class_id, confidence=confidence, spans=())


def _is_taken_out(result: Snapshot, name: str, index: int, mask: Mask, with_deleted: bool = True) -> bool:
    """Whether a mask lies on something that the user has dropped, or deleted from a track."""
    record, video = result.record, result.video(name)
    for track in (each for each in record.tracks.values() if each.video == name):
        is_dropped = track.dropped or record.classes[track.class_id].dropped
        for piece, start, stop in track.spans if is_dropped else track.deleted * with_deleted:
            if start <= index < stop:
                layer = video.layer_of(piece)
                stored = Mask.of(stored_runs(result.path, layer, index).image() == piece - layer.first_piece)
                if mask.share_inside([stored]) >= KNOWN:
                    return True
    return False


def _item(result: Snapshot, video: Video) -> Item:
    item = Item(result.source(video), name=video.name, fingerprint=video.fingerprint)
    item.frames = result.frame_rows(video)
    item.chunks = plan_chunks(item.source, video.fingerprint, item.frames, skips_still=True)
    return item


def _found_in(steps: Steps, items: list[Item], settings: str) -> list[Item]:
    items = steps.analyse(items, settings, Known()) if items else []
    if items:
        steps.link(items, Known())
    return steps.render([item for item in items if len(item.linked.groups)])


def _enter(result: Snapshot, item: Item, class_id: int, is_comparable: bool, revives: bool) -> None:
    """Make a track of each find that is new. It takes only pixels that are free."""

    def stored(piece: int, index: int) -> Mask:
        return Mask.of(stored_runs(result.path, item.layer, index).image() == piece)

    def is_new(piece: int, index: int) -> Mask | None:
        mask = stored(piece, index)
        free = fitted(result.instances[item.name][index], mask, ())
        is_known = free.area <= KNOWN * mask.area or (not revives and _is_taken_out(result, item.name, index, mask))
        return None if is_known else free

    def picture_at(index: int) -> Array:
        (picture,) = result.pictures(item.name, [index], LONGEST)
        return picture

    for piece, spans in by_piece(item.spans).items():
        if piece not in item.linked.suggestions and is_new(*middle(spans)):
            found = {index: is_new(piece, index) for _, start, stop in spans for index in range(start, stop)}
            track = _new_track(result, item.name, class_id, confidence_of(item, piece))
            embedding = item.linked.embeddings[piece - 1] if is_comparable else np.zeros(0)
            overpaint(result, track, {index: mask for index, mask in found.items() if mask}, embedding, picture_at)
    shutil.rmtree(data_folder(result.path, item.layer.key))
