"""`--find`: of all that a method has found, keep the kinds that the user asks for."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from coseg.naming.judging import look_at
from coseg.naming.namer import Namer
from coseg.pipeline.assemble import by_piece, confidence_of
from coseg.pipeline.steps import Item, Progress
from coseg.result.edits import class_called, clean_name
from coseg.result.record import Record
from coseg.result.snapshot import Snapshot

VIEWS = 3  # of a track, at most
NONE = -1


class Finder:
    """Made before the analysis, so that a model that cannot be had stops the run early."""

    def __init__(self, kinds: Sequence[str], models: Path, progress: Progress, threads: int | None) -> None:
        self.kinds = [clean_name(kind) for kind in kinds]
        self.namer = Namer(models, progress, self.kinds, threads)

    def keep_kinds(self, record: Record, items: Sequence[Item], out: Path) -> dict[int, int]:
        """Regroup the items' pieces by kind, and take the spans of the rest away. Returns each kind's class."""
        tracked = set()
        for item, kinds in zip(items, self._kinds(record, items, out), strict=True):
            item.linked = replace(item.linked, groups=np.array(kinds, int))
            item.spans = [span for span in item.spans if kinds[span.piece - 1] != NONE]
            tracked |= {kinds[span.piece - 1] for span in item.spans if span.piece not in item.linked.suggestions}
        named = {entry.name for entry in record.shown_classes()}
        present = [(place, kind) for place, kind in enumerate(self.kinds) if place in tracked or kind in named]
        return {place: class_called(record, kind) for place, kind in present}

    def _kinds(self, record: Record, items: Sequence[Item], out: Path) -> list[list[int]]:
        """For each item, the place of each piece's kind."""
        everything = Record(options=record.options, videos={item.name: record.videos[item.name] for item in items})
        class_id, pieces = everything.add_class(), []
        for video, item in enumerate(items):
            for piece, spans in by_piece(item.spans).items():
                everything.add_track(
                    video=item.name, class_id=class_id, confidence=confidence_of(item, piece), spans=spans
                )
                pieces.append((video, piece - 1, int(item.linked.groups[piece - 1])))
        result = Snapshot(out, everything)
        seen = look_at(result, [[track] for track in result.tracks], self.namer, VIEWS)
        alike = defaultdict(list)
        for place, each in seen.items():
            video, _, group = pieces[place]
            alike[video, group].append(each.embedding)
        kinds = [[NONE] * len(item.linked.groups) for item in items]
        for place, each in seen.items():
            video, piece, group = pieces[place]
            verdict = each.verdict
            if not verdict.is_clear and group >= 0:  # a small or blurred thing is judged with its like in the video
                verdict = self.namer.judge((each.embedding + np.mean(alike[video, group], axis=0)) / 2, each.vote)
            kinds[video][piece] = self.kinds.index(verdict.name) if verdict.name else NONE
        return kinds
