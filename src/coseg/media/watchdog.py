"""Ends a worker process whose decoder hangs, which no Python exception could interrupt."""

import faulthandler
import os
from collections.abc import Iterable, Iterator

DEFAULT_PATIENCE = 60.0  # seconds for one frame
_patience: float | None = None


def arm() -> None:
    """Let this process be ended. Only workers call this; the user's own process is never ended."""
    global _patience
    _patience = float(os.environ.get("COSEG_DECODE_TIMEOUT", DEFAULT_PATIENCE))


def watched[T](items: Iterable[T]) -> Iterator[T]:
    """Yield `items`, timing only the wait for each."""
    if _patience is None:
        yield from items
        return
    try:
        faulthandler.dump_traceback_later(_patience, exit=True, file=2)
        for item in items:
            faulthandler.cancel_dump_traceback_later()
            yield item
            faulthandler.dump_traceback_later(_patience, exit=True, file=2)
    finally:
        faulthandler.cancel_dump_traceback_later()
