"""SigLIP 2 B/16 (Tschannen et al., 2025, arXiv:2502.14786): pictures and texts as vectors of one space."""

import numpy as np

from coseg.models.blocks import Affine, attention, convolve, layer_norm, linear, linears, mlp, normalise, to_tokens
from coseg.models.builder import Graph, Tensor
from coseg.models.weights import Weights

LAYERS, HEADS, WIDTH, PATCH, SIDE, EPSILON = 12, 12, 768, 16, 224, 1e-6
HALF = np.full(3, 0.5)


def picture_tower(graph: Graph, weights: Weights) -> list[Tensor]:
    """(B, 224, 224, 3) uint8 RGB to (B, 768)."""
    weights = weights / "vision_model"
    images = graph.input("images", np.uint8, None, SIDE, SIDE, 3)
    planes = convolve(normalise(images, HALF, HALF), weights / "embeddings.patch_embedding", PATCH, padded=False)
    tokens = _encode(to_tokens(planes), weights, "post_layernorm")

    head = weights / "head"
    query, key, value = Affine(head["attention.in_proj_weight"], head["attention.in_proj_bias"]).split(3)
    probe = graph.tensor(head["probe"] @ query.matrix.T + query.bias).repeat(images.length(0))
    keys, values = linears(tokens, [key, value], exact=True)
    pooled = linear(attention(probe, keys, values, HEADS), head / "attention.out_proj", exact=True)
    return [(pooled + _mlp(layer_norm(pooled, head / "layernorm", EPSILON), head / "mlp", exact=True)).take(0, axis=1)]


def text_tower(graph: Graph, weights: Weights) -> list[Tensor]:
    """(B, 64, 768) rows of the table of tokens to (B, 768). The table is half of the weights, and stays in its file."""
    weights = weights / "text_model"
    tokens = _encode(graph.input("tokens", np.float32, None, None, WIDTH), weights, "final_layer_norm")
    return [linear(tokens.take(-1, axis=1), weights / "head", exact=True)]


def _encode(tokens: Tensor, weights: Weights, last: str) -> Tensor:
    tokens = tokens + weights["embeddings.position_embedding.weight"]
    for index in range(LAYERS):
        layer = weights / "encoder.layers" / index
        normed = layer_norm(tokens, layer / "layer_norm1", EPSILON)
        queries, keys, values = linears(normed, [layer / "self_attn" / f"{name}_proj" for name in "qkv"])
        tokens = tokens + linear(attention(queries, keys, values, HEADS), layer / "self_attn.out_proj")
        tokens = tokens + _mlp(layer_norm(tokens, layer / "layer_norm2", EPSILON), layer / "mlp")
    return layer_norm(tokens, weights / last, EPSILON)


def _mlp(x: Tensor, layer: Weights, exact: bool = False) -> Tensor:
    return mlp(x, [layer / "fc1", layer / "fc2"], lambda hidden: hidden.op("Gelu", approximate="tanh"), exact)
