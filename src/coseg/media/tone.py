"""HDR and 16-bit pictures to ordinary RGB, which the decoders leave undone."""

from functools import cache

import cv2
import numpy as np

from coseg.files import Array

PQ, HLG = 16, 18  # transfer characteristics in ITU-T H.273
HDR_TRANSFERS = (PQ, HLG)
BT2020_TO_BT709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]])
KNEE = 0.7  # light above this share of reference white is compressed instead of clipped
FULL_RANGE = 65535.0
HIGHLIGHT = 2.0  # a speck up to this many times as bright as any larger patch is taken for real


@cache
def _light(transfer: int) -> Array:
    """Linear light for each 16-bit code (ITU-R BT.2100), with reference white at 1."""
    code = np.linspace(0, 1, 65536)
    if transfer == PQ:
        root = code ** (1 / 78.84375)
        nits = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        scene = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
        nits = 1000 * scene**1.2
    return np.asarray(nits / 203, np.float32)


def tone_map(pixels: Array, transfer: int) -> Array:
    """(H, W, 3) uint16 BT.2020 codes to uint8 RGB."""
    light = np.maximum(cv2.transform(_light(transfer)[pixels], BT2020_TO_BT709), 0)
    light = np.minimum(light, KNEE) + (1 - KNEE) * np.tanh(np.maximum(light - KNEE, 0) / (1 - KNEE))
    return np.asarray(255 * light ** (1 / 2.2) + 0.5, np.uint8)


def brightest(pixels: Array) -> float:
    """The highest value of a deep picture, hot pixels aside."""
    values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
    patches = cv2.medianBlur(values, 3).max()
    return float(values.max(where=values <= HIGHLIGHT * patches, initial=0) if patches > 0 else values.max())


def to_eight_bits(pixels: Array, white: float) -> Array:
    return np.asarray(np.clip(pixels * np.float32(255 / white) + 0.5, 0, 255), np.uint8)
