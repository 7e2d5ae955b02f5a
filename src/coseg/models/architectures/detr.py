"""DETR with a ResNet-50 (Carion et al., 2020, arXiv:2005.12872)."""

import numpy as np

from coseg.models.blocks import Affine, attention_layer, convolve, layer_norm, linear, mlp, normalise, relu, to_tokens
from coseg.models.builder import Graph, Tensor
from coseg.models.positions import sine_positions
from coseg.models.quantise import round_statically
from coseg.models.weights import Weights

BOTTLENECKS = (3, 4, 6, 3)  # in each stage
LAYERS, HEADS, WIDTH = 6, 8, 256


def detector(graph: Graph, weights: Weights) -> list[Tensor]:
    """One picture to 100 boxes, as centre and size in 0..1, and each box's probabilities of 92 labels."""
    image = graph.input("image", np.uint8, 1, None, None, 3)
    model = weights / "model"
    features = _resnet(normalise(image), model / "backbone.conv_encoder.model")
    positions = sine_positions(features.length(2), features.length(3), WIDTH).reshape(-1, WIDTH)
    tokens = linear(to_tokens(features), model / "input_projection")
    for index in range(LAYERS):
        layer = model / "encoder.layers" / index
        placed = tokens + positions
        tokens = _feed_forward(_attend(tokens, layer, "self_attn", placed, placed, tokens), layer)

    placed = tokens + positions
    slots = model["query_position_embeddings.weight"][None]
    objects = graph.tensor(np.zeros_like(slots))
    for index in range(LAYERS):
        layer = model / "decoder.layers" / index
        queries = objects + slots
        objects = _attend(objects, layer, "self_attn", queries, queries, objects)
        objects = _attend(objects, layer, "encoder_attn", objects + slots, placed, tokens)
        objects = _feed_forward(objects, layer)
    objects = layer_norm(objects, model / "decoder.layernorm").take(0, axis=0)
    boxes = mlp(objects, [weights / "bbox_predictor.layers" / index for index in range(3)], relu, exact=True)
    logits = linear(objects, weights / "class_labels_classifier", exact=True)
    return [boxes.op("Sigmoid"), logits.op("Softmax")]


def _attend(x: Tensor, layer: Weights, name: str, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    mixed = attention_layer(layer / name, queries, keys, values, HEADS, "out_proj", exact=True)
    return layer_norm(x + mixed, layer / f"{name}_layer_norm")


def _feed_forward(x: Tensor, layer: Weights) -> Tensor:
    return layer_norm(x + mlp(x, [layer / "fc1", layer / "fc2"], relu), layer / "final_layer_norm")


def _resnet(image: Tensor, weights: Weights) -> Tensor:
    x = convolve(round_statically(image), _folded(weights, "conv1", "bn1"), stride=2)
    x = round_statically(relu(x))
    x = round_statically(x.op("MaxPool", kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4))
    for stage, count in enumerate(BOTTLENECKS, 1):
        for index in range(count):
            stride = 2 if stage > 1 and index == 0 else 1
            x = _bottleneck(x, weights / f"layer{stage}" / index, stride, projects=index == 0)
    return x


def _bottleneck(x: Tensor, block: Weights, stride: int, projects: bool) -> Tensor:
    y = round_statically(relu(convolve(x, _folded(block, "conv1", "bn1"))))
    y = round_statically(relu(convolve(y, _folded(block, "conv2", "bn2"), stride)))
    y = round_statically(convolve(y, _folded(block, "conv3", "bn3")))
    if projects:
        x = round_statically(convolve(x, _folded(block, "downsample.0", "downsample.1"), stride))
    return round_statically(relu(x + y))


def _folded(block: Weights, convolution: str, batch_norm: str) -> Affine:
    """A convolution and the batch normalisation after it, as one layer."""
    norm = block / batch_norm
    centred = Affine((block / convolution)["weight"], -norm["running_mean"])
    scaled = centred.scaled(norm["weight"] / np.sqrt(norm["running_var"] + 1e-5))
    return Affine(scaled.weight, scaled.bias + norm["bias"])
