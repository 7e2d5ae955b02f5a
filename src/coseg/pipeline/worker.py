"""What happens inside a worker. It imports little, so that it is set up before a Ctrl-C can reach it."""

import contextlib
import os
import signal
import threading
import traceback
from collections.abc import Callable
from typing import Any

from coseg.errors import CosegError, InputError
from coseg.media import watchdog


class Fault(InputError):
    """An error in coseg's own code. Its traceback is a note, which unlike a cause can be sent back from a worker."""


def work[J, R](task: Callable[[J], R], job: J, threads: int) -> R | InputError:
    import cv2

    cv2.setNumThreads(threads)  # the networks take their number from it
    return attempt(task, job)


def attempt[J, R](task: Callable[[J], R], job: J) -> R | InputError:
    """A task's outcome. Only an error that would meet every input, such as a full disk, is raised."""
    try:
        return task(job)
    except InputError as error:
        return error
    except CosegError, OSError:
        raise
    except Exception as error:
        fault = Fault(f"coseg failed on it ({type(error).__name__}: {error})")
        fault.add_note(traceback.format_exc())
        return fault


def set_up(lifeline: Any) -> None:
    """Make this process a local worker, which ends when its parent's end of the pipe `lifeline` closes."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if not os.environ.get("COSEG_DEBUG"):
        nowhere = os.open(os.devnull, os.O_WRONLY)
        for stream in (1, 2):
            os.dup2(nowhere, stream)
    watchdog.arm()
    # Not standard input: on Windows, a thread that waits on that deadlocks the import of SciPy.
    threading.Thread(target=_end_with, args=(lifeline,), daemon=True).start()


def _end_with(lifeline: Any) -> None:
    with contextlib.suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(0)  # even in the middle of a task, so that nothing writes once the lock is free
