"""Running commands with their time and memory, and printing tables."""

import contextlib
import json
import shlex
import shutil
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import psutil

import coseg
from coseg.evaluate.overlap import pooled_ious
from coseg.evaluate.scores import tally_of
from coseg.evaluate.truth import read_truth

EIGHT = ["ducks", "cars", "people", "pasted", "mixed", "animals", "riders", "traffic"]
FIELD = ["fixed", "small", "lab", "crowds", "several"]


@dataclass(frozen=True)
class Cost:
    seconds: float
    gigabytes: float  # the peak of all its processes together


def measure(*command):
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as log:
        process = psutil.Popen(list(map(str, command)), stdout=log, stderr=log)
        while process.poll() is None:
            with contextlib.suppress(psutil.Error, psutil.TimeoutExpired):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
                process.wait(0.2)
        if process.wait():
            log.seek(0)
            sys.exit(f"{shlex.join(map(str, command))} failed:\n{log.read().decode()}")
    return Cost(time.perf_counter() - start, peak / 1e9)


def command(*arguments):
    return measure(sys.executable, "-m", "coseg", *arguments)


def table(title, header, rows):
    """Markdown, each row as soon as it is known."""
    print(f"\n{title}\n\n| {' | '.join(header)} |\n|{' --- |' * len(header)}", flush=True)
    for row in rows:
        cells = ("-" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print(f"| {' | '.join(cells)} |", flush=True)


@dataclass
class Bench:
    data: Path
    work: Path
    sets: list[str] | None
    peer: str | None
    blob_peer: str | None
    box_peer: str | None
    tracker: str | None
    field_scorer: str | None
    costs: dict[Path, Cost] = field(default_factory=dict)

    def chosen(self, usual):
        return self.sets or usual

    def videos(self, name):
        names = json.loads((self.data / "sets.json").read_text()).get(name, [name])
        return [self.data / "videos" / f"{each}.mp4" for each in names]

    def fresh(self, *name):
        folder = self.work / "_".join(map(str, name)).replace("/", "_")
        shutil.rmtree(folder, ignore_errors=True)
        return folder

    def run(self, name, *flags, inputs=None, cached=True):
        """A set's result. Unless it is timed, it shares its analysis with the other sets, and is made once."""
        out = self.work / "_".join(map(str, (name, *flags)))
        if not cached or not (out / "result.json").exists():
            shutil.rmtree(out, ignore_errors=True)
            cache = self.work / "cache" if cached else self.fresh("timed-cache")
            self.costs[out] = command("run", *(inputs or self.videos(name)), "-o", out, "--cache", cache, *flags)
            if not cached:
                shutil.copytree(cache, self.work / "cache", dirs_exist_ok=True)
        return coseg.load(out)

    def score(self, name, *flags, inputs=None):
        return self.run(name, *flags, inputs=inputs).evaluate(self.data / "truth")

    def time(self, name, *flags, inputs=None):
        return self.costs[self.run(name, *flags, inputs=inputs, cached=False).path]

    def run_peer(self, name, peer=None, inputs=None):
        out = self.fresh("peer", name)
        return measure(*shlex.split(peer or self.peer), out, *(inputs or self.videos(name))), out

    def alone(self, name, *flags):
        """`linked_iou` when each video of a set is run by itself."""
        results, tables = [self.run(video.stem, *flags) for video in self.videos(name)], []
        for result in results:
            ((video, truth),) = read_truth(self.data / "truth", result).items()
            tables.append(tally_of(result, video, truth, (256, int(result.class_of.max()) + 1)).counts)
        present = np.any([each[1:].any(1) for each in tables], axis=0)
        return float(pooled_ious(tables, one_to_one=True)[1:][present].mean())
