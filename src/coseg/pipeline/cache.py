"""Analysis kept on disk under a key of content, settings and models."""

import contextlib
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from coseg.files import Arrays, digest, load_arrays, save_arrays
from coseg.media.discover import RESULT_MARK

CHECKSUM = ".checksum"  # a damaged archive may also open well and lack some arrays


def _checksum(arrays: Arrays) -> str:
    return digest(*arrays, *map(np.asarray, arrays.values()))


def cache_folder(out: Path, chosen: Path | None = None) -> Path:
    return Path(chosen or os.environ.get("COSEG_CACHE") or out / RESULT_MARK / "cache").expanduser().absolute()


@dataclass(frozen=True)
class Cache:
    folder: Path

    def path(self, key: str) -> Path:
        return self.folder / f"coseg-{key}.npz"

    def fetch(self, key: str, make: Callable[[], Arrays]) -> Arrays:
        """The entry for `key`, made now if it is missing or damaged."""
        with contextlib.suppress(Exception):  # damage shows as any of a dozen errors of zipfile, zlib and NumPy
            os.utime(self.path(key))  # pruning goes by last use
            arrays = load_arrays(self.path(key))
            if str(arrays.pop(CHECKSUM)) == _checksum(arrays):
                return arrays
        arrays = make()
        save_arrays(self.path(key), {CHECKSUM: _checksum(arrays), **arrays})
        return arrays

    def entries(self) -> list[tuple[Path, int]]:
        """Files and their sizes, the most lately used first. Files that coseg did not write are not among them."""
        found = []
        for path in self.folder.glob("*.npz"):
            with contextlib.suppress(FileNotFoundError):  # another run may share the folder
                if re.fullmatch(r"coseg-[0-9a-f]{24}|\.partial-[0-9a-f]{32}", path.stem):
                    found.append((path, path.stat()))
        return [(path, status.st_size) for path, status in sorted(found, key=lambda entry: -entry[1].st_mtime)]

    def prune(self, limit: float) -> None:
        for path, size in self.entries():
            limit -= size
            if limit < 0:
                path.unlink(missing_ok=True)
