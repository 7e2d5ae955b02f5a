"""The result folder: whose it is, who may write to it, and where things lie in it."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from coseg.errors import CosegError, UsageError
from coseg.media.discover import RESULT_MARK
from coseg.result.record import RECORD, Record

DATA = "data"
LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}  # what file managers leave in any folder


def is_vacant(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and all(path.name in LITTER for path in folder.iterdir()))


def claim(folder: Path) -> None:
    """Make `folder` a result folder, unless it holds files of someone else's."""
    if folder.exists() and not folder.is_dir():
        raise UsageError(f"{folder} is a file; give a new or empty folder")
    ours = (folder / RESULT_MARK).is_dir() or ((folder / RECORD).is_file() and (folder / DATA).is_dir())
    if not ours and not is_vacant(folder):
        raise UsageError(f"{folder} holds other files, which are left alone; give a new or empty folder")
    (folder / RESULT_MARK).mkdir(parents=True, exist_ok=True)


@contextmanager
def locked(folder: Path, known_as: Path | None = None) -> Iterator[None]:
    """Be the only writer. The system frees the lock when a process dies."""
    (folder / RESULT_MARK).mkdir(exist_ok=True)
    try:
        lock = FileLock(folder / RESULT_MARK / "lock", timeout=2).acquire()
    except Timeout:
        raise CosegError(f"another coseg is writing to {known_as or folder}; wait until it has ended") from None
    with lock:
        yield


def running_mark(folder: Path) -> Path:
    """A file that exists from the start of a run until its result is in place."""
    return folder / RESULT_MARK / "running"


def data_folder(folder: Path, key: str) -> Path:
    return folder / DATA / key


def sweep(folder: Path, record: Record) -> None:
    """Delete the stored masks that the record, undo and redo do not need, and half-written files."""
    edits = record.history + record.undone
    videos = [*record.videos.values(), *(video for edit in edits for video in edit.videos.values() if video)]
    models = {record.model, *(edit.state.model for edit in edits if edit.state)}
    stacks = [*(video.layers for video in videos), *(layers for edit in edits for layers in edit.layers.values())]
    needed = models | {layer.key for layers in stacks for layer in layers}
    for path in (folder / DATA).glob("*/"):
        if re.fullmatch("[0-9a-f]{24}", path.name) and path.name not in needed:
            shutil.rmtree(path)
    for pattern in (".partial-*", f"{DATA}/*/.partial-*"):
        for path in folder.glob(pattern):
            path.unlink(missing_ok=True)
