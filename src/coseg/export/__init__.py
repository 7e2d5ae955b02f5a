"""Writing a result in other programs' formats, one module a format."""

from collections.abc import Callable
from importlib import import_module
from pathlib import Path

from coseg.export.selection import Notes, Selection
from coseg.export.staging import staged
from coseg.options import ExportOptions
from coseg.result.snapshot import Snapshot


def export(result: Snapshot, out: Path, options: ExportOptions, progress: Callable[[str, int, int], None]) -> Notes:
    """Returns what the user should know about the export."""
    with staged(out) as folder:
        result.find_videos(*options.videos)
        selection = Selection(result, options, progress)
        import_module(f"coseg.export.{options.format}").write(selection, folder)
    return selection.notes
