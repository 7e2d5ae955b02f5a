"""Inputs that need no outside data, for calibration and for a device's trial."""

from pathlib import Path

import cv2
import numpy as np
from skimage import data

from coseg.files import Array
from coseg.models.tokens import Tokeniser

SIDE = 224  # whole patches and windows for every network


def sample_pictures() -> Array:
    """Photographs that come with scikit-image: (4, SIDE, SIDE, 3) uint8 RGB."""
    pictures = data.astronaut(), data.coffee(), data.rocket(), data.stereo_motorcycle()[0]
    return np.stack([cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA) for picture in pictures])


def sample_texts(models: Path) -> Array:
    """The input of SigLIP's text tower for a few short texts."""
    return np.stack([*map(Tokeniser(models), ("a photo of a red kettle.", "ein Vogel", "two people"))])


def sample_inputs() -> dict[str, tuple[Array, ...]]:
    """Inputs for each network that every run needs."""
    rng = np.random.default_rng(0)

    def noise(*shape: int) -> Array:
        return rng.random(shape, np.float32)

    pictures = sample_pictures()
    coarse, box_labels = noise(1, 6, 8, 256), np.array([[2, 3]] * 2)
    memory = noise(9, 64), noise(9, 64), noise(9, 2), np.arange(9) % 7
    return {
        "decoder": (noise(1, 24, 32, 32), noise(1, 12, 16, 64), coarse, noise(2, 2, 2), box_labels),
        "memoriser": (coarse, noise(1, 1, 96, 128)),
        "recaller": (noise(5, 256), noise(5, 2), *memory),
        "describer": (pictures[:2, :98],),
        "encoder": (pictures[:2, :96],),
        "detector": (pictures[:1],),
    }
