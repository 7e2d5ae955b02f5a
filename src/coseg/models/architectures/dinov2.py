"""DINOv2 ViT-S/14 with registers (Darcet et al., 2024, arXiv:2309.16588)."""

import numpy as np

from coseg.models.blocks import affine, attention, convolve, gelu, layer_norm, linear, linears, normalise, to_tokens
from coseg.models.builder import Graph, Tensor
from coseg.models.positions import resized_positions
from coseg.models.weights import Weights

LAYERS, HEADS, WIDTH, PATCH, EPSILON = 12, 6, 384, 14, 1e-6
FIRST_PATCH = 5  # after the class token and four registers


def describer(graph: Graph, weights: Weights) -> list[Tensor]:
    """Pictures to class tokens, patch tokens, and the class token's last attention to each patch by head."""
    tokens = _embed(graph.input("images", np.uint8, None, None, None, 3), weights / "embeddings")
    for index in range(LAYERS):
        layer = weights / "encoder.layer" / index
        normed = layer_norm(tokens, layer / "norm1", EPSILON)
        queries, keys, values = linears(
            normed, [layer / "attention.attention" / name for name in ("query", "key", "value")]
        )
        out = affine(layer / "attention.output.dense").scaled(layer["layer_scale1.lambda1"])
        tokens = tokens + linear(attention(queries, keys, values, HEADS), out)
        hidden = gelu(linear(layer_norm(tokens, layer / "norm2", EPSILON), layer / "mlp.fc1"))
        out = affine(layer / "mlp.fc2").scaled(layer["layer_scale2.lambda1"])
        tokens = tokens + linear(hidden, out)
    tokens = layer_norm(tokens, weights / "layernorm", EPSILON)

    products = (queries.slice(1, 0, 1) * keys).reshape(0, 0, HEADS, -1).op("ReduceSum", [3], keepdims=0)
    heads = (products.transpose(0, 2, 1) * (WIDTH / HEADS) ** -0.5).op("Softmax")
    return [tokens.take(0, axis=1), tokens.slice(1, FIRST_PATCH), heads.slice(2, FIRST_PATCH)]


def _embed(images: Tensor, weights: Weights) -> Tensor:
    planes = convolve(normalise(images), weights / "patch_embeddings.projection", PATCH, padded=False)
    table = weights["position_embeddings"][0]
    positions = resized_positions(
        table[1:].reshape(37, 37, WIDTH),
        planes.length(2),
        planes.length(3),
        antialias=1,
        cubic_coeff_a=-0.5,
        exclude_outside=1,
    )
    leading = np.concatenate([weights["cls_token"] + table[0], weights["register_tokens"]], axis=1)
    repeated = images.graph.tensor(leading).repeat(images.length(0))
    return repeated.op("Concat", to_tokens(planes) + positions.reshape(-1, WIDTH), axis=1)
