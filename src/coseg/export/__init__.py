"""Writing a result in other programs' formats, one module a format."""

import shutil
import tempfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from coseg.errors import UsageError
from coseg.export.selection import Selection
from coseg.media.discover import RESULT_MARK
from coseg.options import ExportOptions
from coseg.result.folder import is_vacant
from coseg.result.snapshot import Snapshot


def export(result: Snapshot, out: Path, options: ExportOptions, progress: Callable[[str, int, int], None]) -> list[str]:
    """Fill `out` only once all is written. Returns what the user should know about the export."""
    if not is_vacant(out):
        raise UsageError(f"{out} holds other files, which are left alone; give a new or empty folder")
    result.find_videos(*options.videos)
    selection = Selection(result, options, progress)
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=out if out.exists() else out.parent) as scratch:
        (folder := Path(scratch) / "export").mkdir()
        (folder / RESULT_MARK).touch()  # so that no later run takes its frames for input
        import_module(f"coseg.export.{options.format}").write(selection, folder)
        out.mkdir(exist_ok=True)
        for path in folder.iterdir():
            shutil.move(path, out)
    return selection.notes
