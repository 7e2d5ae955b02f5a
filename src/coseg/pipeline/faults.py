"""Keeping the tracebacks of coseg's own errors for a bug report."""

import tempfile
from functools import cache
from pathlib import Path

from coseg.errors import InputError
from coseg.pipeline.worker import Fault


def logged[R](outcome: R | InputError) -> R | InputError:
    """A worker's outcome. A fault is logged on this machine, and fails its input alone."""
    if not isinstance(outcome, Fault):
        return outcome
    with _log().open("a", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(outcome.__notes__)
    return InputError(f"{outcome}; the traceback is in {_log()}")


@cache
def _log() -> Path:
    # The temporary folder can be written where a home folder cannot.
    with tempfile.NamedTemporaryFile(prefix="coseg-", suffix=".log", delete=False) as file:
        return Path(file.name)
