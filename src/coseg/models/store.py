"""Where the weights are, and fetching them once."""

import logging
import os
from dataclasses import dataclass
from pathlib import Path

import platformdirs

from coseg.errors import CosegError

logger = logging.getLogger("coseg")

WEIGHTS = "model.safetensors"
TOKENIZER = "tokenizer.model"
LONGEST_WAIT = 86_400  # seconds; a timeout of weeks, which some set to mean "never", overflows in the hub's client


@dataclass(frozen=True)
class Checkpoint:
    repository: str
    revision: str
    megabytes: int
    licence: str
    files: tuple[str, ...] = (WEIGHTS, "config.json")  # with which transformers can load the folder too
    optional: bool = False  # fetched when it is first used, and not with the others

    def folder(self, models: Path) -> Path:
        return models / self.repository.split("/")[1]

    def is_in(self, models: Path) -> bool:
        return all((self.folder(models) / file).is_file() for file in self.files)

    def fetch(self, models: Path) -> None:
        """Download the files unless `models` has them, in which case the network is not touched."""
        if self.is_in(models):
            return
        if self.optional:  # the user may not expect it
            logger.warning("downloading %s, %s MB, into %s", self.repository, f"{self.megabytes:,}", models)
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        from huggingface_hub import constants, hf_hub_download

        constants.HF_HUB_ETAG_TIMEOUT = min(constants.HF_HUB_ETAG_TIMEOUT, LONGEST_WAIT)
        try:
            for file in self.files:
                hf_hub_download(
                    self.repository, file, revision=self.revision, local_dir=self.folder(models), token=False
                )
        except PermissionError as error:
            raise CosegError(
                f"{self.repository} cannot be downloaded into {models}, which is read-only; pass --models DIR"
            ) from error
        except Exception as error:  # the hub raises its HTTP client's errors as well as its own
            command = "coseg models download" + " --naming" * self.optional
            raise CosegError(
                f"{self.repository} is not in {models} and could not be downloaded ({type(error).__name__}); run "
                f"`{command} --models DIR` on a machine with a network, copy DIR here and pass --models DIR"
            ) from error


DINO = Checkpoint("facebook/dinov2-with-registers-small", "0d9846e56b43a21fa46d7f3f5070f0506a5795a9", 88, "Apache-2.0")
SAM = Checkpoint("facebook/sam2.1-hiera-tiny", "de431c4043854a71d8101e17995dfe596bf101a5", 156, "Apache-2.0")
DETR = Checkpoint("facebook/detr-resnet-50", "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b", 167, "Apache-2.0")
SIGLIP = Checkpoint(
    "google/siglip2-base-patch16-224",
    "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2",
    1505,
    "Apache-2.0",
    files=(WEIGHTS, "config.json", TOKENIZER),
    optional=True,
)
CHECKPOINTS = (DINO, SAM, DETR, SIGLIP)


def models_folder(chosen: Path | None = None) -> Path:
    folder = chosen or os.environ.get("COSEG_MODELS") or platformdirs.user_data_path("coseg") / "models"
    return Path(folder).expanduser().absolute()


def is_complete(models: Path) -> bool:
    return all(checkpoint.optional or checkpoint.is_in(models) for checkpoint in CHECKPOINTS)


def download(models: Path) -> None:
    """Fetch the checkpoints that every run needs."""
    for checkpoint in CHECKPOINTS:
        if not checkpoint.optional:
            checkpoint.fetch(models)
