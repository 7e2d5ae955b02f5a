"""Running tasks in local processes, so that a crash or a hang costs one input and not the batch."""

import multiprocessing
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, as_completed
from typing import Any, Protocol

import loky
from loky.process_executor import TerminatedWorkerError

from coseg.errors import CosegError, InputError
from coseg.models import cards
from coseg.pipeline.faults import logged
from coseg.pipeline.worker import set_up, work
from coseg.resources import usable_bytes, usable_cores

WORKER_BYTES = 1.2e9
CARD_BYTES = 2e9  # allowed for each worker's copy of the networks on a GPU
MOST_ON_A_GPU = 4
ATTEMPTS = 2  # a worker may die through no fault of its task
DIED = "it crashed or hung the process that read it; convert it to H.264, or check the free memory"
ENVIRONMENT = {
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"),
    # glibc would hand each large picture's memory back to the system, and fault it in again for the next.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**27),
    "PYTHONSAFEPATH": "1",  # a user's queue.py in the working folder is not imported
    "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # loky would take the networks for a leak, and replace the worker
}


class Workers(Protocol):
    def map[J, R](self, task: Callable[[J], R], jobs: Sequence[J]) -> Iterator[tuple[int, R | InputError]]:
        """Each job's place and outcome, as they finish. Any error but an InputError is raised."""

    def close(self) -> None: ...


class Process:
    """A pool of one worker, since a worker's death fails all the tasks of its pool."""

    def __init__(self, lifeline: Any) -> None:
        self.lifeline = lifeline
        self.pool: Any = None
        self.closed = False
        self.lock = threading.Lock()

    def call[J, R](self, task: Callable[[J], R], job: J, threads: int) -> Any:
        for _ in range(ATTEMPTS):
            try:
                return self._submit(task, job, threads).result()
            except TerminatedWorkerError:
                self._stop()
        return InputError(DIED)

    def close(self) -> None:
        self.closed = True
        self._stop()

    def _submit[J, R](self, task: Callable[[J], R], job: J, threads: int) -> Future[Any]:
        with self.lock:
            if self.closed:
                raise CosegError("the run was stopped")
            if self.pool is None:
                self.pool = loky.ProcessPoolExecutor(1, initializer=set_up, initargs=(self.lifeline,), env=ENVIRONMENT)
            future: Future[Any] = self.pool.submit(work, task, job, threads)
            return future

    def _stop(self) -> None:
        with self.lock:
            if self.pool is not None:
                self.pool.shutdown(kill_workers=True)
            self.pool = None


def default_count(device: str) -> int:
    """A worker for each core, as far as the memory of the machine and of its card allows."""
    limits = [usable_cores(), usable_bytes() // WORKER_BYTES]
    if device != "cpu":
        limits.append(MOST_ON_A_GPU)
    if device == "cuda":
        limits.append(cards.free_bytes() // CARD_BYTES)
    return max(1, int(min(limits)))


class LocalWorkers:
    def __init__(self, count: int | None = None, device: str = "cpu") -> None:
        # A daemon, such as a worker of the user's own pool, may have no children lest they outlive it. These cannot.
        multiprocessing.current_process().daemon = False
        self.cores = usable_cores()
        self.lifeline = multiprocessing.Pipe(duplex=False)
        self.processes = [Process(self.lifeline[0]) for _ in range(count or default_count(device))]

    def map[J, R](self, task: Callable[[J], R], jobs: Sequence[J]) -> Iterator[tuple[int, R | InputError]]:
        busy = self.processes[: max(1, len(jobs))]
        idle: queue.SimpleQueue[Process] = queue.SimpleQueue()
        for process in busy:
            idle.put(process)

        def call(place: int) -> tuple[int, Any]:
            process = idle.get()
            try:
                return place, process.call(task, jobs[place], max(1, self.cores // len(busy)))
            finally:
                idle.put(process)

        threads = ThreadPoolExecutor(len(busy))
        try:
            for future in as_completed([threads.submit(call, place) for place in range(len(jobs))]):
                place, outcome = future.result()
                yield place, logged(outcome)
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def close(self) -> None:
        for process in self.processes:
            process.close()
        for end in self.lifeline:
            end.close()
