"""The default method's accuracy."""

import shutil
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import cv2
import numpy as np
from harness import EIGHT, command, table
from PIL import Image

import coseg
from coseg.media.writer import write_video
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


COPIES = {
    "mirrored": (slice(None), lambda image: image[:, ::-1]),
    "reversed": (slice(None, None, -1), lambda image: image),
    "half size": (
        slice(None),
        lambda image: cv2.resize(
            image, (426, 240), interpolation=cv2.INTER_AREA if image.ndim > 2 else cv2.INTER_NEAREST_EXACT
        ),
    ),
    "quarter rate": (slice(None, None, 4), lambda image: image),
}


def robustness(bench):
    def row(label):
        frames, change = COPIES[label]
        scores = []
        for name in bench.chosen(["mixed"]):
            folder, original = bench.fresh(label, name), bench.run(name)
            for video in original.videos:
                pictures = [np.ascontiguousarray(change(picture)) for picture in original.pictures(video.name)][frames]
                timed = zip(video.times[:: abs(frames.step or 1)], pictures, strict=True)
                write_video(folder / "videos" / f"{video.name}.mp4", timed, pictures[0].shape[1::-1], 14)
                (folder / "truth" / video.name).mkdir(parents=True)
                for index, path in enumerate(sorted((bench.data / "truth" / video.name).iterdir())[frames]):
                    Image.fromarray(change(np.array(Image.open(path)))).save(
                        folder / "truth" / video.name / f"{index:05d}.png"
                    )
            scores.append(
                coseg.segment(folder / "videos", folder / "out", png=False).evaluate(folder / "truth").matched_iou
            )
            shutil.rmtree(folder)
        return label, *scores

    table("matched_iou on changed copies", ("copy", *bench.chosen(["mixed"])), map(row, COPIES))


def _no_motion(pictures, index):
    return np.zeros((2, 2), np.float32)


# What each leaves out: constants or functions to replace, changes to the effort, and whether the analysis changes.
ABLATIONS = {
    "nothing": ({}, {}, False),
    "motion": ({"hybrid.method.own_motion": _no_motion}, {}, True),
    "keyframes by need": ({}, {"steady": 0}, True),
    "taking out the silhouette": ({"looks.FLATNESS": 0}, {}, True),
    "distinctness of looks": ({"hybrid.packing.LEAST_DISTINCT": 1}, {}, False),
    "parting by other videos": ({"hybrid.parting.HELD": 2}, {}, False),
    "spares": ({"hybrid.spares.GLANCE": 2}, {}, False),
    "zoom on small objects": ({}, {"small": 0}, False),
    "edge correction by colour": ({"hybrid.carrying.COLOUR_WEIGHT": 0}, {}, False),
    "the guided filter": ({"hybrid.carrying.SNAP": 0}, {}, False),
}


class Ablated(Hybrid):
    """Replaces its constants within each step, since steps run in other processes."""

    def __init__(self, options, without):
        super().__init__(options)
        self.without = without
        if ABLATIONS[without][2]:
            self.version = without

    @property
    def effort(self):
        return replace(super().effort, **ABLATIONS[self.without][1])

    def _patched(self, step):
        with ExitStack() as stack:
            for name, value in ABLATIONS[self.without][0].items():
                stack.enter_context(patch(f"coseg.methods.{name}", value))
            return step()

    def analyse(self, clip):
        return self._patched(lambda: Hybrid.analyse(self, clip))

    def questions(self, *arguments):
        return self._patched(lambda: Hybrid.questions(self, *arguments))

    def link(self, *arguments):
        return self._patched(lambda: Hybrid.link(self, *arguments))

    def revise(self, *arguments):
        return self._patched(lambda: Hybrid.revise(self, *arguments))

    def render(self, *arguments):
        return self._patched(lambda: list(Hybrid.render(self, *arguments)))


def ablation(bench):
    names = bench.chosen(["ducks", "animals", "riders", "traffic"])

    def row(without):
        with patch("coseg.pipeline.run.make_method", lambda options: Ablated(options, without)):
            results = [
                coseg.segment(bench.videos(name), bench.fresh("ablation", name), cache=bench.work / "cache", png=False)
                for name in names
            ]
        scores = [result.evaluate(bench.data / "truth") for result in results]
        return without, *(each.matched_iou for each in scores), float(np.mean([each.foreground_j for each in scores]))

    table("matched_iou without one part", ("without", *names, "mean J"), map(row, ABLATIONS))
