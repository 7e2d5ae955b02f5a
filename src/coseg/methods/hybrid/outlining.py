"""SAM on a crop around one object, which gives finer outlines than a whole picture does."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.tracklets import Candidate, size_of
from coseg.methods.prompts import SMALLEST, Proposal, ask
from coseg.models.networks import BOTTOM_RIGHT, CELL, TOP_LEFT, Embedding, Networks, Prompt
from coseg.vision.masks import CERTAIN, Mask, box_ious
from coseg.vision.regions import Box, box_of, dilate, grow, within

MARGIN = 0.15  # around a box, as a share of its size
LOWEST = 224  # pixels, to which a mosaic with empty rows is cut
REACH = 0.45  # the widest gap within one object, as a share of its size


@dataclass(frozen=True)
class View:
    """SAM's features of one window of a picture, which may be one `tile` of a mosaic."""

    window: Box
    embedding: Embedding
    tile: Box | None = None  # in the cells of SAM's masks

    @property
    def cells(self) -> tuple[int, int]:
        """The shape of SAM's masks."""
        left, top, right, bottom = self.tile or (0, 0, *self.embedding.fine.shape[:1:-1])
        return bottom - top, right - left

    def ask(self, networks: Networks, prompt: Prompt) -> list[Proposal]:
        """SAM's masks for a prompt within the window. A mosaic is decoded whole, since a tile alone decodes badly."""
        if self.tile is None:
            return list(ask(networks, self.embedding, prompt))
        (left, top, _, _), side, (rows, columns) = self.tile, self.cells[0], self.embedding.fine.shape[2:]
        moved = [((left + x * side) / columns, (top + y * side) / rows, label) for x, y, label in prompt]
        own = (Proposal(each.logits[within(self.tile)], each.quality) for each in ask(networks, self.embedding, moved))
        return [each for each in own if each.area >= SMALLEST]

    def logits_of(self, mask: Mask) -> Array:
        return mask.logits_in(self.window, self.cells)

    def box_prompt(self, box: Box) -> Prompt:
        origin, end = np.reshape(self.window, (2, 2))
        (left, top), (right, bottom) = ((np.reshape(box, (2, 2)) - origin) / (end - origin)).tolist()
        return [(left, top, TOP_LEFT), (right, bottom, BOTTOM_RIGHT)]

    def candidate(self, proposal: Proposal) -> Candidate:
        """A proposal without its stray specks, cut down to the cells around it."""
        logits = without_strays(np.clip(proposal.logits, -2 * CERTAIN, 2 * CERTAIN))
        cells = grow(box_of(logits > 0), 3, 3, logits.shape)
        origin, end = np.reshape(self.window, (2, 2))
        corners = origin + np.reshape(cells, (2, 2)) * (end - origin) / logits.shape[::-1]
        left, top, right, bottom = np.rint(corners).astype(int).ravel().tolist()
        window = left, top, max(right, left + 1), max(bottom, top + 1)
        return Candidate(Mask(window, logits[within(cells)]), predicted_iou=proposal.quality)


def without_strays(logits: Array, expected: Array | None = None) -> Array:
    """`logits` less the components that lie far from the largest, unless they are where the object was `expected`."""
    count, labels, measures, _ = cv2.connectedComponentsWithStats((logits > 0).view(np.uint8))
    if count < 3:
        return logits
    largest = 1 + measures[1:, 4].argmax()
    reach = dilate(labels == largest, 1 + round(REACH * measures[largest, 4] ** 0.5))
    near = np.unique(labels[reach if expected is None else reach | expected])
    return np.where(dilate((labels > 0) & ~np.isin(labels, near), 1), -CERTAIN, logits).astype(np.float32)


def whole_view(context: Context, index: int) -> View:
    return View(context.whole, context.embedding(index))


def window_around(context: Context, box: Box, margin: float) -> Box:
    room = 4 + margin * size_of(box)
    left, top, right, bottom = grow(box, room, room, context.shape)
    # The box that is expected of a leaving object may lie outside the picture.
    return min(left, context.shape[1] - 1), min(top, context.shape[0] - 1), max(right, 1), max(bottom, 1)


def close_view(context: Context, index: int, window: Box, side: int) -> View:
    return View(window, context.networks.embed([context.crop(index, window, (side, side))], (side, side))[0])


def tiled_views(context: Context, windows: Sequence[tuple[int, Box]]) -> Iterator[tuple[int, View]]:
    """A view of each window, with its place among `windows`. Crops share mosaics of 2, 3 or 4 tiles a side.

    That is cheaper than a pass each, and also better than a small input each, which SAM was not trained on.
    """
    canvas, sizes = context.canvas, [size_of(window) * context.scale for _, window in windows]
    waiting = sorted(range(len(windows)), key=lambda place: -sizes[place])
    while waiting:
        fitting = np.clip(canvas // (context.settings.magnification * sizes[waiting[0]]), 2, 4)
        across = max(2, int(min(fitting, np.ceil(len(waiting) ** 0.5))))
        side = canvas // across // CELL * CELL
        places, waiting = waiting[: across**2], waiting[across**2 :]
        corners = [(number % across * side, number // across * side) for number in range(len(places))]
        mosaic = np.zeros((canvas, canvas, 3), np.uint8)
        for place, (x, y) in zip(places, corners, strict=True):
            mosaic[y : y + side, x : x + side] = context.crop(*windows[place], (side, side))
        height = min(canvas, max(LOWEST, -(-(corners[-1][1] + side) // 32) * 32))
        (embedding,) = context.networks.embed([mosaic[:height]], (canvas, height))
        for place, (x, y) in zip(places, corners, strict=True):
            yield place, View(windows[place][1], embedding, (x // 4, y // 4, (x + side) // 4, (y + side) // 4))


def _outline(context: Context, view: View, candidate: Candidate) -> Candidate | None:
    """The candidate with SAM's mask for its box; None if SAM finds nothing there."""
    prompt = view.box_prompt(candidate.box or candidate.mask.box)
    proposals = view.ask(context.networks, prompt)
    if not proposals:
        return None
    wanted = np.array([[*prompt[0][:2], *prompt[1][:2]]]) * (view.cells[::-1] * 2)
    fits = box_ious(wanted, np.array([box_of(each.mask) for each in proposals]))[0]
    found = view.candidate(proposals[int(np.argmax(fits * [each.quality for each in proposals]))])
    return replace(candidate, mask=found.mask, predicted_iou=found.predicted_iou) if found.mask.area else None


def outline_closely(context: Context, index: int, candidate: Candidate) -> Candidate | None:
    """In a pass of its own."""
    window = window_around(context, candidate.box or candidate.mask.box, MARGIN)
    return _outline(context, close_view(context, index, window, context.canvas), candidate)


def outline_boxes(context: Context, boxes: Sequence[tuple[int, Candidate]]) -> list[Candidate | None]:
    """For each picture and candidate."""
    windows = [(index, window_around(context, candidate.mask.box, MARGIN)) for index, candidate in boxes]
    outlined = {place: _outline(context, view, boxes[place][1]) for place, view in tiled_views(context, windows)}
    return [outlined[place] for place in range(len(boxes))]
