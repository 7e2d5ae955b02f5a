"""A local worker: reads tasks from its parent, and ends when the parent does."""

import os
import pickle
import queue
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import TypeVar

import cv2

from coseg.errors import CosegError, InputError
from coseg.media import watchdog

J = TypeVar("J")
R = TypeVar("R")


def attempt(task: Callable[[J], R], job: J) -> R | InputError:
    """A task's outcome. Only a fault that would meet every input, such as a full disk, is raised."""
    try:
        return task(job)
    except InputError as error:
        return error
    except (CosegError, OSError):
        raise
    except Exception as error:
        traceback.print_exc()
        return InputError(f"coseg failed on it ({type(error).__name__}: {error}); COSEG_DEBUG=1 shows where")


def listen(inbox: "queue.SimpleQueue[bytes]") -> None:
    try:
        while True:
            inbox.put(pickle.load(sys.stdin.buffer))
    finally:
        os._exit(0)  # even in the middle of a task, so that nothing writes once the lock is free


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must not get among the replies
    watchdog.arm()
    inbox: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=listen, args=(inbox,), daemon=True).start()
    while True:
        try:
            task, job, threads = pickle.loads(inbox.get())
            cv2.setNumThreads(threads)
            outcome = attempt(task, job)
        except Exception as error:
            error.add_note(traceback.format_exc())
            outcome = error
        replies.write(pickle.dumps(outcome))
        replies.flush()


if __name__ == "__main__":
    serve()
