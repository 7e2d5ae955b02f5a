"""One run: inputs in, and a new or enlarged result out."""

import logging
from contextlib import closing
from pathlib import Path
from typing import Any

from coseg.methods import make_method
from coseg.options import Options
from coseg.pipeline.cache import Cache, cache_folder
from coseg.pipeline.finding import class_of_kind
from coseg.pipeline.hint_file import read_hints
from coseg.pipeline.hints import apply_hints, place_hints
from coseg.pipeline.inputs import Inputs, gather
from coseg.pipeline.job import Job
from coseg.pipeline.preflight import open_workers
from coseg.pipeline.publish import commit, derive
from coseg.pipeline.rerun import Changes
from coseg.pipeline.steps import Progress, Steps
from coseg.result.folder import claim, locked, running_mark, sweep
from coseg.result.png import erase_obsolete
from coseg.result.record import RECORD, Record, read_record
from coseg.result.snapshot import Snapshot

logger = logging.getLogger("coseg")


def run(
    inputs: Inputs, out: Path, options: Options, progress: Progress, scheduler: Any, applied: Snapshot | None = None
) -> tuple[Record, Changes]:
    """Segment `inputs` into `out`, with the classes of `applied` if there is one."""
    given = gather(inputs, options.photos)
    hints = read_hints(options.hints) if options.hints else []
    method = make_method(options)
    with closing(open_workers(method, scheduler)) as workers:
        claim(out)
        with locked(out):
            old = read_record(out) if (out / RECORD).exists() else Record()
            steps = Steps(out, method, workers, Cache(cache_folder(out, options.cache)), progress)
            job = Job(steps, old, applied)
            items = job.survey(given)
            placed = place_hints(hints, job.old, items)
            record, changes = job.complete()
            if placed:
                apply_hints(Snapshot(out, record), placed, steps)
            record.failed += steps.failures
            record = commit(out, old, record)
            erase_obsolete(out, old, record)
            record = derive(out, record)
            running_mark(out).unlink(missing_ok=True)
            sweep(out, record)
            steps.cache.prune(options.cache_gb * 1e9)
    present = {track.class_id for track in record.shown_tracks()}
    if absent := [kind for kind in options.kinds if class_of_kind(record, kind) not in present]:
        logger.warning("no track was found of: %s", ", ".join(absent))
    return record, changes
