"""Running the networks: ONNX Runtime on a CPU, torch on a GPU."""

import ctypes
import platform
import sys
from pathlib import Path
from typing import Any, Protocol

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array
from coseg.models.graphs import AXES, open_graph
from coseg.models.store import NETWORKS


class Runtime(Protocol):
    batch: int  # images or prompts in one call

    def run(self, name: str, *inputs: Any) -> list[Any]:
        """A network's outputs, left on the device."""

    def fetch(self, output: Any) -> Array:
        """One output as float32 in main memory."""


class OnnxRuntime:
    batch = 1  # batches gain nothing on a CPU, and int8 scales would depend on the batch

    def __init__(self, models: Path, threads: int) -> None:
        self.models, self.threads = models, threads
        self.sessions: dict[tuple[str, tuple[int, ...] | None], Any] = {}

    def run(self, name: str, *inputs: Any) -> list[Any]:
        # The encoder's position embedding takes a third of its time unless its size is fixed.
        shape = inputs[0].shape[1:3] if name == "encoder" else None
        if (name, shape) not in self.sessions:
            self.sessions[name, shape] = open_graph(name, self.models, self.threads, shape)
        return list(self.sessions[name, shape].run(None, dict(zip(AXES[name], inputs, strict=True))))

    def fetch(self, output: Any) -> Array:
        return np.asarray(output)


class TorchRuntime:
    batch = 8

    def __init__(self, models: Path, device: str) -> None:
        from coseg.models import modules

        self.device = device
        names = [name for name in NETWORKS if name != "detector"]
        self.modules = {name: modules.load(name, NETWORKS[name].folder(models)).to(device) for name in names}

    def run(self, name: str, *inputs: Any) -> list[Any]:
        import torch

        with torch.inference_mode(), torch.autocast("cuda", torch.float16, enabled=self.device == "cuda"):
            return list(self.modules[name](*(torch.as_tensor(x, device=self.device) for x in inputs)))

    def fetch(self, output: Any) -> Array:
        return np.asarray(output.float().cpu())


def choose_device(wanted: str) -> str:
    """Resolve "auto" and check the rest, importing torch only where a GPU may be present."""
    if wanted == "cpu" or (wanted == "auto" and not _may_have_gpu()):
        return "cpu"
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if wanted == "auto":
        return next((device for device, there in present.items() if there), "cpu")
    if not present[wanted]:
        raise UsageError(f"--device {wanted}: torch finds no such GPU here; use --device cpu")
    return wanted


def _may_have_gpu() -> bool:
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return True
