"""How a nearly still camera has moved between two pictures."""

import cv2
import numpy as np

from coseg.files import Array
from coseg.media.source import fit
from coseg.vision.flow import grey

SIDE = 480
MISMATCH = 12  # levels from which two pixels show different things, however much more they differ
LEAST_GAIN = 0.9  # a motion is believed if it leaves this share of the mismatch, or less
UNMOVED = np.eye(2, 3)


class Steadier:
    """Finds the affine map from a reference picture to others of the same view."""

    def __init__(self, reference: Array) -> None:
        self.size = fit((reference.shape[1], reference.shape[0]), SIDE)
        self.scale = reference.shape[1] / self.size[0]
        self.reference = grey(reference, self.size)
        self.corners = cv2.goodFeaturesToTrack(self.reference, 300, 0.01, max(self.size) / 40)

    def motion(self, picture: Array) -> Array:
        """(2, 3). On a bare ground the corners are the objects' own, so a map must also explain the pixels better."""
        if self.corners is None:
            return UNMOVED
        levels = grey(picture, self.size)
        moved, found, _ = cv2.calcOpticalFlowPyrLK(self.reference, levels, self.corners, None, maxLevel=4)
        found = found.ravel() > 0
        if found.sum() < 8:
            return UNMOVED
        matrix = cv2.estimateAffine2D(self.corners[found], moved[found], ransacReprojThreshold=1.0)[0]
        if matrix is None:
            return UNMOVED
        if self._mismatch(warp(self.reference, matrix), levels) > LEAST_GAIN * self._mismatch(self.reference, levels):
            return UNMOVED
        return np.asarray(matrix * [1, 1, self.scale])

    @staticmethod
    def _mismatch(first: Array, second: Array) -> float:
        # Warping smooths, which alone would make any two noisy pictures more alike.
        difference = cv2.absdiff(*(cv2.GaussianBlur(each, (5, 5), 1.5) for each in (first, second)))
        return float(cv2.mean(np.minimum(difference, MISMATCH))[0]) + 0.1


def warp(image: Array, matrix: Array, outside: int | None = None) -> Array:
    if matrix is UNMOVED:
        return image
    border = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    return np.asarray(cv2.warpAffine(image, matrix, image.shape[1::-1], borderMode=border, borderValue=outside or 0))


def undo(image: Array, matrix: Array) -> Array:
    return image if matrix is UNMOVED else warp(image, cv2.invertAffineTransform(matrix))


def reach(matrix: Array, shape: tuple[int, ...]) -> float:
    """The farthest that a map moves a corner of the picture, as a share of the picture's longer side."""
    corners = np.array([[0, 0, 1], [shape[1], 0, 1], [0, shape[0], 1], [shape[1], shape[0], 1]])
    return float(np.linalg.norm(corners @ (matrix - UNMOVED).T, axis=1).max() / max(shape[:2]))
