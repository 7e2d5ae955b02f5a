"""Fit `hybrid`'s scorer, and judge it leaving one video out: `python benchmarks/scorer.py DATA --work DIR`.

Each video is analysed with the present scorer, with and without the detector, and the truth labels every tracklet
that a source offers. What is offered depends a little on the scorer, so run this again after a large change.
"""

import argparse
import csv
import json
import pickle
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from fitting import LEAST_PRECISION, fit, save, weights_of
from harness import FIELD, table
from PIL import Image

from coseg.media.scan import scan
from coseg.media.source import Source
from coseg.methods.hybrid.features import Features
from coseg.methods.hybrid.method import Hybrid
from coseg.methods.hybrid.scorer import Scorer
from coseg.methods.hybrid.selection import find_objects
from coseg.methods.hybrid.settings import BALANCED
from coseg.methods.hybrid.tracklets import Source as Origin
from coseg.options import Options
from coseg.pipeline.chunks import plan_chunks, plan_shots
from coseg.vision.masks import box_ious
from coseg.vision.regions import grow, within

SETS = [*FIELD, "davis", "pasted", "herd", "traffic", "empty"]  # never `check`
VARIANTS = {"default": BALANCED, "no detector": replace(BALANCED, detector=False)}
BOX_FILL = 0.6  # of a detector's box, that its object usually covers


class Truth:
    """How much of a mask in one frame is some true object."""

    def __init__(self, data, name):
        self.folder, self.rows = data / "truth" / name, defaultdict(list)
        if (path := data / "tracks" / f"{name}.csv").exists():
            for row in csv.DictReader(path.read_text().splitlines()):
                self.rows[int(row["frame"])].append(row)
        self.image = cache(lambda frame: np.array(Image.open(self.folder / f"{frame:05d}.png")))

    def columns(self, frame, *names):
        return np.array([[float(row[name]) for name in names] for row in self.rows[frame]])

    def precision(self, frame, mask, outlined):
        if self.folder.exists():
            box = grow(mask.box, 0, 0, self.image(frame).shape)
            values = self.image(frame)[within(box)][mask.pixels_in(box)]
            return np.sum((values > 0) & (values < 255)) / max(1, np.sum(values < 255)) / (1 if outlined else BOX_FILL)
        if not self.rows[frame]:
            return 0.0
        if "reach" in self.rows[frame][0]:
            *point, reach = self.columns(frame, "x", "y", "reach").T
            return np.any((np.hypot(*(point - mask.centre[:, None])) < reach) & (mask.area > reach**2 / 8))
        return box_ious(np.array([mask.box]), self.columns(frame, "left", "top", "right", "bottom")).max() > 0.3


def labelled_tracklets(data, name, settings):
    """Features, precision and pixels over time, of each tracklet that is offered."""
    method, truth, rows = Hybrid(Options(), settings), Truth(data, name), []
    source = Source("video", data / "videos" / f"{name}.mp4")
    frames = scan(source).frames
    chunks = plan_chunks(source, name, frames, skips_still=True)

    def judge(numbers, context, tracklet):
        sample = tracklet.indices[:: 1 + len(tracklet.candidates) // 8]
        precisions = [
            truth.precision(int(numbers[i]), tracklet.candidates[i].mask, tracklet.is_outlined) for i in sample
        ]
        volume = tracklet.area * context.pictures_of(tracklet)
        if tracklet.source != Origin.EXEMPLAR:  # whether a still instance counts is the user's choice
            rows.append((tracklet.features, np.mean(precisions), volume))
        return Scorer.fitted()(tracklet.features)

    for chunk, shot in zip(chunks, plan_shots(name, frames, chunks, photos=False), strict=True):
        context = method.context(chunk.clip(method.longest, method.survey(shot.pictures())))
        find_objects(context, partial(judge, chunk.rows["number"], context))
    return rows


def collect(data, work, run):
    name, variant = run
    path = work / f"{name}, {variant}.pickle"
    if not path.exists():
        cv2.setNumThreads(1)
        path.write_bytes(pickle.dumps(labelled_tracklets(data, name, VARIANTS[variant])))
    rows = pickle.loads(path.read_bytes())
    features = np.reshape([row[0] for row in rows], (-1, len(Features._fields)))
    labels = np.array([row[1] > LEAST_PRECISION for row in rows], bool)
    return features, labels, weights_of(np.array([row[2] for row in rows]), labels), np.full(len(rows), name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="keeps the tracklets, and the held-out scorers")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    sets = json.loads((arguments.data / "sets.json").read_text())
    names = sorted({name for each in SETS for name in sets[each]})
    with ProcessPoolExecutor() as pool:
        runs = pool.map(partial(collect, arguments.data, arguments.work), [(n, v) for n in names for v in VARIANTS])
        features, labels, weights, videos = map(np.concatenate, zip(*runs, strict=True))
    held_out = {name: fit(*(each[videos != name] for each in (features, labels, weights))) for name in names}
    (arguments.work / "held-out.pickle").write_bytes(pickle.dumps(held_out))
    scores = np.array([held_out[name](row) for name, row in zip(videos, features, strict=True)])
    bands = {f"{low:.1f} to {low + 0.2:.1f}": (scores >= low) & (scores < low + 0.2) for low in np.arange(5) / 5}
    rows = (
        (name, own.sum(), np.average(labels[own], weights=weights[own])) for name, own in bands.items() if own.any()
    )
    table("Scores, each video left out", ("score", "tracklets", "share that are objects, weighted"), rows)
    save(fit(features, labels, weights))


if __name__ == "__main__":
    main()
