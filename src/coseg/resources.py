"""The cores and memory that this process may use, within the limits of a container or a batch job."""

from pathlib import Path, PurePosixPath

import loky
import psutil

MEMBERSHIP, CGROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def usable_cores() -> int:
    return int(loky.cpu_count())


def usable_bytes() -> int:
    used = psutil.Process().memory_info().rss
    return min([psutil.virtual_memory().available, *(limit - used for limit in _memory_limits())])


def _memory_limits() -> list[int]:
    """Those of this process's control groups and of the groups above them, in either version of cgroups."""
    files: list[Path] = []
    for line in MEMBERSHIP.read_text().splitlines() if MEMBERSHIP.exists() else []:
        _, controllers, group = line.split(":", 2)
        if controllers in ("", "memory"):
            own = PurePosixPath(group.lstrip("/"))
            name = "memory.limit_in_bytes" if controllers else "memory.max"
            files += [CGROUPS / controllers / folder / name for folder in (own, *own.parents)]
    limits = [file.read_text().strip() for file in files if file.exists()]
    return [int(limit) for limit in limits if limit != "max"]
