"""Files that appear whole or not at all, and that run no code when they are read."""

import hashlib
import os
import re
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Arrays = dict[str, Array]

MAX_NAME_BYTES = 180  # leaves room for frame numbers within the usual 255-byte limit


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes `path`'s place once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> Arrays:
    with np.load(path, allow_pickle=False) as archive:
        return dict(archive)


def digest(*parts: object) -> str:
    """A short key that changes whenever one of `parts` does."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()[:24]


def safe_name(text: str) -> str:
    """`text` as a single path component that cannot lead out of its folder."""
    name = re.sub(r"[/\\\x00-\x1f\ud800-\udfff]", "_", text)
    name = name.encode()[-MAX_NAME_BYTES:].decode(errors="ignore")
    return name if name.strip(".") else f"_{name}"
