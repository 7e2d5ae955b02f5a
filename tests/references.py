"""The networks as transformers implements them, with the inputs and outputs of coseg's graphs."""

import re
from types import SimpleNamespace

import torch
from safetensors.torch import load_file
from transformers import AutoModel, DetrConfig, DetrForObjectDetection, ResNetConfig, Sam2VideoModel

from coseg.models.store import DETR, DINO, SAM, SIGLIP, WEIGHTS

# transformers loads DETR's checkpoint through timm. These give its backbone the names of transformers' own ResNet.
RESNET_NAMES = {
    r"model\.conv1": "model.embedder.embedder.convolution",
    r"model\.bn1": "model.embedder.embedder.normalization",
    r"layer(\d)\.": lambda found: f"encoder.stages.{int(found[1]) - 1}.layers.",
    r"conv(\d)": lambda found: f"layer.{int(found[1]) - 1}.convolution",
    r"bn(\d)": lambda found: f"layer.{int(found[1]) - 1}.normalization",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
}


def normalised(images):
    mean, std = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])
    return planes((images / 255 - mean) / std)


def planes(features):
    return features.permute(0, 3, 1, 2)


def siglip(models, picture, token_ids):
    """The unit vectors of a picture and a text, and the scale of their logit."""
    model = AutoModel.from_pretrained(SIGLIP.folder(models))
    with torch.inference_mode():
        out = model(torch.tensor([token_ids]), planes(torch.tensor(picture)[None] / 127.5 - 1))
        scale = model.logit_scale.exp().item()
    return SimpleNamespace(picture=out.image_embeds[0].numpy(), text=out.text_embeds[0].numpy(), scale=scale)


class References:
    def __init__(self, models):
        self.models = models
        self.sam = Sam2VideoModel.from_pretrained(SAM.folder(models))
        self.no_memory = self.sam.no_memory_embedding.reshape(1, -1, 1, 1)

    def run(self, name, *inputs):
        with torch.inference_mode():
            return [output.numpy() for output in getattr(self, name)(*map(torch.as_tensor, inputs))]

    def describer(self, images):
        model = AutoModel.from_pretrained(DINO.folder(self.models), attn_implementation="eager")
        out = model(normalised(images), output_attentions=True)
        return out.last_hidden_state[:, 0], out.last_hidden_state[:, 5:], out.attentions[-1][:, :, 0, 5:]

    def detector(self, image):
        state = {}
        for name, value in load_file(DETR.folder(self.models) / WEIGHTS).items():
            for old, new in RESNET_NAMES.items():
                name = re.sub(old, new, name)
            state[name] = value
        config = DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]), num_labels=91)
        model, faults = DetrForObjectDetection.from_pretrained(
            None, config=config, state_dict=state, output_loading_info=True
        )
        assert not faults["missing_keys"]
        out = model(normalised(image))
        return out.pred_boxes[0], out.logits[0].softmax(-1)

    def encoder(self, images):
        out = self.sam.vision_encoder(normalised(images))
        fine, middle, coarse = out.fpn_hidden_states
        head = self.sam.mask_decoder
        placed = coarse + 0.1 * out.fpn_position_encoding[-1]
        levels = head.conv_s0(fine), head.conv_s1(middle), coarse + self.no_memory, placed
        return [level.permute(0, 2, 3, 1) for level in levels]

    def decoder(self, fine, middle, coarse, points, labels):
        prompts, head = self.sam.prompt_encoder, self.sam.mask_decoder
        prompts.image_embedding_size = coarse.shape[1:3]
        sparse, dense = prompts(points[None] * prompts.input_image_size - 0.5, labels[None], None, None)
        y, x = torch.meshgrid(*((torch.arange(side) + 0.5) / side for side in coarse.shape[1:3]), indexing="ij")
        positions = planes(self.sam.shared_image_embedding(torch.stack([x, y], -1))[None])
        head.dynamic_multimask_via_stability = False
        first, rivals = (
            head(planes(coarse), positions, sparse, dense, several, [planes(fine), planes(middle)])
            for several in (False, True)
        )
        return torch.cat([first[0], rivals[0]], 2)[0], torch.cat([first[1], rivals[1]], 2)[0], first[3].flatten()

    def memoriser(self, coarse, mask):
        config = self.sam.config
        scaled = mask * config.sigmoid_scale_for_mem_enc + config.sigmoid_bias_for_mem_enc
        values, positions = self.sam.memory_encoder(planes(coarse) - self.no_memory, scaled)
        return values[0].flatten(1).T, (values + positions)[0].flatten(1).T

    def recaller(self, queries, query_places, values, keys, key_places, ages):
        """transformers gives a memory the places of the queries, so the two must be the same here."""
        assert torch.equal(query_places, key_places)
        attention = self.sam.memory_attention
        key_codes = keys - values + self.sam.memory_temporal_positional_encoding[ages, 0, 0]
        turn = attention.rotary_emb(queries, query_places)
        x = queries[None, None]
        for layer in attention.layers:
            x = layer(x, values[None, None], key_codes[None, None], turn)
        return [attention.layer_norm(x)[0, 0]]
