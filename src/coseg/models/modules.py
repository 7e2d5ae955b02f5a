"""The networks as torch modules with plain tensors in and out.

A GPU runs these modules; a CPU runs the ONNX graphs that are exported from them.
"""

from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoModel, Sam2VideoModel
from transformers.utils import logging

from coseg.errors import CosegError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)

Turn = tuple[Tensor, Tensor]  # cosines and sines


def normalise(images: Tensor) -> Tensor:
    """Turn (B, H, W, 3) uint8 RGB into the (B, 3, H, W) floats that both networks take."""
    mean = torch.tensor(IMAGENET_MEAN, device=images.device)
    std = torch.tensor(IMAGENET_STD, device=images.device)
    return ((images.float() / 255 - mean) / std).permute(0, 3, 1, 2)


class Describer(nn.Module):
    """DINOv2: images to class token, patch tokens, and the class token's attention by head."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = AutoModel.from_pretrained(folder, attn_implementation="eager")

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        out = self.model(normalise(images), output_attentions=True)
        first_patch = 1 + self.model.config.num_register_tokens
        tokens = out.last_hidden_state
        return tokens[:, 0], tokens[:, first_patch:], out.attentions[-1][:, :, 0, first_patch:]


class Sam(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model: Any = Sam2VideoModel.from_pretrained(folder, attn_implementation="eager")


class Encoder(Sam):
    """Images to features at strides 4, 8 and 16, and the last of them as the recaller wants it."""

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        out = self.model.vision_encoder(normalise(images))
        fine, middle, coarse = out.fpn_hidden_states
        decoder = self.model.mask_decoder
        placed = coarse + 0.1 * out.fpn_position_encoding[-1]
        return (
            decoder.conv_s0(fine),
            decoder.conv_s1(middle),
            coarse + self.model.no_memory_embedding.reshape(1, -1, 1, 1),
            placed,
        )


class Decoder(Sam):
    """One image's features and a prompt to four masks, their expected IoU, and whether the object shows."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # transformers returns either the single mask or the three rivals. Its hook for choosing
        # among them sees all four, so a hook that chooses nothing returns them from one pass.
        self.model.mask_decoder._dynamic_multimask_via_stability = lambda masks, quality: (masks, quality)

    def forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, points: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`points` is (1, N, 2), x and y in 0..1; `labels` is (1, N) in SAM's own coding."""
        prompts = self.model.prompt_encoder
        sparse = prompts._embed_points(points[None] * prompts.input_image_size - 0.5, labels[None], pad=True)
        ones = torch.ones_like(coarse[0, 0], dtype=torch.float32)
        x, y = ((ones.cumsum(axis) - 0.5) / ones.sum(axis, keepdim=True) for axis in (1, 0))
        position = self.model.shared_image_embedding(torch.stack([x, y], dim=-1))
        masks, quality, _, presence = self.model.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=position.permute(2, 0, 1)[None],
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=prompts.no_mask_embed.weight.reshape(1, -1, 1, 1),
            multimask_output=False,
            high_resolution_features=[fine, middle],
        )
        return masks[0, 0], quality[0, 0], presence[0, 0]


class Memoriser(Sam):
    """Stride-16 features and a (1, 1, H, W) mask in 0..1 to (tokens, 64) memory values and keys."""

    def forward(self, coarse: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        config = self.model.config
        values, position = self.model.memory_encoder(
            coarse - self.model.no_memory_embedding.reshape(1, -1, 1, 1),
            mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc,
        )
        return values[0].flatten(1).T, (values + position)[0].flatten(1).T


class Recaller(Sam):
    """SAM 2.1's memory attention, with each token's place given, so that both sides may be subsets.

    Attending from a window around the object to the memory near it is as accurate as the whole
    frame and several times as fast. Object pointers are left out.
    """

    def forward(
        self, queries: Tensor, query_places: Tensor, values: Tensor, keys: Tensor, key_places: Tensor, ages: Tensor
    ) -> tuple[Tensor]:
        attention = self.model.memory_attention
        keys = keys + self.model.memory_temporal_positional_encoding[:, 0, 0][ages]
        queries, keys, values = queries[None], keys[None], values[None]
        here, there = (attention.rotary_emb(queries, places) for places in (query_places, key_places))
        for layer in attention.layers:
            normed = layer.layer_norm1(queries)
            queries = queries + _attend(layer.self_attn, normed, normed, normed, here, here)
            queries = queries + _attend(layer.cross_attn_image, layer.layer_norm2(queries), keys, values, here, there)
            queries = queries + layer.linear2(layer.activation(layer.linear1(layer.layer_norm3(queries))))
        return (attention.layer_norm(queries)[0],)


def _attend(head: Any, queries: Tensor, keys: Tensor, values: Tensor, here: Turn, there: Turn) -> Tensor:
    scores = _rotate(head.q_proj(queries), here) @ _rotate(head.k_proj(keys), there).transpose(1, 2)
    weights = (scores * head.scaling).softmax(2)
    # The weights sum to 1, so values may be mixed before their projection, where they are narrower.
    mixed: Tensor = head.o_proj(head.v_proj(weights @ values))
    return mixed


def _rotate(tokens: Tensor, turn: Turn) -> Tensor:
    """Rotary position embedding. The pairs come out apart, which a dot product does not mind."""
    cos, sin = (part[:, :, ::2] for part in turn)
    even, odd = tokens[:, :, ::2], tokens[:, :, 1::2]
    return torch.cat([even * cos - odd * sin, odd * cos + even * sin], dim=2)


def load(name: str, folder: Path) -> nn.Module:
    """The module called `name`, with the weights in `folder`, ready for inference."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    kinds = {kind.__name__.lower(): kind for kind in (Describer, Encoder, Decoder, Memoriser, Recaller)}
    try:
        module: nn.Module = kinds[name](folder)
    except (OSError, ValueError, SafetensorError) as error:
        raise CosegError(f"the weights in {folder} are damaged; delete that folder to download them again") from error
    return module.eval().requires_grad_(False)


def example_inputs(name: str) -> tuple[Tensor, ...]:
    """Inputs of the right kind to trace a module with."""
    if name == "decoder":
        features = (torch.zeros(1, channels, side, side) for channels, side in ((32, 112), (64, 56), (256, 28)))
        return *features, torch.zeros(1, 3, 2), torch.ones(1, 3, dtype=torch.int64)
    if name == "memoriser":
        return torch.zeros(1, 256, 8, 12), torch.zeros(1, 1, 128, 192)
    if name == "recaller":
        memory = torch.zeros(7, 64), torch.zeros(7, 64), torch.zeros(7, 2), torch.zeros(7, dtype=torch.int64)
        return torch.zeros(5, 256), torch.zeros(5, 2), *memory
    return (torch.zeros(1, 448, 672, 3, dtype=torch.uint8),)
