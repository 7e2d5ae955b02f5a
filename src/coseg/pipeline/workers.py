"""Running tasks in local processes, so that a crash or a hang costs one input and not the batch."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Any, Protocol

import psutil

from coseg.errors import CosegError, InputError
from coseg.pipeline.worker import J, R

WORKER_BYTES = 1.2e9
ATTEMPTS = 2  # a worker may die through no fault of its task
DIED = "it crashed or hung the process that read it; convert it to H.264, or check the free memory"
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


class Workers(Protocol):
    def map(self, task: Callable[[J], R], jobs: Sequence[J]) -> Iterator[tuple[int, R | InputError]]:
        """Each job's place and outcome, as they finish. Any error but an InputError is raised."""

    def close(self) -> None: ...


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Process:
    """One worker, started when it is first needed and again after it has died."""

    def __init__(self) -> None:
        self.child: subprocess.Popen[bytes] | None = None
        self.closed = False

    def start(self) -> subprocess.Popen[bytes]:
        if self.closed:
            raise CosegError("the run was stopped")
        if self.child is None:
            # multiprocessing would run the user's script again in each worker.
            self.child = subprocess.Popen(
                [sys.executable, "-P", "-m", "coseg.pipeline.worker"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=None if os.environ.get("COSEG_DEBUG") else subprocess.DEVNULL,
                env={**os.environ, **ONE_THREAD, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            )
        return self.child

    def call(self, task: Callable[[Any], Any], job: Any, threads: int) -> Any:
        for _ in range(ATTEMPTS):
            child = self.start()
            assert child.stdin and child.stdout
            try:
                pickle.dump(pickle.dumps((task, job, threads)), child.stdin)
                child.stdin.flush()
                outcome = pickle.load(child.stdout)
            except (EOFError, OSError, ValueError, pickle.UnpicklingError):
                self.stop()
                continue
            if isinstance(outcome, Exception) and not isinstance(outcome, InputError):
                raise outcome
            return outcome
        return InputError(DIED)

    def stop(self) -> None:
        child, self.child = self.child, None
        if child:
            with contextlib.suppress(OSError), child:
                child.kill()


class LocalWorkers:
    def __init__(self, count: int | None = None) -> None:
        self.cores = usable_cores()
        count = count or max(1, min(self.cores, int(psutil.virtual_memory().available / WORKER_BYTES)))
        self.processes = [Process() for _ in range(count)]

    def map(self, task: Callable[[J], R], jobs: Sequence[J]) -> Iterator[tuple[int, R | InputError]]:
        busy = self.processes[: max(1, len(jobs))]
        idle: queue.SimpleQueue[Process] = queue.SimpleQueue()
        for process in busy:
            idle.put(process)

        def call(place: int) -> tuple[int, R | InputError]:
            process = idle.get()
            try:
                return place, process.call(task, jobs[place], max(1, self.cores // len(busy)))
            finally:
                idle.put(process)

        threads = ThreadPoolExecutor(len(busy))
        try:
            for future in as_completed([threads.submit(call, place) for place in range(len(jobs))]):
                yield future.result()
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        for process in self.processes:
            process.closed = True
            process.stop()
