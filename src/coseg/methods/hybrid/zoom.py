"""Step 3, zoomed in: SAM on a crop around one object."""

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.proposals import ABSENT, Proposal, ask, box_prompt, spread_points
from coseg.methods.hybrid.tracking import Stream
from coseg.models.networks import Networks
from coseg.vision.regions import Box, box_of, grow, iou, resample, within

MARGIN = 0.2
SAME_OBJECT = 0.6  # IoU


def window_of(mask: Array) -> Box:
    left, top, right, bottom = box = box_of(mask)
    return grow(box, 4 + MARGIN * (right - left), 4 + MARGIN * (bottom - top), mask.shape)


def sharpened(networks: Networks, picture: Array, logits: Array, side: int) -> Array:
    """`logits`, which are at the picture's size, with the detail of a closer look."""
    window = within(window_of(logits > 0))
    (embedding,) = networks.embed([picture[window]], (side, side))
    rough = resample(logits[window], embedding.fine.shape[2:]) > 0
    if rough.any():
        rivals = list(ask(networks, embedding, [*box_prompt(rough), *spread_points(rough, 2)]))
        best = max(rivals, key=lambda rival: iou(rival.mask, rough), default=None)
        if best and iou(best.mask, rough) >= SAME_OBJECT:
            logits[window] = 0.35 * logits[window] + 0.65 * resample(best.logits, logits[window].shape)
    return logits


class Zoom:
    """The keyframes of one stream, cut down to the object."""

    def __init__(self, whole: Keyframes, stream: Stream) -> None:
        self.shape, self.cells = whole.pictures[0].shape[:2], whole.cells
        self.masks = {key: resample(proposal.logits, self.shape) > 0 for key, proposal in stream.items()}
        self.windows = {key: within(window_of(mask)) for key, mask in self.masks.items() if mask.any()}
        crops = {key: whole.pictures[key][window] for key, window in self.windows.items()}
        self.masks = {key: self.masks[key][window] for key, window in self.windows.items()}
        self.keyframes = Keyframes(whole.networks, crops, whole.effort, sorted(crops), (288, 288))

    def put_back(self, key: int, proposal: Proposal) -> Array:
        """A proposal in a crop as logits over the whole picture."""
        logits = np.full(self.shape, ABSENT, np.float32)
        logits[self.windows[key]] = resample(np.clip(proposal.logits, -8, 8), self.masks[key].shape)
        return resample(logits, self.cells)
