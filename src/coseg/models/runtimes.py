"""Running the networks on one device, and choosing that device."""

import logging
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array
from coseg.models import cards
from coseg.models.graphs import prepare_graph
from coseg.models.samples import sample_inputs
from coseg.models.session import PROVIDERS, DeviceError, Session, onnx_runtime
from coseg.models.store import models_folder

logger = logging.getLogger("coseg")

GPU_BATCH = 8
TOLERANCE = 0.03  # of an output's norm, which leaves room for a GPU's coarser rounding


class Runtime:
    """The networks on one device. Each is opened when it is first run."""

    def __init__(self, models: Path, device: str, threads: int, int8: bool) -> None:
        self.models, self.device, self.threads, self.int8 = models, device, threads, int8
        # Pictures in one call. A CPU gains nothing from more, and its int8 steps would depend on the batch.
        self.batch = 1 if device == "cpu" else GPU_BATCH
        self.sessions: dict[str, Session] = {}

    def run(self, name: str, *inputs: Array) -> Sequence[Array]:
        if name not in self.sessions:
            self.sessions[name] = Session(prepare_graph(name, self.models, self.int8), self.device, self.threads)
        return self.sessions[name](*inputs)


@cache
def choose_device(wanted: str, models: Path | None = None) -> str:
    """Resolve "auto" and check the rest. An accelerator is taken only if its trial agrees with the CPU."""
    # "auto" leaves Core ML out: it lacks the fused attention, so each network would run in many small parts.
    if wanted == "cpu" or (wanted == "auto" and not cards.has_driver()):
        return "cpu"
    device = "cuda" if wanted == "auto" else wanted
    try:
        _try_device(device, models_folder(models))
    except DeviceError as fault:
        if wanted != "auto":
            raise UsageError(f"--device {wanted}: {fault}; or use --device cpu") from fault
        logger.warning("using the CPU and not the NVIDIA GPU: %s; --device cpu silences this", fault)
        return "cpu"
    return device


def _try_device(device: str, models: Path) -> None:
    if PROVIDERS[device] not in onnx_runtime().get_available_providers():
        remedy = {
            "cuda": "replace the package onnxruntime with onnxruntime-gpu[cuda,cudnn]",
            "mps": "run coseg on a Mac",
        }
        raise DeviceError(f"this ONNX Runtime has no {PROVIDERS[device]}; {remedy[device]}")
    for name, inputs in sample_inputs().items():
        found, expected = (Runtime(models, each, 0, int8=False).run(name, *inputs) for each in (device, "cpu"))
        if not all(map(_agrees, found, expected, strict=False)):
            raise DeviceError(f"its trial of the {name} disagrees with the CPU's; update its driver")


def _agrees(found: Array, expected: Array) -> bool:
    return bool(np.linalg.norm(found - expected) <= TOLERANCE * np.linalg.norm(expected))
