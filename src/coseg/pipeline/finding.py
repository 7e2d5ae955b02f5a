"""`--find`: of all that a method has found, keep the kinds that the user asks for."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from coseg.naming.judging import look_at
from coseg.naming.namer import NAMED, Namer, Verdict
from coseg.pipeline.assemble import by_piece, confidence_of
from coseg.pipeline.steps import Item, Progress
from coseg.result.edits import class_called, clean_name
from coseg.result.record import Record
from coseg.result.snapshot import Snapshot

VIEWS = 3  # of a track, at most
NONE = -1
GLIMPSE = 1.0  # seconds
LIKELY = 0.5  # a confidence


class Finder:
    """Made before the analysis, so that a model that cannot be had stops the run early."""

    def __init__(self, kinds: Sequence[str], models: Path, progress: Progress, threads: int | None) -> None:
        self.kinds = [clean_name(kind) for kind in kinds]
        self.namer = Namer(models, progress, self.kinds, threads)

    def keep_kinds(self, record: Record, items: Sequence[Item], out: Path) -> dict[int, int]:
        """Regroup the items' pieces by kind, and take the spans of the rest away. Returns each kind's class."""
        tracked = set()
        for item, verdicts in zip(items, self._verdicts(record, items, out), strict=True):
            regroup(item, verdicts, self.kinds, bool(record.options.get("photos")))
            pieces = {span.piece for span in item.spans} - set(item.linked.suggestions)
            tracked |= {verdicts[piece].name for piece in pieces}
        for kind in self.kinds:
            if kind in tracked:
                class_id = class_of_kind(record, kind) or class_called(record, kind)
                entry = record.classes[class_id]
                record.classes[class_id] = entry.model_copy(update={"kind": entry.kind or kind, "named_by": "user"})
        return {place: found for place, kind in enumerate(self.kinds) if (found := class_of_kind(record, kind))}

    def _verdicts(self, record: Record, items: Sequence[Item], out: Path) -> list[dict[int, Verdict]]:
        """For each item, by piece."""
        everything = Record(options=record.options, videos={item.name: record.videos[item.name] for item in items})
        class_id, pieces = everything.add_class(), []
        for video, item in enumerate(items):
            for piece, spans in by_piece(item.spans).items():
                everything.add_track(
                    video=item.name, class_id=class_id, confidence=confidence_of(item, piece), spans=spans
                )
                pieces.append((video, piece, int(item.linked.groups[piece - 1])))
        result = Snapshot(out, everything)
        seen = look_at(result, [[track] for track in result.tracks], self.namer, VIEWS)
        alike = defaultdict(list)
        for place, each in seen.items():
            video, _, group = pieces[place]
            alike[video, group].append(each.embedding)
        verdicts: list[dict[int, Verdict]] = [{} for _ in items]
        for place, each in seen.items():
            video, piece, group = pieces[place]
            verdict = each.verdict
            if not verdict.is_clear and group >= 0:  # a small or blurred thing is judged with its like in the video
                verdict = self.namer.judge_among(each.embedding, each.vote, np.mean(alike[video, group], axis=0))
            verdicts[video][piece] = verdict
        return verdicts


def regroup(item: Item, verdicts: Mapping[int, Verdict], kinds: Sequence[str], photos: bool) -> None:
    """Being recognised makes up for a method's doubt, unless the thing is only glimpsed: that is a suggestion."""
    linked, times = item.linked, item.frames["time"]
    glimpse = 0 if photos else min(len(times) / 2, int(np.searchsorted(times, times[0] + GLIMPSE)))  # in frames
    groups, confidence, suggestions = np.full(len(linked.groups), NONE), linked.confidence.copy(), {}
    for piece, spans in by_piece(item.spans).items():
        if piece not in verdicts or not (name := verdicts[piece].name):
            continue
        is_glimpsed = sum(span.stop - span.start for span in spans) < glimpse
        certainty, suggested = min(1.0, verdicts[piece].certainty), linked.suggestions.get(piece)
        groups[piece - 1] = kinds.index(name)
        if suggested and (is_glimpsed or certainty < NAMED):
            suggestions[piece] = suggested
        elif is_glimpsed and confidence[piece - 1] < LIKELY:
            suggestions[piece] = "still"
        else:
            confidence[piece - 1] = max(confidence[piece - 1], certainty)
    item.linked = replace(linked, groups=groups, confidence=confidence, suggestions=suggestions)
    item.spans = [span for span in item.spans if groups[span.piece - 1] != NONE]


def class_of_kind(record: Record, kind: str) -> int | None:
    """The class that was made for a kind, whatever the user has since called it, or else the one of that name."""
    heirs = [record.classes[record.heir(entry.id)] for entry in record.classes.values() if entry.kind == kind]
    named = [entry for entry in record.shown_classes() if entry.name == kind]
    return next((entry.id for entry in heirs + named if entry.shown), None)
