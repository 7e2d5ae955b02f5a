"""Where the weights are, and fetching them once."""

import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from coseg.errors import CosegError

FILES = ("config.json", "model.safetensors")


@dataclass(frozen=True)
class Weights:
    repository: str
    revision: str

    def folder(self, models: Path) -> Path:
        return models / self.repository.split("/")[1]

    def is_in(self, models: Path) -> bool:
        return all((self.folder(models) / file).is_file() for file in FILES)


DINO = Weights("facebook/dinov2-with-registers-small", "0d9846e56b43a21fa46d7f3f5070f0506a5795a9")
SAM = Weights("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5")
DETR = Weights("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b")
NETWORKS = {"describer": DINO, "encoder": SAM, "decoder": SAM, "memoriser": SAM, "recaller": SAM, "detector": DETR}


def models_folder(chosen: Path | None = None) -> Path:
    folder = chosen or os.environ.get("COSEG_MODELS") or platformdirs.user_data_path("coseg") / "models"
    return Path(folder).expanduser().absolute()


def is_complete(models: Path) -> bool:
    return all(weights.is_in(models) for weights in NETWORKS.values())


def download(models: Path) -> None:
    """Fetch whichever weights `models` lacks. With all of them there, the network is not touched."""
    for weights in (DINO, SAM, DETR):
        if not weights.is_in(models):
            _fetch(weights, models)


def _fetch(weights: Weights, models: Path) -> None:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import hf_hub_download

    try:
        for file in FILES:
            hf_hub_download(
                weights.repository, file, revision=weights.revision, local_dir=weights.folder(models), token=False
            )
    except Exception as error:  # the hub raises its HTTP client's errors as well as its own
        raise CosegError(
            f"{weights.repository} is not in {models} and could not be downloaded ({type(error).__name__}); "
            "run `coseg models download --models DIR` on a machine with a network, copy DIR here and pass --models DIR"
        ) from error
