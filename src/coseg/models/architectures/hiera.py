"""SAM 2.1's image encoder, a Hiera-T under a feature pyramid (Ravi et al., 2024, arXiv:2408.00714).

Features are (batch, rows, columns, channels) throughout.
"""

from dataclasses import dataclass

import numpy as np

from coseg.models.blocks import Affine, affine, attention, convolve, gelu, layer_norm, linear, linears, mlp, normalise
from coseg.models.builder import Graph, Tensor
from coseg.models.positions import resized_positions, sine_positions
from coseg.models.weights import Weights

EPSILON = 1e-6
HEAD_WIDTH = 96
TILE = 8  # tokens on a side of the first windows, which are 32 pixels wide


@dataclass(frozen=True)
class Block:
    heads: int
    window: int | None  # in tokens; None attends to the whole picture
    pools: bool = False  # halves the grid and doubles the channels

    @property
    def width(self) -> int:
        return self.heads * HEAD_WIDTH


# The windows of these blocks all cover the same tiles of 32 pixels, so each tile is run as a picture of its own.
TILE_BLOCKS = (Block(1, None), Block(2, None, pools=True), Block(2, None), Block(4, None, pools=True))
PICTURE_BLOCKS = (*(Block(4, 14), Block(4, None)) * 3, Block(8, 14, pools=True), Block(8, 7))


def encoder(graph: Graph, weights: Weights) -> list[Tensor]:
    """Pictures to features at strides 4, 8 and 16, and the last of them as the memory attention takes it."""
    backbone = weights / "vision_encoder.backbone"
    images = graph.input("images", np.uint8, None, None, None, 3)
    x = convolve(normalise(images), backbone / "patch_embed.projection", stride=4).transpose(0, 2, 3, 1)
    rows, columns = x.length(1), x.length(2)
    x = x + resized_positions(backbone["pos_embed"][0].transpose(1, 2, 0), rows, columns)
    x = _partition(x, TILE, HEAD_WIDTH) + backbone["pos_embed_window"].transpose(0, 2, 3, 1)

    def untiled(tiles: Tensor, side: int) -> Tensor:
        return _join(tiles, side, rows / [TILE], columns / [TILE])

    after = []
    for index, block in enumerate(TILE_BLOCKS + PICTURE_BLOCKS):
        if index == len(TILE_BLOCKS):
            x = untiled(x, TILE // 4)
        x = _block(x, backbone / "blocks" / index, block)
        after.append(x)

    neck, decoder = weights / "vision_encoder.neck.convs", weights / "mask_decoder"
    fine = linear(after[0], affine(neck / 3).then(affine(decoder / "conv_s0")), exact=True)
    middle = linear(after[2], affine(neck / 2).then(affine(decoder / "conv_s1")), exact=True)
    top = linear(after[11], neck / 0, exact=True).op("Resize", None, [1.0, 2.0, 2.0, 1.0])
    coarse = linear(after[9], neck / 1, exact=True) + top
    placed = coarse + sine_positions(coarse.length(1), coarse.length(2), 256) * 0.1
    return [untiled(fine, TILE), untiled(middle, TILE // 2), coarse + weights["no_memory_embedding"], placed]


def _block(x: Tensor, weights: Weights, block: Block) -> Tensor:
    normed = layer_norm(x, weights / "layer_norm1", EPSILON)
    query, key, value = affine(weights / "attn.qkv").split(3)
    # The keys' bias cancels in the softmax, and the values' is added afterwards. Without them,
    # windows can be padded with zeros after the projections, which then skip the padding.
    queries, keys, values = linears(normed, [query, key.unbiased(), value.unbiased()])
    out = affine(weights / "attn.proj")
    out = Affine(out.weight, out.bias + out.weight @ value.bias)
    if block.pools:
        x, queries = _pool(linear(normed, weights / "proj"), block.width), _pool(queries, block.width)
    x = x + linear(_attend(queries, keys, values, block), out)
    normed = layer_norm(x, weights / "layer_norm2", EPSILON)
    return x + mlp(normed, [weights / "mlp.proj_in", weights / "mlp.proj_out"], gelu)


def _attend(queries: Tensor, keys: Tensor, values: Tensor, block: Block) -> Tensor:
    if block.window is None:
        flat = [part.reshape(0, -1, block.width) for part in (queries, keys, values)]
        return attention(flat[0], flat[1], flat[2], block.heads).op("Reshape", queries.op("Shape"))
    side = block.window // 2 if block.pools else block.window
    padded = _pad(queries, side)
    keys, values = (_partition(_pad(part, block.window), block.window, block.width) for part in (keys, values))
    mixed = _attend(_partition(padded, side, block.width), keys, values, Block(block.heads, None))
    joined = _join(mixed, side, padded.length(1) / [side], padded.length(2) / [side])
    return joined.op("Slice", [0, 0, 0, 0], queries.op("Shape"))


def _pad(x: Tensor, side: int) -> Tensor:
    """Add zeros below and to the right, up to whole windows."""
    below, right = (x.length(axis).op("Neg").op("Mod", [side]) for axis in (1, 2))
    return x.op("Pad", x.graph.shape(0, 0, 0, 0, 0, below, right, 0))


def _partition(x: Tensor, side: int, channels: int) -> Tensor:
    """Cut into (windows, side, side, channels)."""
    bands = x.reshape(-1, side, x.length(2) / [side], side * channels)
    return bands.transpose(0, 2, 1, 3).reshape(-1, side, side, channels)


def _join(windows: Tensor, side: int, down: Tensor, across: Tensor) -> Tensor:
    """Undo `_partition`, for pictures of `down` by `across` windows."""
    channels = windows.length(3)
    bands = windows.reshape(-1, across, side, channels * [side]).transpose(0, 2, 1, 3)
    return bands.reshape(-1, down * [side], across * [side], channels)


def _pool(x: Tensor, channels: int) -> Tensor:
    """The maximum of each 2x2 tokens."""
    rows, columns = x.length(1) / [2], x.length(2) / [2]
    halved = x.reshape(-1, 2, x.length(2) * [channels]).op("ReduceMax", [1])
    return halved.reshape(-1, 2, channels).op("ReduceMax", [1]).reshape(-1, rows, columns, channels)
