"""Names of classes, `--find`, and distances."""

import csv
import re
import shutil
from collections import Counter, defaultdict

import numpy as np
from harness import command, table
from scipy.optimize import linear_sum_assignment

import coseg
from coseg.evaluate.scores import tally_of
from coseg.evaluate.truth import UNCLASSED, read_truth
from coseg.export.trajectories import Clock, Trajectory
from coseg.options import ExportOptions

# For each id in the truth: the kind, then the other names that count as fitting.
FITTING = {
    1: ("person",),
    2: ("car",),
    3: ("dog",),
    4: ("duck", "bird"),
    5: ("horse",),
    6: ("bicycle",),
    7: ("motorcycle", "scooter"),
    8: ("bear",),
    9: ("elephant",),
    10: ("rhinoceros",),
    11: ("flamingo", "bird"),
    12: ("boat", "motorboat", "fishing boat", "yacht"),
    13: ("bus",),
    14: ("train", "toy train"),  # it is a model railway
    15: ("ball", "football"),
    30: ("fish", "zebrafish"),
    31: ("fly", "insect"),
    32: ("mouse", "rodent"),
}
# The set, the kind, and the videos that show one.
SEARCHES = [
    ("mixed", "duck", {"mallard-fly", "mallard-water"}),
    ("mixed", "car", {"car-turn", "drift-turn"}),
    ("mixed", "person", {"hike", "lucia"}),
    ("animals", "rhinoceros", {"rhino"}),
    ("lab", "fly", {"three-flies"}),
]
TIMED_CLASSES = 30


def _rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def _true_points(bench, result, video):
    """Each true point, with the index of its frame and the boxes of the result that lie within its reach."""
    rows = _rows(bench.data / "tracks" / f"{video}.csv")
    for row in rows:
        index, point = result.index_of(video, int(row["frame"])), (float(row["x"]), float(row["y"]))
        near = [
            each
            for each in result.runs(video, index).extents()
            if np.hypot(each.x - point[0], each.y - point[1]) <= float(row["reach"])
        ]
        yield row, index, point, near


def _found_as(bench, result):
    """For each true class, how many of its pixels or points each of the result's classes has."""
    found, shape = defaultdict(Counter), (256, int(result.class_of.max()) + 1)
    with_points = [each.name for each in result.videos if (bench.data / "tracks" / f"{each.name}.csv").exists()]
    for video in with_points:
        for row, _, _, near in _true_points(bench, result, video):
            found[int(row["class"])].update(int(result.class_of[each.label]) for each in near)
    with_masks = read_truth(bench.data / "truth", result) if len(with_points) < len(result.videos) else {}
    for video, truth in with_masks.items():
        counts = tally_of(result, video, truth, shape).counts
        for kind in np.flatnonzero(counts[1:UNCLASSED].any(1)) + 1:
            found[int(kind)] += Counter(dict(enumerate(counts[kind, 1:].tolist(), 1)))
    return dict(sorted(found.items()))


def _copy(bench, result):
    return coseg.load(shutil.copytree(result.path, bench.fresh("named", result.path.name)))


def _verdicts(bench, runs):
    for name, videos in runs.items():
        result = _copy(bench, bench.run(name, inputs=videos))
        given = result.name()
        for kind, counts in _found_as(bench, result).items():
            class_id = max(counts, key=counts.get, default=None)
            word = re.sub(r" \d+$", "", given.get(class_id, ""))
            offers = result.record.classes[class_id].suggested_names if class_id else ()
            verdict = "fitting" if word in FITTING[kind] else "wrong" if word else "none"
            yield name, FITTING[kind][0], class_id, word or None, verdict, ", ".join(offers[:3])


def naming(bench):
    """A true class has the name of the class that holds most of it. One that is in two runs counts twice."""
    apart = {name: bench.videos(name) for name in bench.chosen(["davis", "fixed", "lab"])}
    together = {"+".join(apart): [video for videos in apart.values() for video in videos]}
    for title, runs in (("Names, with a run for each set", apart), ("Names, with one run for all", together)):
        rows = list(_verdicts(bench, runs))
        table(title, ("set", "true class", "class", "name", "verdict", "next best"), rows)
        verdicts = Counter(row[4] for row in rows)
        shares = (verdicts["fitting"] / len(rows), 1 - verdicts["wrong"] / len(rows))
        table("Of all true classes", ("classes", "fitting", "fitting or none"), [(len(rows), *shares)])


def naming_speed(bench):
    """The classes of `davis` are split or dropped until there are 30."""
    result = _copy(bench, bench.run("davis"))
    command("models", "download", "--naming")
    with result.editing():
        while result.n_classes < TIMED_CLASSES:
            result.split(Counter(track.class_id for track in result.tracks).most_common(1)[0][0], into=2)
        result.drop(*(entry.id for entry in result.classes[TIMED_CLASSES:]))
    cost = command("name", result.path)
    table("`coseg name`", ("classes", "seconds", "GB"), [(result.n_classes, cost.seconds, cost.gigabytes)])


def finding(bench):
    def row(name, kind, right):
        counts = Counter(track.video for track in bench.run(name, "--find", kind).tracks)
        tracks = ", ".join(f"{video} {count}" for video, count in sorted(counts.items()))
        return name, kind, tracks, ", ".join(counts.keys() - right) or None, ", ".join(right - counts.keys()) or None

    searches = [each for each in SEARCHES if each[0] in bench.chosen([each[0]])]
    table("`--find`", ("set", "kind", "tracks", "wrong videos", "missed videos"), (row(*each) for each in searches))


def _distances(bench, video, *flags):
    """Each true individual is paired with one track, so that most of their frames agree."""
    result, paths, together = bench.run(video, *flags), defaultdict(dict), Counter()
    result.export("tracks", folder := bench.fresh("tracks", video))
    measured = {int(row["track"]): float(row["distance"]) for row in _rows(folder / "tracks.csv")}
    for row, index, point, near in _true_points(bench, result, video):
        paths[row["id"]][index] = point
        together.update((row["id"], each.label) for each in near)
    frames = [[together[individual, track] for track in measured] for individual in paths]
    clock, smoothing = Clock(result.video(video).times), ExportOptions.model_fields["smooth"].default
    for true, found in zip(*linear_sum_assignment(frames, maximize=True), strict=True):
        (individual, path), distance = list(paths.items())[true], list(measured.values())[found]
        truth = Trajectory.of(np.array(list(path)), np.array(list(path.values())), clock, smoothing).distance
        error = f"{distance / truth - 1:+.1%}"
        yield " ".join(map(str, flags)) or None, len(measured), individual, round(truth), round(distance), error


def distances(bench):
    rows = [row for flags in ((), ("--objects", 3)) for row in _distances(bench, "three-flies", *flags)]
    table("Pixels walked in `three-flies`", ("options", "tracks", "fly", "true", "measured", "error"), rows)
