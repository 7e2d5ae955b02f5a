"""Carrying out the plan of a run, on a copy of the result's record."""

from dataclasses import replace

from coseg.errors import CosegError, UsageError
from coseg.files import Arrays, digest, save_arrays
from coseg.methods.base import Known
from coseg.naming.votes import suggest_labels
from coseg.pipeline import assemble, preflight
from coseg.pipeline.compatibility import embedding_models, mismatch
from coseg.pipeline.finding import Finder
from coseg.pipeline.inputs import Given, held_videos, sources_to_read
from coseg.pipeline.rerun import Changes, Footage, plan_rerun
from coseg.pipeline.steps import Item, Steps
from coseg.result import edits, history
from coseg.result.embeddings import MODEL, class_model, handed_down
from coseg.result.folder import data_folder, running_mark
from coseg.result.png import lacks_files
from coseg.result.record import Record
from coseg.result.snapshot import Snapshot

PROTECTED = "its pictures or options have changed, and its edited tracks are kept; add --relink, or give a new folder"


class Job:
    def __init__(self, steps: Steps, old: Record, applied: Snapshot | None) -> None:
        self.steps, self.options, self.out = steps, steps.method.options, steps.out
        self.for_masks = self.options.for_masks()
        self.old = Snapshot(steps.out, old)
        self.record = replace(old.copy(), options=self.options.own(), embedding_models=embedding_models(self.options))
        self.relink = self.options.relink and bool(old.videos)
        self.due: list[Item] = []  # the inputs to be segmented
        self.missing: tuple[str, ...] = ()
        self.finder: Finder | None = None
        if self.options.classes not in (None, old.options.get("classes")) and old.videos and not self.relink:
            if old.has_user_edits():
                raise UsageError(f"--classes would regroup the edited tracks in {self.out}; add --relink to allow that")
            self.relink = True
        if applied:
            self._learn_from(applied)

    def _learn_from(self, applied: Snapshot) -> None:
        model = class_model(applied)
        if self.old.videos and self.record.model != digest(*model.values()):
            raise UsageError(f"{self.out} holds a result with other classes than {applied.path}; give a new folder")
        self._store_model(model)
        self.record.classes = dict(sorted({**applied.record.classes, **self.record.classes}.items()))

    def _store_model(self, model: Arrays) -> None:
        self.record.model = digest(*model.values())
        save_arrays(data_folder(self.out, self.record.model) / MODEL, model)

    def survey(self, given: Given) -> list[Item]:
        """Read and name the inputs, and settle what is to be done. A relinking reads the result's other videos too."""
        items, inputs = self._read(given)
        plan = plan_rerun(inputs, held_videos(self.old, inputs, self.relink), self.relink)
        self.missing = tuple(plan.missing)
        starts_over = self._check_comparable(set(plan.names))
        for item, name, action in zip(items, plan.names, plan.actions, strict=True):
            item.name = name
            if action in ("add", "replace") or starts_over:
                self.due.append(item)
            elif action == "keep":
                self._keep(item)
            else:
                self.steps.report(item.source.path, PROTECTED)
        for name in self.missing if self.relink else ():
            reason = f"it has moved or changed, so {name} is not relinked; give its new place, or remove the video"
            self.steps.report(self.old.source(self.old.video(name)).path, reason)
        others = self._read_again(list(plan.relinked))
        self.due += others
        tried = {str(item.source.path) for item in items + others} | {each.source for each in self.steps.failures}
        self.record.failed = [f.model_copy(update={"earlier": True}) for f in self.old.failed if f.source not in tried]
        return items + others

    def _read(self, given: Given) -> tuple[list[Item], list[Footage]]:
        for path, reason in given.found.unreadable.items():
            self.steps.report(path, reason)
        named = sources_to_read(given, self.old, self.options.photos)
        scanned = self.steps.survey(list(dict.fromkeys(source for _, source in named)))
        if not scanned:
            failure = self.steps.failures[0]
            raise CosegError(f"no input could be read: {failure.source}: {failure.reason}")
        pairs = assemble.paired(named, scanned)
        return [item for _, item in pairs], [self._footage(item, name) for name, item in pairs]

    def _footage(self, item: Item, name: str | None) -> Footage:
        frames = tuple(item.frames["number"].tolist())
        return Footage(item.source, item.source.path.resolve(), item.fingerprint, frames, self.for_masks, name)

    def _read_again(self, names: list[str]) -> list[Item]:
        named = [(name, self.old.source(self.old.video(name))) for name in names]
        return [item for _, item in assemble.paired(named, self.steps.survey([source for _, source in named]))]

    def _check_comparable(self, names: set[str]) -> bool:
        """Says whether the result starts over, which it may if all of it can be found again."""
        old = self.old.record
        fault = mismatch(old, self.options) if old.videos else ""
        if fault and (set(old.videos) - names or old.has_user_edits() or handed_down(self.old)):
            raise UsageError(f"{self.out} {fault}, or give a new folder")
        if fault:
            self.record = replace(self.record, classes={}, videos={}, tracks={}, suggestions={}, model=None)
        return bool(fault)

    def _keep(self, item: Item) -> None:
        """The video may have moved, its images may have new names, and its PNG files may be wanted or lost."""
        video = self.record.videos[item.name]
        place = {"source": assemble.stored_path(item, self.out), "files": item.source.files}
        self.record.videos[item.name] = video = video.model_copy(update={**place, "png": self._has_png(item.name)})
        if self.options.png and lacks_files(self.out, video):
            self.record.stale[item.name] = 0, len(video.frames)

    def _has_png(self, name: str) -> bool:
        """--no-png writes no new PNG files, and takes none away."""
        return self.options.png or (name in self.old.record.videos and self.old.video(name).png)

    def complete(self) -> tuple[Record, Changes]:
        done = set()
        if self.due:
            preflight.check_size(self.steps.method, self.due)
            preflight.check_space(self.out, self.due, self.options.png)
            running_mark(self.out).touch()
            # Neither the order nor the names of the inputs may sway the classes.
            done = {item.name for item in self._segment(sorted(self.due, key=lambda i: (i.fingerprint, i.name)))}
        if not self.record.videos:
            failure = self.steps.failures[-1]
            raise CosegError(f"no input could be done: {failure.source}: {failure.reason}")
        assemble.mark_rare(self.record, self.options.min_videos)
        earlier = set(self.old.record.videos)
        kept = set(self.record.videos) - done - set(self.missing)
        changes = Changes(*(tuple(sorted(names)) for names in (done - earlier, done & earlier, kept, self.missing)))
        if earlier:
            history.remember(self.old.record, self.record, "relink" if self.relink else "run", by_run=True)
        return self.record, changes

    def _segment(self, items: list[Item]) -> list[Item]:
        steps, method = self.steps, self.steps.method
        current = Snapshot(self.out, self.record)
        has_taught = self.record.has_user_edits() or handed_down(current)
        anew = not has_taught and set(self.record.videos) <= {item.name for item in items}
        model = class_model(Snapshot(self.out, Record()) if anew else current)
        earlier = Known(model["class_ids"], model["sums"], model["counts"])
        known = Known() if self.relink else earlier
        if method.needs_networks:
            preflight.prepare_models(method.models, self.options.device, steps.progress)
        if self.options.kinds:
            self.finder = Finder(self.options.kinds, method.models, steps.progress, self.options.workers)
        settings = preflight.settings_key(method)
        if method.vocabulary_frames and not model["vocabulary"].size:
            model["vocabulary"] = steps.fit_vocabulary(items, settings)
            self._store_model(model)
        method.vocabulary = model["vocabulary"]
        if items := steps.analyse(items, digest(settings, method.vocabulary), known):
            self.record.trace = steps.link(items, known)
            items = steps.render(items)
            self._enter(items, earlier, anew)
        return items

    def _enter(self, items: list[Item], earlier: Known, anew: bool) -> None:
        record, before = self.record, self.record.copy()
        edits.clear_videos(record, {item.name for item in items})
        if anew and not (record.tracks or record.suggestions):
            record.classes, record.last_track = {}, 0
        for item in items:
            record.videos[item.name] = assemble.video_entry(item, self.for_masks, self._has_png(item.name), self.out)
        if self.finder:
            class_of = self.finder.keep_kinds(record, items, self.out)
        elif self.relink:
            class_of = assemble.successors(items, earlier)
        else:
            class_of = dict(enumerate(earlier.class_ids.tolist()))
        class_of = assemble.enter_tracks(record, items, class_of, self.options.min_videos)
        assemble.enter_suggestions(record, items, class_of, self.out)
        edits.hide_emptied_classes(Snapshot(self.out, record), before)
        suggest_labels(Snapshot(self.out, record))
