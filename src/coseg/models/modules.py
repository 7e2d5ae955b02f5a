"""The three networks as torch modules with plain tensors in and out.

A GPU runs these modules; a CPU runs the ONNX graphs that are exported from them.
"""

from pathlib import Path

import torch
from safetensors import SafetensorError
from torch import Tensor, nn
from transformers import AutoModel, Sam2Model
from transformers.utils import logging

from coseg.errors import CosegError

IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_STD = (0.229, 0.224, 0.225)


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


class Encoder(nn.Module):
    """SAM 2.1's image encoder: images to features at strides 4, 8 and 16."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = Sam2Model.from_pretrained(folder, attn_implementation="eager")

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        fine, middle, coarse = self.model.vision_encoder(normalise(images)).fpn_hidden_states
        decoder = self.model.mask_decoder
        coarse = coarse + self.model.no_memory_embedding.reshape(1, -1, 1, 1)
        return decoder.conv_s0(fine), decoder.conv_s1(middle), coarse


class Decoder(nn.Module):
    """SAM 2.1's prompt encoder and mask decoder: one image's features and P prompts to masks."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.model = Sam2Model.from_pretrained(folder, attn_implementation="eager")
        # transformers returns either the single mask or the three rivals. Its hook for choosing
        # among them sees all four, so a hook that chooses nothing returns them from one pass.
        self.model.mask_decoder._dynamic_multimask_via_stability = lambda masks, quality: (masks, quality)

    def forward(
        self, fine: Tensor, middle: Tensor, coarse: Tensor, points: Tensor, labels: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`points` is (P, N, 2), x and y in 0..1; `labels` is (P, N) in SAM's own coding."""
        prompts = self.model.prompt_encoder
        sparse = prompts._embed_points(points[None] * prompts.input_image_size - 0.5, labels[None], pad=True)
        ones = torch.ones_like(coarse[0, 0], dtype=torch.float32)
        x, y = ((ones.cumsum(axis) - 0.5) / ones.sum(axis, keepdim=True) for axis in (1, 0))
        position = self.model.shared_image_embedding(torch.stack([x, y], dim=-1))
        masks, quality, _, _ = self.model.mask_decoder(
            image_embeddings=coarse,
            image_positional_embeddings=position.permute(2, 0, 1)[None],
            sparse_prompt_embeddings=sparse,
            dense_prompt_embeddings=prompts.no_mask_embed.weight.reshape(1, -1, 1, 1),
            multimask_output=False,
            high_resolution_features=[fine, middle],
        )
        return masks[0], quality[0]


def load(name: str, folder: Path) -> nn.Module:
    """The module called `name`, with the weights in `folder`, ready for inference."""
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    kinds = {"describer": Describer, "encoder": Encoder, "decoder": Decoder}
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
    return (torch.zeros(1, 448, 672, 3, dtype=torch.uint8),)
