"""A chunk's tracklets as the arrays that are cached: a small table for linking, and the masks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.methods.base import Analysis
from coseg.methods.embedding import EMBEDDING
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.tracklets import Appearance, Candidate, Source, Tracklet, velocity_at
from coseg.methods.records import pack, read
from coseg.vision.colours import SIGNATURE_BINS
from coseg.vision.masks import Mask
from coseg.vision.regions import resample

STEPS = 8  # of a stored logit, to one unit
OUTLINE = (24, 24)


def outline_mask(box: Array, outline: Array) -> Mask:
    return Mask(tuple(box.tolist()), outline / np.float32(16) - 8)


@dataclass(frozen=True)
class Layout:
    """What linking needs to know of a chunk's pictures."""

    shape: Array  # height and width
    interval: float
    bursts: Array
    still_camera: bool


@dataclass(frozen=True)
class Table:
    """A row for each tracklet. The second axis of the fields about its ends is first picture, then last."""

    sources: Array
    dense: Array
    scores: Array
    moves: Array
    areas: Array
    seen: Array  # pictures
    labels: Array
    label_probabilities: Array
    embeddings: Array  # 0 where it has none
    colours: Array
    ends: Array
    boxes: Array
    centres: Array
    velocities: Array
    outlines: Array  # the mask within the box, in 0..255

    def __len__(self) -> int:
        return len(self.scores)

    def mask_at(self, row: int, end: int) -> Mask:
        return outline_mask(self.boxes[row, end], self.outlines[row, end])


@dataclass(frozen=True)
class Masks:
    """A row for each candidate."""

    tracklets: Array
    indices: Array
    windows: Array
    shapes: Array
    logits: Array  # of all of them, end to end
    predicted_ious: Array


def _table(context: Context, tracklets: Sequence[Tracklet]) -> Table:
    def column(values: Sequence[object], kind: type, *shape: int) -> Array:
        return np.array(values, kind).reshape(len(tracklets), *shape)

    nothing = Appearance(np.zeros(EMBEDDING), np.zeros(SIGNATURE_BINS**3))
    ends = [[each.candidates[index].mask for index in (each.first, each.last)] for each in tracklets]
    return Table(
        sources=column([each.source for each in tracklets], np.int8),
        dense=column([each.dense for each in tracklets], bool),
        scores=column([each.score for each in tracklets], np.float32),
        moves=column([each.moves for each in tracklets], bool),
        areas=column([each.area for each in tracklets], np.float32),
        seen=column([context.pictures_of(each) for each in tracklets], np.float32),
        labels=column([each.label[0] for each in tracklets], np.int8),
        label_probabilities=column([each.label[1] for each in tracklets], np.float32),
        embeddings=column([(each.appearance or nothing).embedding for each in tracklets], np.float16, EMBEDDING),
        colours=column([(each.appearance or nothing).colours for each in tracklets], np.float16, SIGNATURE_BINS**3),
        ends=column([(each.first, each.last) for each in tracklets], np.int32, 2),
        boxes=column([[mask.box for mask in pair] for pair in ends], np.int32, 2, 4),
        centres=column([[mask.centre for mask in pair] for pair in ends], np.float32, 2, 2),
        velocities=column(
            [[velocity_at(each, i) for i in (each.first, each.last)] for each in tracklets], np.float32, 2, 2
        ),
        outlines=column(
            [[255 * resample(mask.pixels, OUTLINE) for mask in pair] for pair in ends], np.uint8, 2, *OUTLINE
        ),
    )


def store(context: Context, tracklets: Sequence[Tracklet]) -> Analysis:
    rows = [(row, index, each.candidates[index]) for row, each in enumerate(tracklets) for index in each.indices]
    masks = [candidate.mask for _, _, candidate in rows]
    logits = np.concatenate([np.zeros(0, np.float32), *(mask.logits.ravel() for mask in masks)])
    stored = Masks(
        tracklets=np.array([row for row, _, _ in rows], np.int32),
        indices=np.array([index for _, index, _ in rows], np.int32),
        windows=np.array([mask.window for mask in masks], np.int32).reshape(-1, 4),
        shapes=np.array([mask.logits.shape for mask in masks], np.int32).reshape(-1, 2),
        logits=np.ceil(np.clip(logits * STEPS, -64, 64)).astype(np.int8),
        predicted_ious=np.array([candidate.predicted_iou for _, _, candidate in rows], np.float32),
    )
    is_still = context.background is not None or len(context.pictures) == 1
    layout = Layout(np.array(context.shape), context.clip.interval, context.bursts, is_still)
    return Analysis(pack(layout, _table(context, tracklets)), pack(stored))


def restore(analysis: Analysis) -> list[Tracklet]:
    table, stored = read(Table, analysis.summary), read(Masks, analysis.detail)
    tracklets = []
    for row in range(len(table)):
        embedding, colours = table.embeddings[row].astype(np.float32), table.colours[row].astype(np.float32)
        appearance = Appearance(embedding, colours) if embedding.any() else None
        source, dense, score = Source(table.sources[row]), bool(table.dense[row]), float(table.scores[row])
        tracklets.append(Tracklet(source, {}, dense, score, bool(table.moves[row]), appearance=appearance))
    logits = np.split((stored.logits - np.float32(0.5)) / STEPS, stored.shapes.prod(1).cumsum())
    for place, (row, index) in enumerate(zip(stored.tracklets.tolist(), stored.indices.tolist(), strict=True)):
        mask = Mask(tuple(stored.windows[place].tolist()), logits[place].reshape(stored.shapes[place]))
        label, probability = int(table.labels[row]), float(table.label_probabilities[row])
        tracklets[row].candidates[index] = Candidate(mask, probability, label, float(stored.predicted_ious[place]))
    return tracklets
