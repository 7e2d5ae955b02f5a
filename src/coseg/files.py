"""Files that appear whole or not at all, and that run no code when they are read."""

import hashlib
import ntpath
import os
import re
import sys
import time
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coseg.errors import CosegError

Array = NDArray[Any]
Arrays = dict[str, Array]

MAX_NAME_BYTES = 180  # leaves room for frame numbers within the usual 255-byte limit
WINDOWS = sys.platform == "win32"
WINDOWS_LENGTH = 120  # a folder and a name of this length each stay within Windows' 260 characters
PATIENCE = 5.0  # seconds for which a file that is in use is waited for


def long_path(path: Path) -> Path:
    """`path`, in a form to which a name can be added without meeting Windows' limit of 260 characters."""
    if not WINDOWS:
        return path
    whole = ntpath.abspath(path)
    if len(whole) <= WINDOWS_LENGTH or whole.startswith("\\\\?\\"):
        return path
    return Path(rf"\\?\UNC{whole[1:]}" if whole.startswith("\\\\") else rf"\\?\{whole}")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes `path`'s place once the block has succeeded."""
    path = long_path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".partial-{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        _replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def _replace(scratch: Path, path: Path) -> None:
    """Windows refuses while another process has either file open, as readers and virus scanners do for a moment."""
    deadline = time.monotonic() + PATIENCE
    while True:
        try:
            scratch.replace(path)
            return
        except PermissionError as error:
            if not WINDOWS:
                raise
            if time.monotonic() > deadline:
                raise CosegError(f"{path} is read-only or open in another program; close it and try again") from error
            time.sleep(0.05)


def write_text(path: Path, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", errors="replace")


def save_arrays(path: Path, arrays: Mapping[str, Any]) -> None:
    with replacing(path) as scratch:
        np.savez_compressed(scratch, allow_pickle=False, **arrays)


def load_arrays(path: Path) -> Arrays:
    with np.load(long_path(path), allow_pickle=False) as archive:
        return dict(archive)


def stamp_of(path: Path) -> tuple[int, ...] | None:
    """Changes whenever the file is written."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest(*parts: object) -> str:
    """A short key that changes whenever one of `parts` does."""
    hasher = hashlib.sha256()
    for part in parts:
        hasher.update(part.tobytes() if isinstance(part, np.ndarray) else ascii(part).encode())
        hasher.update(b"\0")
    return hasher.hexdigest()[:24]


def safe_name(text: str) -> str:
    """`text` as a single path component that cannot lead out of its folder, and that this system can write."""
    name = re.sub(r"[/\\\x00-\x1f\ud800-\udfff]", "_", text)
    name = name.encode()[-(WINDOWS_LENGTH if WINDOWS else MAX_NAME_BYTES) :].decode(errors="ignore")
    if WINDOWS:
        name = re.sub(r'[<>:"|?*]|[. ]$', "_", name)
        name = f"_{name}" if ntpath.isreserved(name) else name
    return name if name.strip(".") else f"_{name}"
