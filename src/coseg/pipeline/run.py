"""One run: inputs in, and a new or enlarged result out."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from coseg.errors import CosegError, UsageError
from coseg.files import Arrays, digest, save_arrays
from coseg.methods import make_method
from coseg.methods.base import Known
from coseg.models.runtimes import choose_device
from coseg.options import Options
from coseg.pipeline import assemble, preflight
from coseg.pipeline.cache import Cache, cache_folder
from coseg.pipeline.cluster import ClusterWorkers
from coseg.pipeline.hint_file import read_hints
from coseg.pipeline.hints import apply_hints, place_hints
from coseg.pipeline.inputs import Given, Inputs, gather, name_inputs
from coseg.pipeline.publish import commit, derive
from coseg.pipeline.steps import Item, Progress, Steps
from coseg.pipeline.workers import LocalWorkers, usable_cores
from coseg.result import edits
from coseg.result.folder import claim, data_folder, locked, running_mark, sweep
from coseg.result.looks import MODEL, class_model, stored_model
from coseg.result.record import RECORD, Record, read_record
from coseg.result.snapshot import Snapshot

GPU_WORKERS = 4  # each holds its own copy of the networks on the card
COMPARABLE = ("method", "features", "words")  # options that must agree for two runs' descriptors to be compared
OF_THE_JOB = {"png", "device", "models", "cache", "cache_gb", "workers", "hints", "relink", "min_videos", "classes"}


def run(
    inputs: Inputs, out: Path, options: Options, progress: Progress, scheduler: Any, teacher: Snapshot | None = None
) -> Record:
    """Segment `inputs` into `out`, with the classes of `teacher` if there is one."""
    given = gather(inputs, options.photos)
    hints = read_hints(options.hints) if options.hints else []
    method = make_method(options)
    on_gpu = method.needs_networks and choose_device(options.device) != "cpu"
    count = options.workers or (min(GPU_WORKERS, usable_cores()) if on_gpu else None)
    with closing(ClusterWorkers(scheduler) if scheduler else LocalWorkers(count)) as workers:
        claim(out)
        with locked(out):
            old = read_record(out) if (out / RECORD).exists() else Record()
            steps = Steps(out, method, workers, Cache(cache_folder(out, options.cache)), progress)
            job = Job(steps, old, teacher)
            items = job.survey(given)
            placed = place_hints(hints, job.old, items)
            record = job.complete(items)
            if placed:
                apply_hints(Snapshot(out, record), placed, steps)
            record.failed += steps.failures
            record = derive(out, commit(out, old, record))
            running_mark(out).unlink(missing_ok=True)
            sweep(out, record)
            steps.cache.prune(options.cache_gb * 1e9)
    return record


class Job:
    """Decides what of an earlier result stays, and does the rest."""

    def __init__(self, steps: Steps, old: Record, teacher: Snapshot | None) -> None:
        self.steps, self.options, self.out = steps, steps.method.options, steps.out
        self.old = Snapshot(steps.out, old)
        self.record = replace(old.copy(), options=self.options.own())
        self.relink = self.options.relink and bool(old.videos)
        if self.options.classes not in (None, old.options.get("classes")) and old.videos and not self.relink:
            if old.history:
                raise UsageError(f"--classes would regroup the edited tracks in {self.out}; add --relink to allow that")
            self.relink = True
        if teacher:
            self._learn_from(teacher)

    def _learn_from(self, teacher: Snapshot) -> None:
        model = class_model(teacher)
        if self.old.videos and self.record.model != digest(*model.values()):
            raise UsageError(f"{self.out} holds a result with other classes than {teacher.path}; give a new folder")
        self._store_model(model)
        self.record.classes = dict(sorted({**teacher.record.classes, **self.record.classes}.items()))

    def _store_model(self, model: Arrays) -> None:
        self.record.model = digest(*model.values())
        save_arrays(data_folder(self.out, self.record.model) / MODEL, model)

    def survey(self, given: Given) -> list[Item]:
        """Read and name the inputs; for a relinking, the result's other videos too."""
        for path, reason in given.found.unreadable.items():
            self.steps.report(path, reason)
        sources = given.sources(self.out)
        items = self.steps.survey(sources)
        if not items:
            raise CosegError(
                f"no input could be read: {self.steps.failures[0].source}: {self.steps.failures[0].reason}"
            )
        names = name_inputs([i.source for i in items], [i.fingerprint for i in items], self.old, given.wishes)
        for item, name in zip(items, names, strict=True):
            item.name = name
        others = {self.old.source(video).path: video for video in self.old.videos if video.name not in set(names)}
        self._check_comparable(bool(others))
        if self.relink:
            for video in others.values():
                if not self.old.source(video).path.exists():
                    raise UsageError(f"relinking needs {video.source}, which has moved; give its new place as an input")
            for item in self.steps.survey([self.old.source(video) for video in others.values()]):
                item.name = others[item.source.path].name
                items.append(item)
        tried = {str(source.path) for source in sources} | {failure.source for failure in self.steps.failures}
        self.record.failed = [f.model_copy(update={"earlier": True}) for f in self.old.failed if f.source not in tried]
        # Neither the order nor the names of the inputs may sway the classes.
        return sorted(items, key=lambda item: (item.fingerprint, item.name))

    def _check_comparable(self, has_others: bool) -> None:
        for name in COMPARABLE if self.old.videos else ():
            if (was := self.old.options.get(name)) != self.record.options.get(name):
                if has_others or self.old.record.history:
                    raise UsageError(f"{self.out} was made with --{name} {was}; use that, or give a new folder")
                self.record = Record(self.record.options)

    def _key(self, item: Item) -> str:
        settings = {name: value for name, value in self.record.options.items() if name not in OF_THE_JOB}
        return digest(item.fingerprint, item.frames["number"].tolist(), settings)

    def _unfinished(self, items: list[Item]) -> list[Item]:
        """The inputs that the result does not hold yet, or holds from other content or settings."""
        edited = {track.video for track in self.record.tracks.values() if track.edited}
        unfinished = []
        for item in items:
            video = self.record.videos.get(item.name)
            if video and video.key == self._key(item) and not self.relink:
                moved = {"source": assemble.stored_path(item, self.out), "files": item.source.files}
                self.record.videos[item.name] = video.model_copy(update=moved)
            elif item.name in edited and not self.relink:
                reason = "it or the options have changed, and its edited tracks are kept; run it into a new folder"
                self.steps.report(item.source.path, reason)
            else:
                unfinished.append(item)
        return unfinished

    def complete(self, items: list[Item]) -> Record:
        if items := self._unfinished(items):
            preflight.check_size(self.steps.method, items)
            preflight.check_space(self.out, items, self.options.png)
            running_mark(self.out).touch()
            self._segment(items)
        if not self.record.videos:
            failure = self.steps.failures[-1]
            raise CosegError(f"no input could be done: {failure.source}: {failure.reason}")
        assemble.mark_rare(self.record, self.options.min_videos)
        return self.record

    def _segment(self, items: list[Item]) -> None:
        steps, method = self.steps, self.steps.method
        current = Snapshot(self.out, self.record)
        handed_down = len(stored_model(current)["class_ids"]) > 0
        anew = not (self.record.history or handed_down) and set(self.record.videos) <= {item.name for item in items}
        model = class_model(Snapshot(self.out, Record()) if anew else current)
        earlier = Known(model["class_ids"], model["sums"], model["counts"])
        known = Known() if self.relink else earlier
        if method.needs_networks:
            preflight.prepare_models(method.models, self.options.device, steps.progress)
        settings = preflight.settings_key(method)
        if method.vocabulary_frames and not model["vocabulary"].size:
            model["vocabulary"] = steps.fit_vocabulary(items, settings)
            self._store_model(model)
        method.vocabulary = model["vocabulary"]
        if items := steps.analyse(items, digest(settings, method.vocabulary), known):
            self.record.trace = steps.link(items, known)
            self._enter(steps.render(items), earlier, anew)

    def _enter(self, items: list[Item], earlier: Known, anew: bool) -> None:
        record, before, names = self.record, self.record.copy(), {item.name for item in items}
        undoable = self.relink and bool(record.history)
        if undoable:
            record.tracks = {number: track for number, track in record.tracks.items() if track.video not in names}
        else:
            assemble.forget_videos(record, names)
        if anew and not record.tracks:
            record.classes, record.last_track = {}, 0
        for item in items:
            record.videos[item.name] = assemble.video_entry(item, self._key(item), self.out)
        class_of = assemble.successors(items, earlier) if self.relink else dict(enumerate(earlier.class_ids.tolist()))
        assemble.enter_tracks(record, items, class_of, self.options.min_videos)
        if self.relink:
            for unused in set(record.classes) - {track.class_id for track in record.tracks.values()}:
                record.classes[unused] = record.classes[unused].model_copy(update={"dropped": True})
        if undoable:
            edits.remember(before, record, "relink")
