"""Running the same tasks on Dask's distributed scheduler."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from coseg.errors import CosegError, InputError, UsageError
from coseg.media import watchdog
from coseg.pipeline.faults import logged
from coseg.pipeline.worker import work
from coseg.pipeline.workers import DIED


class ClusterWorkers:
    def __init__(self, scheduler: Any) -> None:
        """`scheduler` is an address, or a Dask client, which is left open."""
        try:
            import distributed
        except ImportError:
            raise UsageError("--scheduler needs Dask; install coseg with its extra `cluster`") from None
        self.owned = isinstance(scheduler, str)
        try:
            self.client = distributed.Client(scheduler, timeout=10, set_as_default=False) if self.owned else scheduler
        except (OSError, ValueError) as error:
            raise CosegError(f"no Dask scheduler answers at {scheduler}; start one, or check the address") from error

    def map[J, R](self, task: Callable[[J], R], jobs: Sequence[J]) -> Iterator[tuple[int, R | InputError]]:
        from distributed import KilledWorker, as_completed

        places = {self.client.submit(_Call(task, job), key=None, pure=False): place for place, job in enumerate(jobs)}
        try:
            for future in as_completed(places, loop=self.client.loop):
                try:
                    outcome = logged(future.result())
                except KilledWorker:
                    outcome = InputError(DIED)
                yield places.pop(future), outcome
        finally:
            self.client.cancel(list(places))

    def close(self) -> None:
        if self.owned:
            self.client.close()


class _Call:
    """A task and its job in a form that Dask does not search for futures."""

    def __init__(self, task: Callable[[Any], Any], job: Any) -> None:
        self.task, self.job = task, job

    def __call__(self) -> Any:
        from distributed import get_worker

        if get_worker().nanny:  # which starts the worker again if a hung decoder ends it
            watchdog.arm()
        return work(self.task, self.job, threads=1)
