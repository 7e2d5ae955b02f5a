"""Choosing the frames in which tracks show well, and cutting them out."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.result.record import Track
from coseg.result.runs import Extent
from coseg.result.snapshot import Snapshot
from coseg.vision.vectors import spread

MARGIN = 1.2  # a crop's side over the object's
SMALLEST = 32  # pixels on a crop's side
TRIED = 3  # frames, of which a view is the best


@dataclass(frozen=True)
class View:
    video: str
    index: int
    extent: Extent


def choose_views(result: Snapshot, tracks: Sequence[Track], count: int) -> list[View]:
    """Up to `count` views, in an order in which any first few are a fair sample of the tracks."""
    ranked = sorted(tracks, key=lambda track: -track.length * track.confidence)
    shares, turns = Counter[str](), Counter[str]()
    for track in ranked:
        shares[track.video] += track.length
    places = []
    for track in ranked:  # each video gets turns in proportion to its share, as parties get seats by Sainte-Laguë
        places.append((turns[track.video] + 0.5) / shares[track.video])
        turns[track.video] += 1
    chosen = [ranked[place] for place in np.argsort(places, kind="stable")[:count]]
    views = [_views_of(result, track, -(-count // len(chosen))) for track in chosen]
    return [own[turn] for turn in range(count) for own in views if turn < len(own)][:count]


def _views_of(result: Snapshot, track: Track, count: int) -> list[View]:
    """The best of each of `count` parts of the track, the best first."""
    video = result.video(track.video)

    def fault(view: View) -> tuple[bool, int]:
        _, left, top, right, bottom, area, *_ = view.extent
        is_cut_off = min(left, top, video.width - right, video.height - bottom) <= 1
        return is_cut_off, -area

    indices = np.unique(np.concatenate([np.arange(span.start, span.stop) for span in track.spans]))
    views = []
    for part in np.array_split(indices, min(count, len(indices))):
        tried = [
            View(track.video, index, extent)
            for index in part[spread(len(part), TRIED)].tolist()
            for extent in result.runs(track.video, index).extents()
            if extent.label == track.id
        ]
        views += sorted(tried, key=fault)[:1]  # an added object may hide it in all
    return sorted(views, key=fault)


def crops(result: Snapshot, views: Sequence[View]) -> Iterator[tuple[View, Array]]:
    """Each view with its (H, W, 3) uint8 RGB crop, in the order in which the videos decode."""
    wanted: dict[str, dict[int, list[View]]] = defaultdict(lambda: defaultdict(list))
    for view in sorted(views, key=lambda view: view.index):
        wanted[view.video][view.index].append(view)
    for name, frames in wanted.items():
        for own, picture in zip(frames.values(), result.pictures(name, list(frames)), strict=True):
            yield from ((view, _square(picture, view.extent)) for view in own)


def _square(picture: Array, extent: Extent) -> Array:
    """As nearly square as the picture allows, and moved to lie within it."""
    corners, size = np.reshape(extent[1:5], (2, 2)), np.array(picture.shape[1::-1])
    sides = np.minimum(max(SMALLEST, round(MARGIN * np.ptp(corners, axis=0).max())), size)
    left, top = ((corners.sum(0) - sides) // 2).clip(0, size - sides)
    return picture[top : top + sides[1], left : left + sides[0]]
