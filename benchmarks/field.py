"""The default method on many small, alike objects."""

import json
import shlex
import shutil
import subprocess
from dataclasses import replace
from unittest.mock import patch

import cv2
import numpy as np
from harness import FIELD, command, table
from PIL import Image

import coseg
from coseg.media.writer import write_video
from coseg.methods.hybrid.method import Hybrid
from coseg.methods.hybrid.settings import BALANCED


def field_scores(bench, name, out, data=None):
    """The field scorer's figures for the masks and objects.csv of a result or of a peer."""
    objects = out / "objects.csv"
    if not objects.exists():
        objects = bench.fresh("objects") / "objects.csv"
        coseg.load(out).export("csv", objects.parent)
    arguments = [out / "masks", objects, "--set", name, "--data", data or bench.data]
    return json.loads(subprocess.check_output([*shlex.split(bench.field_scorer), *arguments]))


def field(bench):
    def row(name):
        ours = field_scores(bench, name, bench.run(name).path)
        peer = field_scores(bench, name, bench.run_peer(name, bench.blob_peer)[1])["score"] if bench.blob_peer else None
        return (
            name,
            peer,
            ours["score"],
            ", ".join(f"{video} {own['score']:.2f}" for video, own in ours["videos"].items()),
        )

    table("The field scorer's score", ("set", "peer", "hybrid", "by video"), map(row, bench.chosen([*FIELD, "check"])))


def counted(bench):
    """Each video of `lab` by itself, with its true number of individuals."""

    def row(video):
        rows = (bench.data / "tracks" / f"{video.stem}.csv").read_text().splitlines()[1:]
        count = len({row.split(",")[1] for row in rows})
        out = bench.run(video.stem, "--objects", count).path
        return video.stem, count, field_scores(bench, "lab", out)["videos"][video.stem]["score"]

    table("With --objects", ("video", "individuals", "IDF1"), map(row, bench.videos("lab")))


ABLATIONS = {
    "nothing": {},
    "the detector": {"detector": False},
    "the detector and saliency": {"detector": False, "saliency": False},
    "change": {"change": False},
    "saliency": {"saliency": False},
    "exemplars": {"exemplars": False},
    "splitting of blobs": {"splitting": False},
    "SAM's memory": {"following": False},
    "the detector's votes": {"votes": 0.0},
    "edge correction by colour": {"colour_weight": 0.0},
    "edge correction by change": {"change_weight": 0.0},
}


def ablation(bench):
    def cell(without, name):
        settings = replace(BALANCED, **ABLATIONS[without])
        with patch("coseg.pipeline.run.make_method", lambda options: Hybrid(options, settings)):
            result = coseg.segment(bench.videos(name), bench.fresh("ablation"), cache=bench.work / "cache")
        if name in FIELD:
            return field_scores(bench, name, result.path)["score"]
        return result.evaluate(bench.data / "truth").matched_iou

    names = bench.chosen(["fixed", "small", "lab", "riders"])
    rows = ((without, *(cell(without, name) for name in names)) for without in ABLATIONS)
    table("The field scorer's score, or matched_iou, without one part", ("without", *names), rows)


# For each changed copy: the frames that it keeps, its scale, and whether it is mirrored.
COPIES = {
    "mirrored": (slice(None), 1, True),
    "reversed": (slice(None, None, -1), 1, False),
    "half size": (slice(None), 0.5, False),
    "half rate": (slice(None, None, 2), 1, False),
}


def _changed_rows(text, numbers, width, scale, mirrored):
    """A table of true boxes or points, for a changed copy."""
    header, *rows = (line.split(",") for line in text.splitlines())
    for row in (dict(zip(header, map(float, row), strict=True)) for row in rows):
        if row["frame"] in numbers:
            if mirrored:
                opposite = {"x": "x", "left": "right", "right": "left"}
                row |= {name: width - row[other] for name, other in opposite.items() if name in row}
            yield [
                numbers[row["frame"]],
                int(row["id"]),
                int(row["class"]),
                *(row[name] * scale for name in header[3:]),
            ]


def _write_copy(bench, folder, original, video, label):
    frames, scale, mirrored = COPIES[label]
    size = round(video.width * scale / 2) * 2, round(video.height * scale / 2) * 2

    def changed(image, interpolation):
        return np.ascontiguousarray(cv2.resize(image, size, interpolation=interpolation)[:, :: -1 if mirrored else 1])

    pictures = [changed(picture, cv2.INTER_AREA) for picture in original.pictures(video.name)][frames]
    times = video.times[:: abs(frames.step or 1)]
    write_video(folder / "videos" / f"{video.name}.mp4", zip(times, pictures, strict=True), size, 14)
    numbers = {number: index for index, number in enumerate(video.frames[frames])}
    for path in (bench.data / "truth" / video.name).glob("*.png"):
        if int(path.stem) in numbers:
            (truth := folder / "truth" / video.name).mkdir(parents=True, exist_ok=True)
            mask = changed(np.array(Image.open(path)), cv2.INTER_NEAREST_EXACT)
            Image.fromarray(mask).save(truth / f"{numbers[int(path.stem)]:05d}.png")
    if (path := bench.data / "tracks" / f"{video.name}.csv").exists():
        text = path.read_text()
        rows = (",".join(map(str, row)) for row in _changed_rows(text, numbers, video.width, scale, mirrored))
        (folder / "tracks").mkdir(exist_ok=True)
        (folder / "tracks" / path.name).write_text("\n".join([text.splitlines()[0], *rows]))


def robustness(bench):
    def cell(label, name):
        folder, original = bench.fresh(label, name), bench.run(name)
        for video in original.videos:
            _write_copy(bench, folder, original, video, label)
        shutil.copy(bench.data / "sets.json", folder)
        command("run", folder / "videos", "-o", folder / "out")
        return field_scores(bench, name, folder / "out", folder)["score"]

    names = bench.chosen(FIELD)
    table("Changed copies", ("copy", *names), ((label, *(cell(label, name) for name in names)) for label in COPIES))
