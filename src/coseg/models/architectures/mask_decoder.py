"""SAM 2.1's prompt encoder and mask decoder (Ravi et al., 2024, arXiv:2408.00714)."""

import numpy as np

from coseg.models.blocks import Affine, attention, attention_layer, gelu, layer_norm, linear, mlp, relu
from coseg.models.builder import Graph, Tensor
from coseg.models.positions import counting, on_grid
from coseg.models.weights import Weights

HEADS, WIDTH, MASKS = 8, 256, 4


def decoder(graph: Graph, weights: Weights) -> list[Tensor]:
    """One picture's features and B prompts to four masks each, their predicted IoU, and whether the object shows.

    A prompt is N points, with x and y in 0..1, and their labels in SAM's coding.
    """
    fine = graph.input("fine", np.float32, 1, None, None, 32)
    middle = graph.input("middle", np.float32, 1, None, None, 64)
    coarse = graph.input("coarse", np.float32, 1, None, None, WIDTH)
    points = graph.input("points", np.float32, None, None, 2)
    labels = graph.input("labels", np.int64, None, None)
    rows, columns = coarse.length(1), coarse.length(2)
    head = weights / "mask_decoder"

    image = coarse.reshape(1, -1, WIDTH) + weights["prompt_encoder.no_mask_embed.weight"]
    prompts = _prompt_tokens(points, labels, weights)
    tokens, image = _two_way(prompts, image, _grid_positions(rows, columns, weights), head / "transformer")

    # Pixels stay grouped by their token until the end, so that each transposed convolution is one product.
    middle = middle.reshape(rows, 2, columns, -1).transpose(0, 2, 1, 3).reshape(-1, 64)
    fine = fine.reshape(rows, 2, 2, columns, 2, -1).transpose(0, 3, 1, 4, 2, 5).reshape(-1, 32)
    pixels = _upscale(image, head / "upscale_conv1") + middle
    pixels = gelu(layer_norm(pixels, head / "upscale_layer_norm", 1e-6))
    pixels = gelu(_upscale(pixels, head / "upscale_conv2") + fine)
    filters = [_head(tokens, 2 + mask, head / "output_hypernetworks_mlps" / mask) for mask in range(MASKS)]
    logits = graph.op("Concat", *filters, axis=1) @ pixels.transpose(0, 2, 1)
    logits = logits.reshape(-1, columns, 2, 2, 2, 2).transpose(0, 2, 4, 1, 3, 5)
    return [
        logits.reshape(-1, MASKS, rows * [4], columns * [4]),
        _head(tokens, 1, head / "iou_prediction_head").op("Sigmoid").reshape(-1, MASKS),
        _head(tokens, 0, head / "pred_obj_score_head").reshape(-1),
    ]


def _fourier(angles: Tensor) -> Tensor:
    return angles.op("Sin").op("Concat", angles.op("Cos"), axis=-1)


def _grid_positions(rows: Tensor, columns: Tensor, weights: Weights) -> Tensor:
    of_x, of_y = 2 * np.pi * weights["shared_image_embedding.positional_embedding"]
    y, x = ((counting(side) * 2.0 + 1.0) / side.floats() - 1.0 for side in (rows, columns))
    return _fourier(on_grid(y * of_y, x * of_x)).reshape(1, -1, WIDTH)


def _prompt_tokens(points: Tensor, labels: Tensor, weights: Weights) -> Tensor:
    """The output tokens, the points' tokens, and the "no point" with which SAM ends a prompt."""
    graph, prompts = points.graph, weights / "prompt_encoder"
    outputs = [weights[f"mask_decoder.{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")]
    no_point = prompts["not_a_point_embed.weight"]
    kinds = np.concatenate([prompts["point_embed.weight"], no_point])  # so that the label -1 takes the last
    places = _fourier((points * 2.0 - 1.0) @ (2 * np.pi * prompts["shared_embedding.positional_embedding"]))
    is_point = labels.op("GreaterOrEqual", 0).floats().op("Unsqueeze", [2])
    first, last = (graph.tensor(fixed[None]).repeat(points.length(0)) for fixed in (np.concatenate(outputs), no_point))
    return first.op("Concat", places * is_point + graph.tensor(kinds).take(labels, axis=0), last, axis=1)


def _two_way(prompts: Tensor, image: Tensor, positions: Tensor, weights: Weights) -> tuple[Tensor, Tensor]:
    """The prompts' tokens and the picture's attend to each other in turn."""
    first, second = weights / "layers.0", weights / "layers.1"
    tokens = _attend(first / "self_attn", prompts, prompts, prompts)
    tokens, image = _exchange(tokens, prompts, image, positions, first, shared=True)
    placed = tokens + prompts
    tokens = tokens + _attend(second / "self_attn", placed, placed, tokens)
    tokens, image = _exchange(tokens, prompts, image, positions, second, shared=False)
    tokens = tokens + _attend(weights / "final_attn_token_to_image", tokens + prompts, image + positions, image)
    return layer_norm(tokens, weights / "layer_norm_final_attn"), image


def _exchange(
    tokens: Tensor, prompts: Tensor, image: Tensor, positions: Tensor, layer: Weights, shared: bool
) -> tuple[Tensor, Tensor]:
    """A layer after its self-attention. While `image` is `shared` by all prompts, it is projected once."""

    def for_each_prompt(x: Tensor, projection: Weights) -> Tensor:
        projected = linear(x, projection)
        return projected.repeat(prompts.length(0)) if shared else projected

    tokens = layer_norm(tokens, layer / "layer_norm1")
    placed = image + positions
    cross = layer / "cross_attn_token_to_image"
    keys, values = for_each_prompt(placed, cross / "k_proj"), for_each_prompt(image, cross / "v_proj")
    mixed = attention(linear(tokens + prompts, cross / "q_proj"), keys, values, HEADS)
    tokens = layer_norm(tokens + linear(mixed, cross / "o_proj"), layer / "layer_norm2")
    tokens = tokens + mlp(tokens, [layer / "mlp.proj_in", layer / "mlp.proj_out"], relu)
    tokens = layer_norm(tokens, layer / "layer_norm3")

    cross = layer / "cross_attn_image_to_token"
    keys, values = linear(tokens + prompts, cross / "k_proj"), linear(tokens, cross / "v_proj")
    mixed = attention(for_each_prompt(placed, cross / "q_proj"), keys, values, HEADS)
    return tokens, layer_norm(image + linear(mixed, cross / "o_proj"), layer / "layer_norm4")


def _attend(layer: Weights, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
    return attention_layer(layer, queries, keys, values, HEADS, "o_proj")


def _upscale(x: Tensor, layer: Weights) -> Tensor:
    """A transposed 2x2 convolution: each token becomes four in a row."""
    weight, bias = layer["weight"], layer["bias"]
    stacked = Affine(weight.transpose(2, 3, 1, 0).reshape(-1, len(weight)), np.tile(bias, 4))
    return linear(x, stacked).reshape(0, -1, len(bias))


def _head(tokens: Tensor, index: int, weights: Weights) -> Tensor:
    layers = [weights / name for name in ("proj_in", "layers.0", "proj_out")]
    return mlp(tokens.slice(1, index, index + 1), layers, relu, exact=True)
