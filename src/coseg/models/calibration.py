"""The ranges of a network's activations, measured on photographs that come with scikit-image."""

import cv2
import numpy as np
from skimage import data

from coseg.models.builder import Graph

SIDE = 320


def activation_ranges(graph: Graph) -> dict[str, tuple[float, float]]:
    """The lowest and highest value of each calibrated activation of a float graph, as a mean over the pictures."""
    import onnxruntime

    extremes = [x.op(kind, keepdims=0) for x in graph.calibrated.values() for kind in ("ReduceMin", "ReduceMax")]
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    session = onnxruntime.InferenceSession(graph.serialise(*extremes), options)
    pictures = data.astronaut(), data.coffee(), data.rocket(), data.stereo_motorcycle()[0]
    positions = np.zeros((1, 256), np.float32)
    images = [cv2.resize(picture, (SIDE, SIDE), interpolation=cv2.INTER_AREA)[None] for picture in pictures]
    found = np.mean([session.run(None, {"image": image, "positions": positions}) for image in images], axis=0)
    return dict(zip(graph.calibrated, found.reshape(-1, 2).tolist(), strict=True))
