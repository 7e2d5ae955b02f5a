"""Reading a checkpoint's arrays by the names of its layers."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open

from coseg.errors import CosegError
from coseg.files import Array


@dataclass(frozen=True)
class Weights:
    """The arrays under one prefix: `(weights / "mlp" / "fc1")["bias"]` is `mlp.fc1.bias`."""

    path: Path
    file: Any
    prefix: str = ""

    def __truediv__(self, name: str | int) -> Weights:
        return Weights(self.path, self.file, f"{self.prefix}{name}.")

    def __getitem__(self, name: str) -> Array:
        try:
            array: Array = self.file.get_tensor(self.prefix + name)
        except SafetensorError as error:
            raise _damaged(self.path) from error
        return array

    def rows(self, name: str, indices: Iterable[int]) -> Array:
        """Some rows of an array, without reading the rest."""
        table = self.file.get_slice(self.prefix + name)
        return np.concatenate([table[index : index + 1] for index in indices])


def read_weights(path: Path) -> Weights:
    try:
        return Weights(path, safe_open(path, "numpy"))
    except SafetensorError as error:
        raise _damaged(path) from error


def _damaged(path: Path) -> CosegError:
    return CosegError(f"the weights in {path.parent} are damaged; delete that folder to download them again")
