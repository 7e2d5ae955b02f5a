"""What a still camera sees when nothing is in view, and how far a picture departs from that."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from coseg.files import Array
from coseg.vision.camera import UNMOVED, Steadier, reach, undo, warp
from coseg.vision.flow import grey
from coseg.vision.masks import Mask
from coseg.vision.regions import dilate, grow, within

FARTHEST_SHAKE = 0.04  # of the picture's longer side
# The share of a usual picture that the background may fail to explain: of a fixed camera, and of one that has moved.
MOST_UNEXPLAINED, MOST_UNSTEADIED = 0.3, 0.18
PLAIN_DIFFERENCE = 20  # levels
FLOOR, NOISE_WEIGHT = 6.0, 4.5  # a pixel has changed if it differs by FLOOR levels and this many times its noise
SEED = 2.0  # times that threshold, which some pixel of a blob must reach
# A pixel is only the blur or the glow of its neighbours if it differs by under this share of the most within a window.
HALOS = {5: 0.4, 21: 0.22}
GHOST = 2.0  # how many times sharper a ghost's outline is in the background than in the picture
SMALLEST = 6  # pixels
CACHED = 2**17  # bytes of each image that stay in the processor's cache through the passes of a quantile
CLOSING = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (5, 5))


@dataclass(frozen=True)
class Change:
    """One picture against the background."""

    difference: Array  # (H, W) uint8 levels, the largest over the channels
    threshold: Array  # (H, W) uint8, from which a difference is no noise
    background: Array  # (H, W, 3) as it would look in this picture

    @cached_property
    def foreground(self) -> Array:
        threshold = self.threshold
        for side, share in HALOS.items():
            strongest = cv2.dilate(self.difference, np.ones((side, side), np.uint8))
            threshold = cv2.max(threshold, cv2.convertScaleAbs(strongest, alpha=share))
        return np.asarray(self.difference > threshold)

    def blobs(self) -> Iterator[Mask]:
        closed = cv2.morphologyEx(self.foreground.view(np.uint8), cv2.MORPH_CLOSE, CLOSING)
        # Tracing outlines costs by their length, where labelling components costs by the picture's area.
        outlines, family = cv2.findContours(closed, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
        for place, outline in enumerate(outlines):
            left, top, width, height = cv2.boundingRect(outline)
            if width * height < SMALLEST or family[0, place, 3] >= 0:  # a speck, or a hole's outline
                continue
            part = within((left, top, left + width, top + height))
            seeds = self.difference[part] > cv2.convertScaleAbs(self.threshold[part], alpha=SEED)
            if np.count_nonzero(seeds) >= SMALLEST / 2:
                pixels = _solid(closed[part], outline - (left, top))
                if np.count_nonzero(seeds & pixels) >= SMALLEST / 2 and np.count_nonzero(pixels) >= SMALLEST:
                    yield Mask.of(pixels, left, top)


def _solid(changed: Array, outline: Array) -> Array:
    """A blob without its holes, unless it is a ring. Parts of an object have the colour of what is behind them."""
    filled = cv2.drawContours(np.zeros_like(changed), [outline], 0, 1, cv2.FILLED)
    if np.count_nonzero(filled) < 2 * np.count_nonzero(filled & changed):
        return np.asarray(filled > 0)
    labels = cv2.connectedComponents(changed)[1]
    return np.asarray(labels == labels[outline[0, 0, 1], outline[0, 0, 0]])


@dataclass(frozen=True)
class Background:
    picture: Array  # (H, W, 3) uint8
    threshold: Array  # (H, W) uint8; high where leaves or water move
    shakes: bool

    @cached_property
    def _steadier(self) -> Steadier:
        return Steadier(self.picture)

    @cached_property
    def _smooth(self) -> Array:
        return _smoothed(self.picture)

    def change(self, picture: Array) -> Change:
        matrix = self._steadier.motion(picture) if self.shakes else UNMOVED
        expected = _relit(warp(self.picture, matrix), picture)
        unseen = 255  # the threshold beyond the background's edges
        smooth = self._smooth if expected is self.picture else _smoothed(expected)
        return Change(_difference(picture, smooth), warp(self.threshold, matrix, unseen), expected)

    def reduced(self, size: tuple[int, int]) -> Background:
        picture, threshold = (
            cv2.resize(each, size, interpolation=cv2.INTER_AREA) for each in (self.picture, self.threshold)
        )
        return Background(picture, threshold, self.shakes)


def _smoothed(picture: Array) -> Array:
    return np.asarray(cv2.GaussianBlur(picture, (3, 3), 0.6))


def _difference(picture: Array, smooth_background: Array) -> Array:
    red, green, blue = cv2.split(cv2.absdiff(_smoothed(picture), smooth_background))
    return np.asarray(cv2.max(cv2.max(red, green), blue))


def _differences(pictures: Sequence[Array], background: Array) -> list[Array]:
    smooth = _smoothed(background)
    return [_difference(picture, smooth) for picture in pictures]


def _relit(background: Array, picture: Array) -> Array:
    """`background` in the light of `picture`: a gain for each channel, which most of the pixels agree on."""
    step = max(1, max(picture.shape) // 48)
    ratios = (picture[::step, ::step] + 8.0) / (background[::step, ::step] + 8.0)
    gains = np.median(ratios.reshape(-1, 3), axis=0)
    if np.abs(gains - 1).max() < 0.01:
        return background
    table = np.clip((np.arange(256)[:, None] + 8.0) * gains - 7.5, 0, 255).astype(np.uint8)
    return np.asarray(cv2.LUT(background, table[None]))


def _quantile(images: Sequence[Array], share: float) -> Array:
    """Of up to 255 uint8 images, pixel by pixel. It is found bit by bit, which is many times quicker than sorting."""
    if images[0].size > CACHED and len(images[0]) > 1:
        half = len(images[0]) // 2
        parts = np.s_[:half], np.s_[half:]
        return np.concatenate([_quantile([image[part] for image in images], share) for part in parts])
    value = np.zeros_like(images[0])
    for bit in 128 >> np.arange(8, dtype=np.uint8):
        trial, below = value | bit, np.zeros_like(value)
        for image in images:
            below += (image < trial).view(np.uint8)
        value |= (below <= int(share * len(images))) * bit
    return value


def _threshold(differences: Sequence[Array]) -> Array:
    """From each pixel's quieter moments, since objects are in front of it in many of the others."""
    noise = cv2.blur(_quantile(differences, 0.25).astype(np.float32), (5, 5))
    # Leaves and water are noisy over wide areas. A patch of noise is more likely where an object has lingered.
    side = 1 | max(noise.shape) // 8
    noise = np.minimum(noise, 2 * cv2.morphologyEx(noise, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)) + 1.5)
    return np.asarray(np.clip(FLOOR + NOISE_WEIGHT * noise, 0, 255), np.uint8)


