"""What the two papers' methods have in common: their working size."""

import cv2
import numpy as np

from coseg.files import Array
from coseg.media.source import fit
from coseg.methods.base import Method
from coseg.options import Options
from coseg.vision.regions import enlarge_labels

NETWORK_SIDE = 640  # deep features are taken from pictures of at least this size
NETWORK_PATCHES = 700


def reduced(picture: Array, longest: int) -> Array:
    size = fit((picture.shape[1], picture.shape[0]), longest)
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA))


class PaperMethod(Method):
    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.deep = options.features == "deep"
        self.longest = max(options.size, NETWORK_SIDE) if self.deep else options.size

    @staticmethod
    def restored(labels: Array, shape: tuple[int, int]) -> Array:
        return labels if labels.shape == shape else enlarge_labels(labels, shape)
