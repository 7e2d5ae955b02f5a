"""Slow work in a thread, which any tab can watch and cancel."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

from coseg.pipeline.steps import Progress
from coseg.review.wording import for_the_page

Work = Callable[[Progress], list[str]]  # returns what the user should be told


class CancelledError(Exception):
    pass


@dataclass
class Status:
    id: int = 0
    kind: str = ""
    running: bool = False
    step: str = "Starting"
    done: int = 0
    total: int = 1
    error: str = ""
    told: list[str] = field(default_factory=list)


class Job:
    def __init__(self, number: int, kind: str, work: Work) -> None:
        self.status = Status(number, kind, running=True)
        self._cancelled = threading.Event()
        # No daemon, since one that is cut off inside a network aborts the process.
        self._thread = threading.Thread(target=self._run, args=[work])
        self._thread.start()

    def _progress(self, step: str, done: int, total: int) -> None:
        if self._cancelled.is_set():
            raise CancelledError
        self.status.step, self.status.done, self.status.total = step, done, total

    def _run(self, work: Work) -> None:
        try:
            self.status.told = [for_the_page(line) for line in work(self._progress)]
        except CancelledError:
            self.status.told = ["Cancelled; nothing was changed."]
        except Exception as error:  # a thread has no one but the page to tell
            self.status.error = for_the_page(error)
        self.status.running = False

    def cancel(self) -> None:
        self._cancelled.set()

    def end(self) -> None:
        self.cancel()
        self._thread.join()
