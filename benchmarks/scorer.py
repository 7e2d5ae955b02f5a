"""Fit `hybrid`'s scorer, and judge it leaving one video out: `python benchmarks/scorer.py DATA --work DIR`.

Each video is analysed with and without the detector, and some once more with distractors. The truth labels every
tracklet that a source offers, and takes the scorer's place in accepting it.
"""

import argparse
import csv
import json
import pickle
import zlib
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import cv2
import numpy as np
from distractors import critter_masks, with_critters, with_distractors
from fitting import LEAST_PRECISION, fit, save, weights_of
from harness import FIELD, table
from PIL import Image

from coseg.media.frames import read_frames
from coseg.media.scan import scan
from coseg.media.source import Source, size_of
from coseg.media.writer import write_video
from coseg.methods.hybrid.features import Features
from coseg.methods.hybrid.method import Hybrid
from coseg.methods.hybrid.selection import find_objects
from coseg.methods.hybrid.settings import BALANCED
from coseg.methods.hybrid.tracklets import Source as Origin
from coseg.options import Options
from coseg.pipeline.chunks import LONGEST_CHUNK, plan_chunks, plan_shots
from coseg.vision.masks import box_ious
from coseg.vision.regions import grow, within

SETS = [*FIELD, "davis", "pasted", "herd", "traffic", "empty"]  # never `check`
DISTRACTED = ["fixed", "small", "traffic", "several", "mouse", "empty-2", "empty-6"]
BOX_FILL = 0.6  # of a detector's box, that its object usually covers


class Truth:
    """How much of a mask in one frame is some true object."""

    def __init__(self, data, name, critters=None):
        self.critters = critters
        self.folder, self.rows = data / "truth" / name, defaultdict(list)
        if (path := data / "tracks" / f"{name}.csv").exists():
            for row in csv.DictReader(path.read_text().splitlines()):
                self.rows[int(row["frame"])].append(row)
        self.image = cache(lambda frame: np.array(Image.open(self.folder / f"{frame:05d}.png")))

    def columns(self, frame, *names):
        return np.array([[float(row[name]) for name in names] for row in self.rows[frame]])

    def precision(self, frame, mask, outlined):
        if self.critters is not None:
            box = grow(mask.box, 0, 0, self.critters[frame].shape)
            if np.count_nonzero(self.critters[frame][within(box)][mask.pixels_in(box)]) > 0.3 * mask.area:
                return 1.0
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


def distracted_copy(path, work):
    """A copy of a video's first chunk, and the masks of the animals that it has gained."""
    source, copy = Source("video", path), work / path.name
    frames = scan(source).frames[:LONGEST_CHUNK]
    seed = zlib.crc32(path.stem.encode())
    critters = critter_masks(size_of(frames[0])[::-1], len(frames), seed)
    pictures = with_critters(with_distractors(list(read_frames(source, frames)), seed), critters, seed)
    write_video(copy, zip(frames["time"], pictures, strict=True), size_of(frames[0]), 14)
    return copy, critters


def labelled_tracklets(data, path, critters, settings):
    """Features, precision, and size times length, of each tracklet that is offered."""
    name, source = path.stem, Source("video", path)
    method, truth, rows = Hybrid(Options(), settings), Truth(data, name, critters), []
    frames = scan(source).frames
    chunks = plan_chunks(source, name, frames, skips_still=True)

    def judge(numbers, context, tracklet):
        sample = tracklet.indices[:: 1 + len(tracklet.candidates) // 8]
        precisions = [
            truth.precision(int(numbers[i]), tracklet.candidates[i].mask, tracklet.is_outlined) for i in sample
        ]
        volume = tracklet.area**0.5 * context.pictures_of(tracklet)
        if tracklet.source == Origin.EXEMPLAR:  # whether a still instance counts is the user's choice
            return 0.0
        rows.append((tracklet.features, np.mean(precisions), volume))
        return float(np.mean(precisions) > LEAST_PRECISION)

    for chunk, shot in zip(chunks, plan_shots(name, frames, chunks, photos=False), strict=True):
        context = method.context(replace(chunk.clip(method.longest), shot=method.survey(shot.pictures({}))))
        find_objects(context, partial(judge, chunk.rows["number"], context))
    return rows


def collect(data, work, run):
    name, variant = run
    path = work / f"{name}, {variant}.pickle"
    if not path.exists():
        cv2.setNumThreads(1)
        video, settings = data / "videos" / f"{name}.mp4", replace(BALANCED, detector=variant == "default")
        video, critters = distracted_copy(video, work) if variant == "distractors" else (video, None)
        path.write_bytes(pickle.dumps(labelled_tracklets(data, video, critters, settings)))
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
    variants = [(name, variant) for name in names for variant in ("default", "no detector")]
    variants += [(name, "distractors") for each in DISTRACTED for name in sets.get(each, [each])]
    with ProcessPoolExecutor() as pool:
        runs = pool.map(partial(collect, arguments.data, arguments.work), variants)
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
