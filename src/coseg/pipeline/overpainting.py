"""Giving a track new masks, as a layer. A track that loses pixels to them has what is left of it in the same layer."""

import uuid
from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import groupby
from pathlib import Path

import cv2
import numpy as np

from coseg.files import Array, digest, save_arrays
from coseg.pipeline.pointing import shares_of
from coseg.report.previews import write_thumbnails
from coseg.result import edits
from coseg.result.embeddings import embeddings_of, stacked
from coseg.result.folder import data_folder
from coseg.result.layers import INDEX, StoredChunk, chunk_path, chunk_start
from coseg.result.record import Layer, Track
from coseg.result.runs import Runs
from coseg.result.snapshot import PerFrame, Snapshot
from coseg.result.spans import joined, middle, spans_of, stretches, without
from coseg.vision.masks import Mask
from coseg.vision.regions import dilate, grow, within

SLIVER = 0.12  # the share of a track's mask under which what is left of it is no object
CRUMB = 0.02  # and under which a part that is cut off from the rest is none of it
RIM = 0.04  # of a new mask's size: how far the outline that it leaves of an old one may stand out
EXPLAINED = 0.5  # the share of a suggestion that tracks must cover to settle it


def remainder(old: Array, new: Mask) -> Mask:
    """What is left of a mask beside a new one, without the rim and the crumbs that the new one cuts off."""
    radius = 1 + round(RIM * new.area**0.5)
    window = grow(Mask.of(old).box, radius + 1, radius + 1, old.shape)
    taken, before = new.pixels_in(window), old[within(window)]
    left, near = before & ~taken, dilate(taken, radius)
    left &= ~near | dilate(left & ~near, radius)
    _, parts, measures, _ = cv2.connectedComponentsWithStats(left.view(np.uint8))
    small = measures[:, cv2.CC_STAT_AREA] < CRUMB * before.sum()
    cut_off = np.isin(np.arange(len(small)), parts[dilate(taken, radius + 1)])
    left &= ~(small & cut_off)[parts]
    return Mask.of(left & (left.sum() >= SLIVER * before.sum()), *window[:2])


class _Overpainting:
    def __init__(self, result: Snapshot, track: Track, masks: Mapping[int, Mask]) -> None:
        self.result, self.track, self.masks = result, track, masks
        self.pieces = {track.id: 1}  # by track
        self.replaced: dict[int, list[int]] = defaultdict(list)  # the frames in which a track's old mask goes
        self.shown: dict[int, list[int]] = defaultdict(list)  # and those in which it has a new one

    def _frame(self, labels: Array, mask: Mask) -> tuple[Runs, dict[int, Mask]]:
        parts = {other: remainder(labels == other, mask) for other in shares_of(labels, mask) if other != self.track.id}
        parts[self.track.id] = mask
        image = np.zeros(labels.shape, np.int32)
        for number, part in parts.items():
            image[within(part.box)][part.pixels] = self.pieces.setdefault(number, len(self.pieces) + 1)
        return Runs.of(image), parts

    def store(self, folder: Path, indices: list[int], picture_at: Callable[[int], Array]) -> None:
        """Write the frames at `indices`, which are of one size, as a chunk."""
        images, firsts, last = [], [], None
        shown = np.zeros(indices[-1] + 1 - indices[0], np.int64)
        for index in indices:
            runs = self.result.runs(self.track.video, index)
            if (content := (self.masks[index], runs.values.tobytes(), runs.lengths.tobytes())) != last:
                last, (image, parts) = content, self._frame(runs.image(), self.masks[index])
                images.append(image)
                firsts.append(index)
            shown[index - indices[0]] = len(images)
            for number, part in parts.items():
                self.replaced[number].append(index)
                self.shown[number] += [index] * (part.area > 0)
        pictures = PerFrame(len(images), lambda place: cv2.resize(picture_at(firsts[place]), runs.shape[::-1]))
        write_thumbnails(folder, indices[0], pictures, images)
        StoredChunk([Runs.empty(runs.shape), *images], shown).save(chunk_path(folder, indices[0]))


def overpaint(
    result: Snapshot, track: Track, masks: Mapping[int, Mask], embedding: Array, picture_at: Callable[[int], Array]
) -> None:
    """Enter `masks`, by frame, into `result.record` for a track, which may be new and have no spans yet."""
    record, video = result.record, result.video(track.video)
    key, painting = digest(uuid.uuid4()), _Overpainting(result, track, masks)
    chunks = [list(own) for _, own in groupby(sorted(masks), lambda index: chunk_start(video.layers[0], index))]
    for indices in chunks:
        painting.store(data_folder(result.path, key), indices, picture_at)
    tracks = [track, *(record.tracks[number] for number in painting.pieces if number != track.id)]
    embeddings = stacked([embedding, *embeddings_of(result, tracks[1:])])
    save_arrays(data_folder(result.path, key) / INDEX, {"looks": embeddings})
    first_piece = video.layers[-1].first_piece + video.layers[-1].pieces
    starts = tuple(indices[0] for indices in chunks)
    layer = Layer(key=key, first_piece=first_piece, pieces=len(tracks), starts=starts, previews=())
    record.videos[video.name] = video.model_copy(update={"layers": (*video.layers, layer)})
    for piece, each in enumerate(tracks, first_piece + 1):
        ranges = stretches(spans_of(0, painting.replaced[each.id]))
        spans = joined(without(each.spans, ranges) + spans_of(piece, painting.shown[each.id]))
        edits.change(record, each, spans=spans or each.spans, deleted=without(each.deleted, ranges), dropped=not spans)
    result.show(record)
    for suggestion in result.suggestions:
        piece, index = middle(suggestion.spans)
        is_here = suggestion.video == video.name and index in masks
        if is_here and result.share_labelled(video.name, piece, index) >= EXPLAINED:
            edits.dismiss(record, [suggestion.id])
    result.show(record)
