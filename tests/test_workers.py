"""Local workers: what goes wrong in one stays there, and their number fits the machine."""

import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import psutil
import pytest
from scenes import environment

from coseg import InputError, resources
from coseg.models import cards
from coseg.pipeline import workers
from coseg.pipeline.workers import DIED, LocalWorkers, default_count

HELD = []


def act(job):
    if job == "crash":
        os._exit(1)
    if job == "fault":
        return [][3]
    if job == "full":
        raise OSError(28, "No space left on device")
    if job == "grow":
        HELD.append(np.ones(50_000_000))
    time.sleep(1.1 if job in ("slow", "grow") else 0)
    return os.getpid()


def outcomes(jobs, count=2):
    with closing(LocalWorkers(count)) as pool:
        return [outcome for _, outcome in sorted(pool.map(act, jobs))]


def test_a_crash_costs_only_its_own_job():
    slow, crashed, after = outcomes(["slow", "crash", "quick"])
    assert isinstance(crashed, InputError) and str(crashed) == DIED
    assert isinstance(slow, int) and isinstance(after, int)
    assert not psutil.pid_exists(slow) and not psutil.pid_exists(after)


def test_a_fault_names_the_log_with_its_traceback():
    (fault,) = outcomes(["fault"])
    said, log = str(fault).split("; the traceback is in ")
    assert said == "coseg failed on it (IndexError: list index out of range)"
    assert "return [][3]" in Path(log).read_text(encoding="utf-8")


def test_an_error_that_would_meet_every_job_is_raised():
    with pytest.raises(OSError, match="No space"):
        outcomes(["full"])


def test_a_worker_that_loads_networks_is_kept():
    assert len(set(outcomes(["quick", "grow", "quick"], count=1))) == 1


def test_a_daemon_can_have_workers():
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(outcomes, [["quick"]])[0] not in (os.getpid(), pool.apply(os.getpid))


def test_workers_end_with_a_script_that_is_killed(tmp_path):
    """The script has no guard for `__main__`, and its working folder has a module with a library's name."""
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "queue.py").write_text("raise ImportError")
    (tmp_path / "script.py").write_text(
        "import os, time\nfrom coseg.pipeline.workers import LocalWorkers\npool = LocalWorkers(1)\n"
        "print(os.getpid(), dict(pool.map(lambda job: os.getpid(), [0]))[0], flush=True)\n"
        "list(pool.map(time.sleep, [99]))\n"
    )
    arguments = [sys.executable, tmp_path / "script.py"]
    with subprocess.Popen(arguments, cwd=tmp_path / "work", env=environment(), stdout=subprocess.PIPE) as script:
        parent, worker = (psutil.Process(int(pid)) for pid in script.stdout.readline().split())
        parent.kill()
    assert worker in psutil.wait_procs([worker], 10)[0] or worker.status() == psutil.STATUS_ZOMBIE


@pytest.mark.parametrize(
    ("membership", "limits"),
    [
        ("0::/", {"memory.max": 3e9}),
        ("0::/jobs/7/step", {"jobs/7/step/memory.max": "max", "jobs/7/memory.max": 3e9, "jobs/memory.max": 9e9}),
        ("5:cpu,cpuacct:/docker/a\n4:memory:/docker/a", {"memory/memory.limit_in_bytes": 3e9}),
    ],
)
def test_workers_fit_a_containers_memory(tmp_path, monkeypatch, membership, limits):
    used = psutil.Process().memory_info().rss
    (tmp_path / "cgroup").write_text(membership)
    for name, limit in limits.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{limit if limit == 'max' else int(limit + used)}\n")
    monkeypatch.setattr(resources, "MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(workers, "usable_cores", lambda: 64)
    assert default_count("cpu") == 2


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for nvidia-smi is a shell script")
@pytest.mark.parametrize(("free", "count"), [("81000", 4), ("4100", 2), ("900", 1), ("[N/A]", 1)])
def test_workers_fit_their_card(tmp_path, monkeypatch, free, count):
    (tool := tmp_path / cards.TOOL).write_text(f'#!/bin/sh\n[ "$1" = --id=3 ] && echo "{free}"\n')
    tool.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,1")
    monkeypatch.setattr(workers, "usable_cores", lambda: 64)
    monkeypatch.setattr(workers, "usable_bytes", lambda: 1e12)
    assert default_count("cuda") == count
