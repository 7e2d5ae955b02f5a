"""The default method's accuracy."""

import pickle
from unittest.mock import patch

import numpy as np
from harness import EIGHT, command, table
from PIL import Image

import coseg
from coseg.methods.hybrid.method import Hybrid

QUALITIES = ("fast", "balanced", "best")


def _flags(quality):
    return () if quality == "balanced" else ("--quality", quality)


def accuracy(bench):
    def row(quality):
        scores = {name: bench.score(name, *_flags(quality)) for name in bench.chosen([*EIGHT, "davis"])}
        cells = [f"{each.matched_iou or 0:.3f} ({each.found_classes}/{each.true_classes})" for each in scores.values()]
        eight = [each.matched_iou for name, each in scores.items() if name in EIGHT]
        davis = scores.get("davis")
        return (
            quality,
            *cells,
            float(np.mean(eight)) if eight else None,
            davis and davis.foreground_j,
            davis and davis.foreground_f,
        )

    header = ("quality", *bench.chosen([*EIGHT, "davis"]), "mean of the eight", "davis J", "davis F")
    table("matched_iou (classes found/true)", header, map(row, QUALITIES))


def behaviour(bench):
    def rows():
        for name in ("riders", "pasted"):
            yield f"linked_iou on {name}, jointly", bench.score(name).linked_iou
            yield f"linked_iou on {name}, one video at a time", bench.alone(name)
        for name in ("pasted", "herd"):
            yield f"IDF1 on {name}", bench.score(name).idf1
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


def confidence(bench):
    """A track's precision is the share of its pixels that are some true object's."""
    found = []
    for result in map(bench.run, bench.chosen(["davis", "pasted", "traffic", "herd", "empty"])):
        hits, areas = np.zeros((2, result.record.last_track + 1))
        for video in result.videos:
            for index, number in list(enumerate(video.frames))[::2]:
                true = np.array(Image.open(bench.data / "truth" / video.name / f"{number:05d}.png"))
                tracks = result.instances[video.name][index]
                hits += np.bincount(tracks[(true > 0) & (true < 255)], minlength=len(hits))
                areas += np.bincount(tracks[true < 255], minlength=len(hits))
        found += [(track.confidence, hits[track.id] / max(1, areas[track.id])) for track in result.tracks]
    sure, precise = np.transpose(found)
    bands = {f"{low} to {high}": (sure >= low) & (sure < high) for low, high in ((0, 0.6), (0.6, 0.8), (0.8, 1.0))}
    rows = [
        (name, band.sum(), (precise[band] < 0.5).sum(), float(precise[band].mean()))
        for name, band in bands.items()
        if band.any()
    ]
    table("Confidence", ("confidence", "tracks", "mostly outside the truth", "mean precision"), rows)


def held_out(bench):
    """J on each video of `davis`, by the scorer that benchmarks/scorer.py fitted without it, into the same --work."""
    scorers = pickle.loads((bench.work / "held-out.pickle").read_bytes())

    def row(video):
        with patch("coseg.pipeline.run.make_method", lambda options: Hybrid(options, scorer=scorers[video.stem])):
            result = coseg.segment(video, bench.fresh("held-out"), png=False)
        return video.stem, result.evaluate(bench.data / "truth").foreground_j

    rows = [row(video) for video in bench.videos("davis")]
    table("J, each video left out", ("video", "J"), [*rows, ("mean", float(np.mean([j for _, j in rows])))])