def edge_strength(picture: Array, mask: Mask) -> float:
    """The mean grey gradient along a mask's outline."""
    window = grow(mask.box, 2, 2, picture.shape)
    inside, kernel = mask.pixels_in(window).view(np.uint8), np.ones((3, 3), np.uint8)
    outline = cv2.morphologyEx(inside, cv2.MORPH_GRADIENT, kernel)
    return float(cv2.mean(cv2.morphologyEx(grey(picture[within(window)]), cv2.MORPH_GRADIENT, kernel), outline)[0])


def _without_ghosts(background: Background, pictures: Sequence[Array]) -> Array:
    """An object that rests for long is in the median. Where it has left, the pictures show what lies behind it."""
    sums = np.zeros(background.picture.shape, np.uint16)
    counts = np.zeros((*sums.shape[:2], 1), np.uint16)
    for picture in pictures:
        for blob in background.change(picture).blobs():
            if edge_strength(background.picture, blob) > GHOST * edge_strength(picture, blob):
                window = grow(blob.box, 2, 2, picture.shape)
                ghost = dilate(blob.pixels_in(window), 2)[..., None]
                sums[within(window)] += picture[within(window)] * ghost
                counts[within(window)] += ghost
    return np.where(counts > 0, sums // np.maximum(counts, 1), background.picture).astype(np.uint8)


def find_background(pictures: Sequence[Array]) -> Background | None:
    """From pictures spread over one shot. None if the camera moves, or if they are too few to tell."""
    if len(pictures) < 3:
        return None
    reference = pictures[len(pictures) // 2]
    steadier = Steadier(reference)
    motions, reaches = [], []
    for picture in pictures:
        motions.append(steadier.motion(picture))
        reaches.append(reach(motions[-1], reference.shape))
        if np.count_nonzero(np.array(reaches) > FARTHEST_SHAKE) > len(pictures) / 5:
            return None
    steadied = [_relit(undo(picture, matrix), reference) for picture, matrix in zip(pictures, motions, strict=True)]
    median = _quantile(steadied, 0.5)
    differences = _differences(steadied, median)
    shakes = bool(np.mean(np.array(reaches) > 0) > 0.1)
    unexplained = np.median([np.mean(each[::4, ::4] > PLAIN_DIFFERENCE) for each in differences])
    if unexplained > (MOST_UNSTEADIED if shakes else MOST_UNEXPLAINED):
        return None
    background = Background(median, _threshold(differences), False)
    del differences
    # An object that only shifts about leaves no clean ghost in any one picture, but does in the darkest or brightest.
    for views in ([_quantile(steadied, share) for share in (0.1, 0.89)], steadied):
        background = replace(background, picture=_without_ghosts(background, views))
    threshold = _threshold(_differences(steadied, background.picture))
    return Background(background.picture, threshold, shakes)
