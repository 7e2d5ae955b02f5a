"""Better masks for accepted tracklets: SAM's outline of a blob, and more keyframes where shapes change fast."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import cv2
import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.context import Context, cut
from coseg.methods.hybrid.features import Features
from coseg.methods.hybrid.following import complete, find_between, is_small
from coseg.methods.hybrid.outlining import MARGIN, View, tiled_views, window_around
from coseg.methods.hybrid.sources.saliency import salient_around
from coseg.methods.hybrid.tracklets import Candidate, Tracklet
from coseg.methods.prompts import box_prompt, spread_points
from coseg.vision.masks import Mask, hull, rounded, touches
from coseg.vision.regions import Box, depth, dilate

SHADE = 0.15  # what a pixel that looks like shadow counts for
LIMB_EDGE = 0.5
MOST_FAULT = 0.1  # up to which a blob is good as it is


def _looks_shaded(context: Context, index: int, window: Box, shape: tuple[int, int]) -> Array:
    """Cells that are darker than the background, by much the same ratio in each channel and from cell to cell."""
    change = context.change(index)
    assert change is not None
    window, size = rounded(np.multiply(window, context.scale)), shape[::-1]
    ratios = (cut(context.pictures[index], window, size) + 8.0) / (cut(change.background, window, size) + 8.0)
    is_flat = cv2.morphologyEx(ratios.mean(-1), cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)) < 0.15
    is_darker = (ratios.max(-1) < 1) & (ratios.min(-1) > 0.25) & (np.ptp(ratios, axis=-1) < 0.15)
    return np.asarray(is_darker & dilate(is_darker & is_flat, 1))


def _outline(context: Context, index: int, view: View, blob: Candidate) -> Candidate | None:
    """SAM's mask that holds most of a blob and little else. A shadow may be left out at little cost."""
    inside = view.logits_of(blob.mask) > 0
    if not inside.any():
        return None
    lit = inside & ~_looks_shaded(context, index, view.window, view.cells)
    core = cv2.morphologyEx(lit.view(np.uint8), cv2.MORPH_OPEN, np.ones((3, 3), np.uint8)) > 0
    prompts = [box_prompt(inside), spread_points(inside, 1)]
    if core.sum() > 0.1 * inside.sum():
        prompts.append([*box_prompt(core), *spread_points(core, 1)])
    wanted, unwanted = np.where(lit, 1, SHADE) * inside, 0.5 * ~dilate(inside, 1) + SHADE * (inside & ~lit)
    rivals = [each for prompt in prompts for each in view.ask(context.networks, prompt)]
    fits = [each.quality**0.5 * wanted[each.mask].sum() / (wanted.sum() + unwanted[each.mask].sum()) for each in rivals]
    if max(fits, default=0) < 0.4:
        return None
    found = view.candidate(rivals[int(np.argmax(fits))])
    return replace(blob, mask=found.mask, predicted_iou=found.predicted_iou) if found.mask.area else None


def _outlines(context: Context, tracklet: Tracklet, indices: Sequence[int]) -> dict[int, Candidate]:
    windows = [(index, window_around(context, tracklet.candidates[index].mask.box, MARGIN)) for index in indices]
    outlines = {}
    for place, view in tiled_views(context, windows):
        index = indices[place]
        outlines[index] = _outline(context, index, view, tracklet.candidates[index]) or tracklet.candidates[index]
    return outlines


def _fault(context: Context, index: int, blob: Mask, outline: Mask) -> float:
    """A blob's holes and shadow, as a share of the object. Legs and wings that SAM leaves out are no fault."""
    window = hull([blob.box, outline.box])
    inside, wanted = blob.pixels_in(window), outline.pixels_in(window)
    shadow = inside & ~dilate(wanted, 1) & _looks_shaded(context, index, window, inside.shape)
    return (np.count_nonzero(shadow) + np.count_nonzero(wanted & ~inside)) / outline.area


def outline_blob(context: Context, tracklet: Tracklet) -> None:
    """Where SAM disagrees with a thick blob, which has a shadow or holes, its outlines take the blob's place."""
    keys = [key for key in context.keys if key in tracklet.candidates]
    trials = sorted({keys[len(keys) * third // 3] for third in (1, 2)}) if keys else []
    blobs = {key: tracklet.candidates[key].mask for key in trials}
    depths = [depth(blob.pixels).sum() / blob.area * context.scale for blob in blobs.values()]
    if max(depths, default=0) < context.settings.thinnest:
        return
    outlines = _outlines(context, tracklet, trials)
    if np.mean([_fault(context, key, blob, outlines[key].mask) for key, blob in blobs.items()]) > MOST_FAULT:
        outlines |= _outlines(context, tracklet, [key for key in keys if key not in trials])
        tracklet.candidates, tracklet.dense = outlines, False


def widen_limb(context: Context, tracklet: Tracklet, others: Sequence[Tracklet]) -> bool:
    """A blob that stays in its place may be a limb of a subject that is in the background. Says whether it was."""
    (index,) = context.descriptions
    limb = tracklet.candidates[min(tracklet.candidates, key=lambda each: abs(each - index))].mask
    # A limb that stirs is as sharp in the background as in the picture, unlike a whole animal at rest.
    is_limb = not tracklet.moves and Features(*tracklet.features).edge < LIMB_EDGE
    whole = salient_around(context, index, limb) if is_limb else None
    if whole is None or whole.area < 2 * limb.area or not touches(limb, whole, 2):
        return False
    tracklet.candidates, tracklet.dense = {index: Candidate(whole)}, False
    complete(context, tracklet, others)
    return True


def _steadiness(tracklet: Tracklet, first: int, last: int) -> float:
    """The IoU of an object's masks in two keyframes, once their centres coincide."""
    masks = [tracklet.candidates[key].mask for key in (first, last) if key in tracklet.candidates]
    if len(masks) < 2:
        return 0.5 if masks else 1.0
    return masks[0].shifted(masks[1].centre - masks[0].centre).iou(masks[1])


def add_keyframes(context: Context, found: Sequence[Tracklet]) -> None:
    """Halve the intervals in which objects change their shapes quickly, come or go."""
    if context.background or not context.settings.following:  # change corrects the masks between keyframes
        return
    keyed, keys = [each for each in found if not is_small(context, each)], set(context.keys)
    for _ in range(2):
        for ends in pairwise(sorted(keys)):
            areas = [sum(each.candidates[end].mask.area for end in ends if end in each.candidates) for each in keyed]
            if ends[1] - ends[0] > 2 and any(areas):
                steadiness = np.average([_steadiness(each, *ends) for each in keyed], weights=areas)
                if steadiness < context.settings.steadiness:
                    middle = sum(ends) // 2
                    keys.add(middle)
                    for tracklet in keyed:
                        find_between(context, tracklet, middle, ends)
