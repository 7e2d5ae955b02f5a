"""Analyse, link and render: the steps that every method goes through."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

import numpy as np

from coseg.errors import InputError
from coseg.files import Array, Arrays, digest, save_arrays
from coseg.media.source import Scan, Source
from coseg.methods.base import Known, Linked, Method, Summary
from coseg.options import RENDER
from coseg.pipeline import tasks
from coseg.pipeline.cache import Cache
from coseg.pipeline.chunks import Chunk, choose_frames, plan_chunks, plan_shots
from coseg.pipeline.tasks import ChunkJob, RenderJob
from coseg.pipeline.workers import Workers
from coseg.result.folder import data_folder
from coseg.result.layers import INDEX
from coseg.result.record import Failure, Layer, Span
from coseg.vision.vectors import spread

logger = logging.getLogger("coseg")

Progress = Callable[[str, int, int], None]  # the step, how much of it is done, and how much there is

PREVIEWS = 4  # chunks of a video that the report plays
PHOTO_PREVIEWS = 24


@dataclass(eq=False)
class Item:
    """One input on its way through the steps."""

    source: Source
    failed: bool = False
    name: str = ""
    fingerprint: str = ""
    captured: str = ""
    frames: Array = field(init=False)
    chunks: list[Chunk] = field(init=False)
    jobs: list[ChunkJob] = field(init=False)
    summaries: list[Summary] = field(init=False)
    linked: Linked = field(init=False)
    layer: Layer = field(init=False)
    spans: list[Span] = field(init=False)


@dataclass
class Steps:
    out: Path
    method: Method
    workers: Workers
    cache: Cache
    progress: Progress
    failures: list[Failure] = field(default_factory=list)
    previews: bool = True

    def report(self, path: Path | str, reason: str, partly: bool = False) -> None:
        logger.warning("%s: %s", path, reason)
        self.failures.append(Failure(source=str(path), reason=reason, partly=partly))

    def fail(self, item: Item, error: InputError) -> None:
        if not item.failed:
            item.failed = True
            self.report(item.source.path, str(error))

    def each[J, R](
        self, step: str, task: Callable[[J], R], work: dict[Item, list[J]], weigh: Callable[[J], int] = lambda job: 1
    ) -> dict[Item, list[R]]:
        """The outcomes of each input's jobs, in order. An input with a job that fails is left out."""
        flat = [(item, place, job) for item, jobs in work.items() for place, job in enumerate(jobs)]
        flat.sort(key=lambda entry: -weigh(entry[2]))  # long jobs first, so that workers finish together
        done, total = 0, sum(weigh(job) for _, _, job in flat)
        outcomes: dict[tuple[Item, int], R] = {}
        if flat:
            self.progress(step, done, total)
        for index, outcome in self.workers.map(task, [job for _, _, job in flat]):
            item, place, job = flat[index]
            if isinstance(outcome, InputError):
                self.fail(item, outcome)
            else:
                outcomes[item, place] = outcome
            done += weigh(job)
            self.progress(step, done, total)
        return {item: [outcomes[item, n] for n in range(len(jobs))] for item, jobs in work.items() if not item.failed}

    def survey(self, sources: Sequence[Source]) -> list[Item]:
        work = {Item(source): [tasks.SurveyJob(source, self.method.options.end, self.cache)] for source in sources}
        for item, ((fingerprint, scan),) in self.each("Reading", tasks.survey, work).items():
            try:
                self._lay_out(item, fingerprint, scan)
            except InputError as error:
                self.fail(item, error)
        return [item for item in work if not item.failed]

    def _lay_out(self, item: Item, fingerprint: str, scan: Scan) -> None:
        item.source = replace(item.source, white=scan.white)
        item.fingerprint, item.captured = fingerprint, scan.captured
        item.frames = choose_frames(scan.frames, self.method.options, item.source)
        item.chunks = plan_chunks(item.source, fingerprint, item.frames, self.method.skips_still)
        if scan.damage:
            self.report(item.source.path, f"{scan.damage}; the {len(scan.frames)} frames that decode are used", True)

    def fit_vocabulary(self, items: Sequence[Item], settings: str) -> Array:
        work = {}
        for item in items:
            chosen = spread(len(item.frames), self.method.vocabulary_frames)
            chunk = replace(item.chunks[0], rows=item.frames[chosen], key=digest(item.fingerprint, item.frames[chosen]))
            work[item] = [ChunkJob(self.method, settings, self.cache, chunk)]
        samples = [found for (found,) in self.each("Sampling", tasks.sample, work).values()]
        return self.method.fit(np.concatenate(samples)) if samples else np.zeros(0)

    def analyse(self, items: Sequence[Item], settings: str, known: Known) -> list[Item]:
        for item in items:
            item.jobs = [ChunkJob(self.method, settings, self.cache, chunk) for chunk in item.chunks]
        if self.method.surveys_shots:
            self._survey_shots(items)
        work = {item: item.jobs for item in items if not item.failed}
        for item, summaries in self.each("Analysing", tasks.analyse, work, _pictures).items():
            item.summaries = summaries
        for turn in count():
            items = [item for item in items if not item.failed]
            if not self._ask(items, self.method.requests([item.summaries for item in items], known, turn)) and turn:
                break
        return list(items)

    def _survey_shots(self, items: Sequence[Item]) -> None:
        """Those that chunks share. Any other is surveyed with its chunk, whose pictures are then at hand."""
        work = {}
        for item in items:
            shots = plan_shots(item.fingerprint, item.frames, item.chunks, self.method.options.photos)
            item.jobs = [replace(job, shot=shot) for job, shot in zip(item.jobs, shots, strict=True)]
            shared = {
                shot.key: job for job, shot, after in zip(item.jobs, shots, shots[1:], strict=False) if shot is after
            }
            work[item] = list(shared.values())
        self.each("Surveying shots", tasks.survey_shot, work)

    def _ask(self, items: Sequence[Item], requests: dict[tuple[int, int], Arrays]) -> bool:
        """Revise the chunks that have a request. Says whether there was one."""
        again: dict[Item, list[int]] = {}
        for (video, place), request in requests.items():
            job = items[video].jobs[place]
            items[video].jobs[place] = replace(job, requests=(*job.requests, request))
            again.setdefault(items[video], []).append(place)
        work = {item: [item.jobs[place] for place in places] for item, places in again.items()}
        for item, summaries in self.each("Looking again", tasks.analyse, work, _pictures).items():
            for place, summary in zip(again[item], summaries, strict=True):
                item.summaries[place] = summary
        return bool(again)

    def link(self, items: Sequence[Item], known: Known) -> dict[str, list[float]]:
        self.progress("Linking", 0, 1)
        linking = self.method.link([item.summaries for item in items], known)
        for item, linked in zip(items, linking.videos, strict=True):
            item.linked = linked
        self.progress("Linking", 1, 1)
        return linking.trace

    def render(self, items: Sequence[Item]) -> list[Item]:
        work = {item: self._render_jobs(item) for item in items}
        for item, spans in self.each("Drawing", tasks.render, work, lambda job: _pictures(job.analysed)).items():
            item.spans = [span for chunk in spans for span in chunk]
        return [item for item in items if not item.failed]

    def _render_jobs(self, item: Item) -> list[RenderJob]:
        plans, embeddings = item.linked.plans, item.linked.embeddings
        starts = [chunk.start for chunk in item.chunks]
        busy = [start for start, plan in zip(starts, plans, strict=True) if plan["pieces"].any()] or starts[:1]
        most = PHOTO_PREVIEWS if self.method.options.photos else PREVIEWS
        previews = [busy[n] for n in spread(len(busy), most * self.previews)]
        options = self.method.options.for_steps(RENDER)
        key = digest(
            item.frames,
            embeddings,
            options,
            *(job.key for job in item.jobs),
            *(a for plan in plans for a in plan.values()),
        )
        item.layer = Layer(
            key=key, first_piece=0, pieces=len(embeddings), starts=tuple(starts), previews=tuple(previews)
        )
        folder = data_folder(self.out, key)
        save_arrays(folder / INDEX, {"frames": item.frames, "looks": embeddings.astype(np.float32)})
        return [RenderJob(j, plan, folder, j.chunk.start in previews) for j, plan in zip(item.jobs, plans, strict=True)]


def _pictures(job: ChunkJob) -> int:
    return len(job.chunk.rows)
