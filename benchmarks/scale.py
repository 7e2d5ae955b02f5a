"""Long videos, large frames and many videos."""

import resource
import time
from dataclasses import replace
from itertools import count, cycle, islice

import cv2
import numpy as np
from harness import command, table
from sklearn.metrics import adjusted_rand_score

import coseg
from coseg.demo import Actor, stage
from coseg.media.writer import write_video
from coseg.methods.base import Clip, Known, Summary
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.method import Hybrid
from coseg.methods.hybrid.settings import BALANCED
from coseg.methods.hybrid.storing import Layout, Table, store
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet
from coseg.methods.records import pack, read
from coseg.options import Options
from coseg.vision.masks import Mask
from coseg.vision.vectors import unit

RATE = 12
ACTOR = Actor("cat", (0.2, 0.4), (0.8, 0.6))


def _size(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6


def _swarm():
    """Dark ellipses that each circle in their own cell."""
    ((ground, _),) = stage("gravel", [], 1, (1920, 1080), pan=0)
    homes = np.stack(np.meshgrid(np.linspace(100, 1820, 10), np.linspace(60, 1020, 10)), -1).reshape(-1, 2)
    for frame in count():
        picture, turns = ground // 2 + 110, 0.15 * frame + np.arange(100)
        for centre, turn in zip(homes + 35 * np.column_stack([np.cos(turns), np.sin(turns)]), turns, strict=True):
            cv2.ellipse(picture, centre.astype(int).tolist(), (6, 14), np.degrees(turn), 0, 360, (40, 30, 30), -1)
        yield picture


def length(bench):
    there = [picture for picture, _ in stage("grass", [ACTOR], 5 * RATE, pan=0)]
    clips = {
        "1 minute, moving": (cycle(there + there[::-1]), 60, (480, 320)),
        "10 minutes, moving": (cycle(there + there[::-1]), 600, (480, 320)),
        "10 minutes, still": (cycle(there[:1]), 600, (480, 320)),
        "10 seconds of 4K": (cycle(there + there[::-1]), 10, (3840, 2160)),
        "20 seconds of 100 objects in 1080p": (_swarm(), 20, (1920, 1080)),
    }

    def row(label):
        (pictures, seconds, size), folder = clips[label], bench.fresh("length")
        write_video(folder / "v.mp4", ((n / RATE, p) for n, p in enumerate(islice(pictures, seconds * RATE))), size)
        cost = command("run", folder / "v.mp4", "-o", folder / "out", "--quality", "fast")
        sizes = (f"{_size(folder / 'out' / part):.1f}" for part in (".coseg", "data", "masks"))
        return label, f"{cost.seconds:.1f}", f"{cost.gigabytes:.2f}", len(coseg.load(folder / "out").tracks), *sizes

    table(
        "12 frames a second, --quality fast",
        ("video", "seconds", "GB", "tracks", "cache MB", "data MB", "PNG MB"),
        map(row, clips),
    )


def linking(bench, videos=10_000, each=10, classes=300):
    """Tracks of one class have a cosine of about 0.6, and of two classes about 0.15, as real ones do."""
    random = np.random.default_rng(0)
    common, centres = unit(random.normal(size=768)), unit(random.normal(size=(classes, 768)))
    true = random.choice(classes, (videos, each), p=(weights := 1 / np.arange(1, classes + 1)) / weights.sum())

    def summary(own):
        embeddings = unit(0.39 * common + 0.67 * centres[own] + 0.63 * unit(random.normal(size=(each, 768))))
        return [Summary(pack(layout, replace(rows, embeddings=embeddings.astype(np.float16))), False, 2)]

    context = Context(Clip([np.zeros((480, 854, 3), np.uint8)] * 2, 0.04), None, BALANCED)
    masks = [Candidate(Mask.filling((80 * n, 100, 80 * n + 60, 200))) for n in range(each)]
    arrays = store(context, [Tracklet(Source.SALIENCY, {0: mask, 1: mask}, score=0.8) for mask in masks]).summary
    layout, rows = read(Layout, arrays), read(Table, arrays)
    footage, method, start = [summary(own) for own in true], Hybrid(Options()), time.perf_counter()
    groups = np.concatenate([video.groups for video in method.link(footage, Known()).videos])
    seconds, peak = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    row = (
        videos,
        len(groups),
        f"{seconds:.0f}",
        f"{peak:.2f}",
        f"{len(set(groups))}/{classes}",
        adjusted_rand_score(true.ravel(), groups),
    )
    table("Linking", ("videos", "tracks", "seconds", "GB", "classes found/true", "adjusted Rand index"), [row])


def short_clips(bench, counts=(100, 1000)):
    """Two frames of 160 x 120 each."""

    def row(clips):
        folder, random = bench.fresh("short"), np.random.default_rng(0)
        for number, start in enumerate(random.uniform(0.3, 0.7, (clips, 2))):
            frames = stage("grass", [Actor("cat", tuple(start), tuple(start + 0.05))], 2, (160, 120))
            write_video(folder / "in" / f"{number}.mp4", ((n / RATE, p) for n, (p, _) in enumerate(frames)), (160, 120))
        cost = command("run", folder / "in", "-o", folder / "out")
        return clips, f"{cost.seconds:.0f}", f"{cost.gigabytes:.2f}", len(coseg.load(folder / "out").tracks)

    table("Very short clips", ("clips", "seconds", "GB", "tracks"), map(row, map(int, bench.chosen(counts))))
