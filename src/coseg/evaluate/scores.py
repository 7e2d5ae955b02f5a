"""Every score of a result."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from coseg.errors import UsageError
from coseg.evaluate.davis import Individuals, boundary_f
from coseg.evaluate.given import RESERVED, Given, opened, truth_of
from coseg.evaluate.hota import match_tracks, track_scores
from coseg.evaluate.mot import find_mot, overlaps_of
from coseg.evaluate.overlap import f_measure, pooled_ious, relaxed_ious
from coseg.evaluate.truth import UNCLASSED, Truth
from coseg.files import Array
from coseg.result.record import VOID
from coseg.result.runs import Runs
from coseg.result.snapshot import Snapshot, mask_names

VISIBLE = 0.001  # the share of a frame from which a class counts as found

Figure = float | None


class Scores(BaseModel):
    """A measure is None where the truth that it needs was not given."""

    class_iou: Figure = None
    relaxed_iou: Figure = None
    linked_class_iou: Figure = None
    matched_iou: Figure = None
    linked_iou: Figure = None
    foreground_j: Figure = None
    foreground_f: Figure = None
    f_measure: Figure = None
    object_j: Figure = None
    object_f: Figure = None
    idf1: Figure = None
    hota: Figure = None
    det_a: Figure = None
    ass_a: Figure = None
    box_idf1: Figure = None
    true_classes: int | None = None
    found_classes: int | None = None
    false_alarms: list[str] = []
    by_class: dict[int, dict[str, Figure]] = {}
    by_video: dict[str, dict[str, Figure]] = {}


@dataclass
class Tally:
    counts: Array  # pixels, true class by label, in the frames whose objects all have a class
    js: list[float]
    fs: list[float]
    labels: set[int]
    false_alarm: bool = False
    f_measure: Figure = None


def _mean(values: Sequence[float] | Array) -> Figure:
    return float(np.mean(values)) if len(values) else None


def _frames(result: Snapshot, name: str, truth: dict[int, Runs]) -> Iterator[tuple[Runs, Runs]]:
    for index, true in sorted(truth.items()):
        found = result.runs(name, index)
        if true.shape != found.shape:
            sizes = [f"{width}x{height}" for height, width in (true.shape, found.shape)]
            stem = mask_names(result.video(name))[index]
            raise UsageError(f"the truth of {name}/{stem} is {sizes[0]} and its frame {sizes[1]}; give it that size")
        yield true, found


def _confusion(true: Runs, found: Runs, shape: tuple[int, int]) -> Array:
    ends = [np.cumsum(runs.lengths) for runs in (true, found)]
    both = np.union1d(*ends)
    rows, columns = (
        runs.values[np.searchsorted(own, both)].astype(int) for runs, own in zip((true, found), ends, strict=True)
    )
    table: Array = np.bincount(rows * shape[1] + columns, np.diff(both, prepend=0), shape[0] * shape[1]).reshape(shape)
    table[VOID] = 0
    return table


def tally_of(result: Snapshot, name: str, truth: dict[int, Runs], shape: tuple[int, int]) -> Tally:
    tally, everything = Tally(np.zeros(shape), [], [], set()), np.zeros(shape)
    is_object = ~np.isin(np.arange(shape[0]), (0, VOID))
    for true, found in _frames(result, name, truth):
        table = _confusion(true, found.through(result.class_of), shape)
        union = table.sum() - table[0, 0]
        tally.js.append(table[1:, 1:].sum() / union if union else 1.0)
        counted = true.through(np.arange(shape[0]) != VOID).image()
        tally.fs.append(boundary_f(true.through(is_object).image(), (found.image() > 0) & counted))
        tally.labels.update(np.flatnonzero(table.sum(0) > VISIBLE * table.sum()).tolist())
        everything += table
        if not table[UNCLASSED].any():
            tally.counts += table
    tally.false_alarm = bool(not everything[1:].any() and everything[0, 1:].any())
    tally.f_measure = f_measure(everything)
    return tally


def _idf1(videos: Sequence[Individuals]) -> Figure:
    counts = [video.identity_counts() for video in videos]
    return sum(matched for matched, _ in counts) / total if (total := sum(shown for _, shown in counts)) else None


def _individual_scores(result: Snapshot, truth: Truth) -> Scores:
    videos = {name: Individuals() for name in truth}
    for name, individuals in videos.items():
        for true, found in _frames(result, name, truth[name]):
            individuals.add(true.image(), found.image())
    objects = np.concatenate([np.zeros((0, 2)), *(video.j_and_f() for video in videos.values())])
    return Scores(
        object_j=_mean(objects[:, 0]),
        object_f=_mean(objects[:, 1]),
        idf1=_idf1(list(videos.values())),
        by_video={name: {"idf1": _idf1([video])} for name, video in videos.items()},
    )


def _box_scores(result: Snapshot, tracks: Path) -> Scores:
    files = find_mot(tracks, result)
    videos = {name: match_tracks(overlaps_of(result, result.video(name), path)) for name, path in files.items()}
    by_video = {name: track_scores([video]) for name, video in videos.items()}
    return Scores.model_validate({**track_scores(list(videos.values())), "by_video": by_video})


def _class_scores(result: Snapshot, truth: Truth) -> Scores:
    highest = max(int(runs.values.max()) for frames in truth.values() for runs in frames.values())
    shape = max(highest, VOID) + 1, int(result.class_of.max()) + 1
    with ThreadPoolExecutor(4) as threads:
        tallies = dict(
            zip(truth, threads.map(lambda name: tally_of(result, name, truth[name], shape), truth), strict=True)
        )
    tables = [tally.counts for tally in tallies.values()]
    total = np.sum(tables, axis=0)
    classes = 1 + np.flatnonzero(total[1:].any(1))
    by_measure = {
        "class_iou": pooled_ious([total], one_to_one=False),
        "relaxed_iou": relaxed_ious(total),
        "linked_class_iou": pooled_ious(tables, one_to_one=False),
        "matched_iou": pooled_ious([total], one_to_one=True),
        "linked_iou": pooled_ious(tables, one_to_one=True),
    }
    by_video = {
        name: {
            "foreground_j": _mean(tally.js),
            "foreground_f": _mean(tally.fs),
            "matched_iou": _mean(pooled_ious([tally.counts], one_to_one=True)[1:][tally.counts[1:].any(1)]),
            "f_measure": tally.f_measure,
        }
        for name, tally in tallies.items()
    }
    scores = Scores(
        foreground_j=_mean([float(np.mean(tally.js)) for tally in tallies.values()]),
        foreground_f=_mean([float(np.mean(tally.fs)) for tally in tallies.values()]),
        f_measure=_mean([tally.f_measure for tally in tallies.values() if tally.f_measure is not None]),
        true_classes=len(classes),
        found_classes=len({label for tally in tallies.values() for label in tally.labels} - {0}),
        false_alarms=[name for name, tally in tallies.items() if tally.false_alarm],
        by_class={c: {name: float(values[c]) for name, values in by_measure.items()} for c in classes.tolist()},
        by_video=by_video,
    )
    return scores.model_copy(update={name: _mean(values[classes]) for name, values in by_measure.items()})  # eq. 9


def _individuals_beside(truth: Given | None, result: Snapshot) -> Given | None:
    """A result holds its own individuals, and a folder of masks may have a folder `instances` beside it."""
    if not isinstance(truth, Path):
        return truth if isinstance(truth, Snapshot) else None
    beside = truth.absolute().with_name("instances")
    names = (video.name for video in result.videos)
    return beside if any((truth / name).is_dir() and (beside / name).is_dir() for name in names) else None


def evaluate(
    result: Snapshot, truth: Given | None = None, instances: Given | None = None, tracks: Path | None = None
) -> Scores:
    """Score `result` against masks of classes, masks of individuals, and boxes in MOTChallenge's format."""
    truth = opened(truth)
    instances = _individuals_beside(truth, result) if instances is None else opened(instances)
    parts = []
    if truth is not None:
        parts.append(_class_scores(result, truth_of(truth, result, "truth")))
    if instances is not None:
        parts.append(_individual_scores(result, truth_of(instances, result, "instances")))
    if tracks is not None:
        parts.append(_box_scores(result, tracks))
    if not parts:
        raise UsageError("there is nothing to score against; give truth, instances or tracks")
    scores = Scores(**{name: value for part in parts for name, value in part.model_dump(exclude_unset=True).items()})
    measures = dict.fromkeys(measure for part in parts for row in part.by_video.values() for measure in row)
    scores.by_video = {}
    for part in parts:
        for name, row in part.by_video.items():
            scores.by_video.setdefault(name, {**measures, "idf1": None}).update(row)
    if isinstance(truth, Snapshot):
        scores.by_class = {number - RESERVED * (number > VOID): row for number, row in scores.by_class.items()}
    return scores
