"""SAM 2.1's memory encoder and memory attention (Ravi et al., 2024, arXiv:2408.00714)."""

import numpy as np

from coseg.models.blocks import Affine, affine, attention, convolve, gelu, layer_norm, linear, linears, mlp, relu
from coseg.models.builder import Graph, Tensor
from coseg.models.positions import sine_positions
from coseg.models.weights import Weights

WIDTH, MEMORY_WIDTH, ATTENTION_LAYERS = 256, 64, 4
EPSILON = 1e-6  # in the memory encoder

Turn = tuple[Tensor, Tensor]  # cosines and sines


def memoriser(graph: Graph, weights: Weights) -> list[Tensor]:
    """Stride-16 features and a mask in 0..1 to (tokens, 64) memory values and keys."""
    coarse = graph.input("coarse", np.float32, 1, None, None, WIDTH)
    mask = graph.input("mask", np.float32, 1, 1, None, None)
    encoder = weights / "memory_encoder"
    mask = mask * 20.0 - 10.0
    for index in range(4):
        mask = _halve(mask, encoder / "mask_downsampler.layers" / index)
    x = linear(mask.transpose(0, 2, 3, 1), encoder / "mask_downsampler.final_conv", exact=True)
    x = x + linear(coarse - weights["no_memory_embedding"], encoder / "feature_projection", exact=True)
    for index in range(2):
        layer = encoder / "memory_fuser.layers" / index
        y = convolve(x.transpose(0, 3, 1, 2), layer / "depthwise_conv", group=WIDTH).transpose(0, 2, 3, 1)
        out = affine(layer / "pointwise_conv2").scaled(layer["scale"])
        x = x + mlp(layer_norm(y, layer / "layer_norm", EPSILON), [layer / "pointwise_conv1", out], gelu)
    values = linear(x, encoder / "projection", exact=True)
    keys = values + sine_positions(x.length(1), x.length(2), MEMORY_WIDTH)
    return [values.reshape(-1, MEMORY_WIDTH), keys.reshape(-1, MEMORY_WIDTH)]


def _halve(planes: Tensor, layer: Weights) -> Tensor:
    """A strided convolution, normalised across its few channels plane by plane, which is faster than pixel by pixel."""
    weight, bias = layer["conv.weight"], layer["conv.bias"]
    centred = convolve(planes, Affine(weight - weight.mean(0), bias - bias.mean()), stride=2)
    deviation = ((centred * centred).op("ReduceMean", [1]) + EPSILON).op("Sqrt")
    norm = affine(layer / "layer_norm")
    return gelu(centred / deviation * norm.weight[:, None, None] + norm.bias[:, None, None])


def recaller(graph: Graph, weights: Weights) -> list[Tensor]:
    """Memory attention, with each token's place given, so that both sides may be subsets of a picture.

    Attending from a window around the object to the memory near it is as accurate as the whole
    frame and several times as fast. Object pointers are left out.
    """
    x = graph.input("queries", np.float32, None, WIDTH).op("Unsqueeze", [0])
    here = _turn(graph.input("query_places", np.float32, None, 2))
    values = graph.input("values", np.float32, None, MEMORY_WIDTH).op("Unsqueeze", [0])
    keys = graph.input("keys", np.float32, None, MEMORY_WIDTH).op("Unsqueeze", [0])
    there = _turn(graph.input("key_places", np.float32, None, 2))
    ages = graph.input("ages", np.int64, None)
    keys = keys + graph.tensor(weights["memory_temporal_positional_encoding"][:, 0, 0]).take(ages, axis=0)
    for index in range(ATTENTION_LAYERS):
        layer = weights / "memory_attention.layers" / index
        normed = layer_norm(x, layer / "layer_norm1")
        x = x + _attend(layer / "self_attn", normed, normed, normed, here, here)
        x = x + _attend(layer / "cross_attn_image", layer_norm(x, layer / "layer_norm2"), keys, values, here, there)
        x = x + mlp(layer_norm(x, layer / "layer_norm3"), [layer / "linear1", layer / "linear2"], relu)
    return [layer_norm(x, weights / "memory_attention.layer_norm").reshape(-1, WIDTH)]


def _turn(places: Tensor) -> Turn:
    """The rotary embedding's angles for x and y, in tokens."""
    frequencies = 1 / 10000 ** np.linspace(0, 1, WIDTH // 4, endpoint=False)
    angles = (places.op("Unsqueeze", [2]) * frequencies).reshape(0, -1)
    return angles.op("Cos"), angles.op("Sin")


def _attend(layer: Weights, queries: Tensor, keys: Tensor, values: Tensor, here: Turn, there: Turn) -> Tensor:
    # The weights sum to 1, so values may be mixed before their projection, which then joins the output's.
    mixed = attention(_rotated(queries, layer / "q_proj", here), _rotated(keys, layer / "k_proj", there), values, 1)
    return linear(mixed, affine(layer / "v_proj").then(affine(layer / "o_proj")))


def _rotated(x: Tensor, projection: Weights, turn: Turn) -> Tensor:
    """Project and rotate. The pairs of channels come out apart, which a dot product does not mind."""
    cos, sin = turn
    weight, bias = projection["weight"], projection["bias"]
    even, odd = linears(x, [Affine(weight[start::2], bias[start::2]) for start in (0, 1)])
    return (even * cos - odd * sin).op("Concat", odd * cos + even * sin, axis=2)
