"""The default method's accuracy."""

import pickle
from unittest.mock import patch

import numpy as np
from harness import EIGHT, command, table

import coseg
from coseg.methods.hybrid.method import Hybrid

QUALITIES = ("fast", "balanced", "best")


def _flags(quality):
    return () if quality == "balanced" else ("--quality", quality)


def accuracy(bench):
    def row(quality):
        scores = {name: bench.score(name, *_flags(quality)) for name in bench.chosen(EIGHT)}
        cells = [f"{each.matched_iou or 0:.3f} ({each.found_classes}/{each.true_classes})" for each in scores.values()]
        eight = [each.matched_iou for name, each in scores.items() if name in EIGHT]
        return quality, *cells, float(np.mean(eight)) if eight else None

    header = ("quality", *bench.chosen(EIGHT), "mean of the eight")
    table("matched_iou (classes found/true)", header, map(row, QUALITIES))


def davis(bench):
    def row(quality):
        scores = bench.score("davis", *_flags(quality))
        worst = min(each["foreground_j"] for each in scores.by_video.values())
        return quality, scores.foreground_j, scores.foreground_f, worst, scores.matched_iou

    table("All of davis", ("quality", "J", "F", "lowest J of a video", "matched_iou"), map(row, QUALITIES[1::-1]))


def behaviour(bench):
    def rows():
        for name in ("pasted", "herd"):
            yield f"IDF1 on {name}", bench.score(name).idf1
        for name in ("fixed", "small"):
            yield f"matched_iou on {name}", bench.score(name).matched_iou
        yield "False alarms on empty", len(bench.score("empty").false_alarms)
        both = bench.score("empty-animals", inputs=bench.videos("empty") + bench.videos("animals"))
        yield "False alarms on empty with animals", len(both.false_alarms)
        groups = sorted((bench.data / "photos").iterdir())
        yield (
            "foreground_j of --photos",
            float(np.mean([bench.score(g.name, "--photos", inputs=[g]).foreground_j for g in groups])),
        )
        yield "class_iou of --scene on scenes", bench.score("scenes", "--scene").class_iou

    table("Default quality", ("measure", "figure"), rows())


def applying(bench):
    old, new = ("car-turn", "mallard-fly", "hike"), ("drift-turn", "mallard-water", "lucia", "bear")
    learned = bench.run("learned", inputs=[bench.videos(name)[0] for name in old])
    inputs, out = [bench.videos(name)[0] for name in new], bench.fresh("applied")
    command("apply", learned.path, *inputs, "-o", out, "--cache", bench.work / "cache")
    rows = [
        (step, row["video"], row["class_id"])
        for step, r in (("run", learned), ("apply", coseg.load(out)))
        for row in r.table()
    ]
    table("Applying", ("step", "video", "class id"), rows)


def held_out(bench):
    """J on each video of `davis`, by the scorer that benchmarks/scorer.py fitted without it, into the same --work."""
    scorers = pickle.loads((bench.work / "held-out.pickle").read_bytes())

    def row(video):
        with patch("coseg.pipeline.run.make_method", lambda options: Hybrid(options, scorer=scorers[video.stem])):
            result = coseg.segment(video, bench.fresh("held-out"), png=False)
        return video.stem, result.evaluate(bench.data / "truth").foreground_j

    rows = [row(video) for video in bench.videos("davis")]
    table("J, each video left out", ("video", "J"), [*rows, ("mean", float(np.mean([j for _, j in rows])))])
