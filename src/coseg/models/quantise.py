"""Rounding weights and activations to 8 bits, for a CPU."""

from dataclasses import replace

import numpy as np

from coseg.files import Array
from coseg.models.builder import Tensor

# x86 CPUs without VNNI add pairs of products in 16 bits, which weights beyond 64 could overflow.
LARGEST_WEIGHT = 64


def round_weights(weight: Array) -> tuple[Array, Array]:
    """int8 weights, and the float32 step of each output channel, which is the first axis."""
    rows = weight.reshape(len(weight), -1)
    steps = np.maximum(np.abs(rows).max(1), 1e-8).astype(np.float32) / LARGEST_WEIGHT
    return np.rint(rows / steps[:, None]).astype(np.int8).reshape(weight.shape), steps


def round_activations(x: Tensor, name: str) -> Tensor:
    """Round `x` over the range that calibration found for `name`; a float graph leaves it as it is.

    ONNX Runtime runs a convolution, sum or pooling between two such roundings in integers.
    """
    if not x.graph.int8:
        x.graph.calibrated[name] = x
        return x
    low, high = x.graph.ranges[name]
    step = (high - low) / 255
    zero = np.array(round(-low / step), np.uint8)
    return replace(x.op("QuantizeLinear", step, zero).op("DequantizeLinear", step, zero), step=step)
