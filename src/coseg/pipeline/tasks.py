"""What workers do. The same functions run locally and on a cluster."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path

import cv2
import numpy as np

from coseg.files import Array, Arrays, digest
from coseg.media.scan import scan
from coseg.media.source import Scan, Source
from coseg.methods.base import Analysis, Clip, Method, Summary
from coseg.pipeline.cache import Cache
from coseg.pipeline.chunks import Chunk, Shot
from coseg.report.previews import write_preview, write_thumbnails
from coseg.result.layers import StoredChunk, chunk_path, load_chunk
from coseg.result.record import Span
from coseg.result.runs import Runs
from coseg.result.snapshot import PerFrame
from coseg.vision.regions import enlarge_labels

SCAN_VERSION = 3
DETAIL = "detail."


@dataclass(frozen=True)
class SurveyJob:
    source: Source
    end: float | None
    cache: Cache


def survey(job: SurveyJob) -> tuple[str, Scan]:
    """A source's fingerprint and frames."""
    fingerprint = job.source.fingerprint()
    arrays = job.cache.fetch(
        digest("scan", SCAN_VERSION, job.source.kind, fingerprint, job.end),
        lambda: {name: np.asarray(value) for name, value in vars(scan(job.source, job.end)).items()},
    )
    return fingerprint, Scan(arrays["frames"], float(arrays["white"]), str(arrays["damage"]), str(arrays["captured"]))


@dataclass(frozen=True)
class ChunkJob:
    method: Method
    settings: str  # a key of all that the analysis depends on besides the chunk
    cache: Cache
    chunk: Chunk
    shot: Shot | None = None
    requests: tuple[Arrays, ...] = ()

    @property
    def key(self) -> str:
        requests = (part for each in self.requests for part in chain(*each.items()))
        return digest(self.settings, self.method.key, self.chunk.key, self.shot and self.shot.key, *requests)

    def surveyed(self, decoded: Mapping[int, Array]) -> Arrays:
        shot = self.shot
        if shot is None:
            return {}
        key = digest("shot", self.method.version, self.method.options.photos, shot.key)
        return self.cache.fetch(key, lambda: self.method.survey(shot.pictures(decoded)))

    def clip(self) -> Clip:
        clip = self.chunk.clip(self.method.longest)
        decoded = {} if clip.originals else dict(zip(self.chunk.rows["position"].tolist(), clip.pictures, strict=True))
        return replace(clip, shot=self.surveyed(decoded))

    def analysis(self) -> Analysis:
        arrays = self.cache.fetch(self.key, self._analyse)
        detail = {name.removeprefix(DETAIL): value for name, value in arrays.items() if name.startswith(DETAIL)}
        return Analysis({name: value for name, value in arrays.items() if not name.startswith(DETAIL)}, detail)

    def _analyse(self) -> Arrays:
        if not self.requests:
            analysis = self.method.analyse(self.clip())
        else:
            earlier = replace(self, requests=self.requests[:-1]).analysis()
            analysis = self.method.revise(self.clip(), earlier, self.requests[-1])
        return {**analysis.summary, **{DETAIL + name: value for name, value in analysis.detail.items()}}


def sample(job: ChunkJob) -> Array:
    key = digest("sample", job.key)
    return job.cache.fetch(key, lambda: {"samples": job.method.sample(job.clip())})["samples"]


def survey_shot(job: ChunkJob) -> None:
    job.surveyed({})


def analyse(job: ChunkJob) -> Summary:
    return Summary(job.analysis().summary, job.chunk.continues, len(job.chunk.rows))


@dataclass(frozen=True)
class RenderJob:
    analysed: ChunkJob
    plan: Arrays
    layer: Path
    preview: bool


def render(job: RenderJob) -> list[Span]:
    """Store a chunk's masks, unless a run that was cut off has done so, and say where each piece shows."""
    analysed, chunk = job.analysed, job.analysed.chunk
    if chunk_path(job.layer, chunk.start).exists():
        return load_chunk(chunk_path(job.layer, chunk.start)).spans(chunk.start)
    if not job.plan["pieces"].any() and not job.preview:
        return store_nothing(job.layer, chunk)
    clip = analysed.clip()
    return store(job.layer, chunk, clip, analysed.method.render(clip, analysed.analysis(), job.plan), job.preview)


def store_nothing(layer: Path, chunk: Chunk) -> list[Span]:
    StoredChunk([Runs.empty(chunk.shape)], np.zeros_like(chunk.shown)).save(chunk_path(layer, chunk.start))
    return []


def store(layer: Path, chunk: Chunk, clip: Clip, labels: Iterable[Array], preview: bool) -> list[Span]:
    """Write a chunk's files, the masks last: where they exist, the rest does."""
    own = slice(int(chunk.continues), None)
    drawn, pictures = [Runs.of(image) for image in labels][own], clip.pictures[own]
    frames = chunk.start + np.flatnonzero(np.diff(chunk.shown, prepend=-1))
    fitted = PerFrame(len(pictures), lambda place: cv2.resize(pictures[place], drawn[0].shape[::-1]))
    write_thumbnails(layer, chunk.start, fitted, drawn)
    if preview:
        write_preview(layer, frames.tolist(), chunk.interval, pictures, drawn)
    full = [runs if runs.shape == chunk.shape else Runs.of(enlarge_labels(runs.image(), chunk.shape)) for runs in drawn]
    stored = StoredChunk(full, chunk.shown - own.start)
    stored.save(chunk_path(layer, chunk.start))
    return stored.spans(chunk.start)
