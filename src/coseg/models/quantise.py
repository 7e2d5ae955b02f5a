"""Rounding weights and activations to 8 bits, for a CPU."""

from dataclasses import replace

import numpy as np

from coseg.files import Array
from coseg.models.builder import Tensor


def round_weights(weight: Array) -> tuple[Array, Array]:
    """int8 weights, and the float32 step of each output channel, which is the first axis.

    x86 CPUs without VNNI add the products of each two neighbouring input channels in 16 bits. That cannot overflow
    while the two weights sum to 128 at most, which leaves nearly a bit more than the usual limit of 64 for each.
    """
    rows = np.moveaxis(weight, 1, -1).reshape(len(weight), -1)
    pairs = rows[:, :-1:2] + rows[:, 1::2]
    largest = np.maximum(np.abs(rows).max(1), np.abs(pairs).max(1))
    steps = np.maximum(largest, 1e-8).astype(np.float32) / 127
    return np.rint(weight.T / steps).T.astype(np.int8), steps


def round_statically(x: Tensor) -> Tensor:
    """Round `x` over the range that calibration found; a float graph leaves it as it is.

    ONNX Runtime runs a convolution, sum or pooling between two such roundings in integers.
    """
    extremes = x.graph.observe(x, by_channel=False)
    if extremes is None:
        return x
    low, high = min(0.0, float(extremes[0])), float(extremes[1])
    step = (high - low) / 255
    zero = np.array(round(-low / step), np.uint8)
    return replace(x.op("QuantizeLinear", step, zero).op("DequantizeLinear", step, zero), step=step)


def balance(x: Tensor) -> tuple[Tensor, Array | float]:
    """`x` with its large channels scaled down, and the factor by which the weights must make up for that.

    A few channels would otherwise take up most of the 256 steps (SmoothQuant: Xiao et al., 2023, arXiv:2211.10438).
    """
    extremes = x.graph.observe(x, by_channel=True)
    if extremes is None or not extremes.any():
        return x, 1.0
    sizes = np.abs(extremes).max(0)
    factors = np.sqrt(np.maximum(sizes / sizes.mean(), 0.5))  # the floor is for channels that calibration left idle
    return x * (1 / factors), factors
