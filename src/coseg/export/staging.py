"""An export's folder is filled only once all is written, and a killed export leaves nothing in a retry's way."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from coseg.errors import UsageError
from coseg.files import digest
from coseg.media.discover import RESULT_MARK
from coseg.result.folder import LITTER, locked


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yield a folder whose content goes to `out` once the block has succeeded."""
    name = f".partial-{digest(out.name)}"  # the same on a retry, which so finds what a killed export left
    if out.exists() and (not out.is_dir() or any(path.name not in {name, *LITTER} for path in out.iterdir())):
        raise UsageError(f"{out} holds other files, which are left alone; give a new or empty folder")
    # A folder that exists may be a drive of its own, or the only place that can be written.
    scratch = (out if out.exists() else out.parent) / name
    scratch.mkdir(parents=True, exist_ok=True)
    with locked(scratch, out):
        try:
            folder = scratch / "export"
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            (folder / RESULT_MARK).touch()  # so that no later run takes its frames for input
            yield folder
            if out.exists():
                for path in folder.iterdir():
                    shutil.move(path, out)
            else:
                folder.rename(out)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
