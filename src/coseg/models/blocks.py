"""The layers that the networks share. Tokens are (batch, tokens, channels) throughout."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.models.builder import Tensor
from coseg.models.quantise import balance, round_weights
from coseg.models.weights import Weights

IMAGENET_MEAN = np.array([0.485, 0.456, 0.406])
IMAGENET_STD = np.array([0.229, 0.224, 0.225])


@dataclass(frozen=True)
class Affine:
    """A layer's weight, with its output channels first, and its bias."""

    weight: Array
    bias: Array

    @property
    def matrix(self) -> Array:
        return self.weight.reshape(len(self.weight), -1)

    def scaled(self, gain: Array) -> Affine:
        """This layer with a gain for each output channel folded in."""
        return Affine((self.weight.T * gain).T, self.bias * gain)

    def then(self, other: Affine) -> Affine:
        """This linear layer and `other` after it, as one."""
        return Affine(other.matrix @ self.matrix, other.matrix @ self.bias + other.bias)

    def split(self, parts: int) -> list[Affine]:
        return list(map(Affine, np.split(self.weight, parts), np.split(self.bias, parts), strict=False))

    def unbiased(self) -> Affine:
        return Affine(self.weight, np.zeros_like(self.bias))


def affine(layer: Weights | Affine) -> Affine:
    return layer if isinstance(layer, Affine) else Affine(layer["weight"], layer["bias"])


def normalise(images: Tensor, mean: Array = IMAGENET_MEAN, std: Array = IMAGENET_STD) -> Tensor:
    """(B, H, W, 3) uint8 RGB as standardised (B, 3, H, W) floats."""
    planes = images.transpose(0, 3, 1, 2)
    # Flat planes keep ONNX Runtime from moving the transposition to the end, which makes the arithmetic slow.
    flat = planes.reshape(0, 0, -1).floats().op("Mul", 1 / (255 * std[:, None])).op("Sub", (mean / std)[:, None])
    return flat.op("Reshape", planes.op("Shape"))


def linear(x: Tensor, layer: Weights | Affine, exact: bool = False) -> Tensor:
    """A linear layer, or a 1x1 convolution, over the last axis. `exact` keeps it in floats in an int8 graph."""
    return linears(x, [layer], exact)[0]


def linears(x: Tensor, layers: Sequence[Weights | Affine], exact: bool = False) -> list[Tensor]:
    """Several linear layers on one input, which is rounded once."""
    x, factors = (x, 1.0) if exact else balance(x)
    if exact or not x.graph.int8:
        return [x @ layer.matrix.T + layer.bias for layer in map(affine, layers)]
    integers, step, zero = x.graph.ops("DynamicQuantizeLinear", 3, x)
    outputs = []
    for layer in map(affine, layers):
        weight, steps = round_weights(layer.matrix * factors)
        outputs.append(integers.op("com.microsoft.MatMulIntegerToFloat", weight.T, step, steps, zero, None, layer.bias))
    return outputs


def convolve(x: Tensor, layer: Weights | Affine, stride: int = 1, padded: bool = True, group: int = 1) -> Tensor:
    """A convolution of (B, C, H, W); in integers if `x` has been rounded."""
    layer = affine(layer)
    margin = layer.weight.shape[-1] // 2 if padded else 0
    attributes = {"strides": [stride] * 2, "pads": [margin] * 4, "group": group}
    if x.step is None:
        return x.op("Conv", layer.weight, layer.bias, **attributes)
    rounded, steps = round_weights(layer.weight)
    bias_steps = steps * x.step
    rounded_bias = np.rint(layer.bias / bias_steps.astype(float)).clip(-(2**30), 2**30).astype(np.int32)
    weight = x.graph.op("DequantizeLinear", rounded, steps, np.zeros(len(steps), np.int8), axis=0)
    bias = x.graph.op("DequantizeLinear", rounded_bias, bias_steps, axis=0)
    return x.op("Conv", weight, bias, **attributes)


def layer_norm(x: Tensor, layer: Weights, epsilon: float = 1e-5) -> Tensor:
    return x.op("LayerNormalization", layer["weight"], layer["bias"], epsilon=epsilon)


def relu(x: Tensor) -> Tensor:
    return x.op("Relu")


def gelu(x: Tensor) -> Tensor:
    # The approximation takes half the time, and errs far less than the rounding to 8 bits.
    return x.op("Gelu", approximate="tanh" if x.graph.int8 else "none")


def mlp(
    x: Tensor, layers: Sequence[Weights | Affine], activation: Callable[[Tensor], Tensor], exact: bool = False
) -> Tensor:
    """Linear layers with `activation` between them."""
    for layer in layers[:-1]:
        x = activation(linear(x, layer, exact))
    return linear(x, layers[-1], exact)


def attention(queries: Tensor, keys: Tensor, values: Tensor, heads: int) -> Tensor:
    """Scaled dot-product attention of projected tokens, as one fused operator."""
    return queries.op("com.microsoft.MultiHeadAttention", keys, values, num_heads=heads)


def attention_layer(
    layer: Weights, queries: Tensor, keys: Tensor, values: Tensor, heads: int, out: str, exact: bool = False
) -> Tensor:
    """Attention between the projections `q_proj`, `k_proj` and `v_proj`, and the one called `out`."""
    mixed = attention(
        linear(queries, layer / "q_proj", exact),
        linear(keys, layer / "k_proj", exact),
        linear(values, layer / "v_proj", exact),
        heads,
    )
    return linear(mixed, layer / out, exact)


def to_tokens(planes: Tensor) -> Tensor:
    """(B, C, H, W) as (B, H * W, C)."""
    return planes.reshape(0, 0, -1).transpose(0, 2, 1)
