"""Every method beside the peers, in one run."""

import re
import shlex
import subprocess
import sys

import numpy as np
from harness import EIGHT, command, measure, table
from PIL import Image

from coseg.demo import Actor, stage
from coseg.evaluate.overlap import pooled_ious
from coseg.media.writer import write_video

TRACKED_FRAMES = 6
RUNS = {
    "hybrid, fast": ("--quality", "fast"),
    "hybrid": (),
    "hybrid, best": ("--quality", "best"),
    "ddcrp": ("--method", "ddcrp"),
    "streams": ("--method", "streams"),
}


def _matched_iou(masks, truth):
    """From PNG files, which is all that a peer leaves. Frames with an object of no stated class do not count."""
    counts = np.zeros((256, 256))
    for path in (path for video in masks.iterdir() for path in (truth / video.name).iterdir()):
        true, found = (np.array(Image.open(each), int) for each in (path, masks / path.relative_to(truth)))
        if not (true == 254).any():
            counts += np.bincount((256 * true + found)[true < 255], minlength=counts.size).reshape(counts.shape)
    return float(pooled_ious([counts], one_to_one=True)[1:][counts[1:].any(1)].mean())


def _tracker_rate(bench, video):
    first = bench.data / "truth" / video.stem / "00000.png"
    said = subprocess.check_output([*shlex.split(bench.tracker), video, first, str(TRACKED_FRAMES)], text=True)
    return 1 / float(re.search(r"[0-9.]+", said)[0])


def comparison(bench):
    def rows(name):
        runs = {"peer": bench.run_peer(name)} if bench.peer else {}
        runs |= {label: (bench.time(name, *flags), bench.run(name, *flags).path) for label, flags in RUNS.items()}
        frames = sum(len(video.frames) for video in bench.run(name).videos)
        rates = {label: frames / cost.seconds for label, (cost, _) in runs.items()}
        if bench.tracker:
            rates["tracker"] = _tracker_rate(bench, bench.videos(name)[0])
        for label, rate in rates.items():
            cost, out = runs.get(label, (None, None))
            ratios = (f"{rate / rates[other]:.2f}" if other in rates else None for other in ("peer", "tracker"))
            score = out and _matched_iou(out / "masks", bench.data / "truth")
            yield label, score, cost and f"{cost.seconds:.1f}", f"{rate:.2f}", *ratios, cost and f"{cost.gigabytes:.2f}"

    header = ("run", "matched_iou", "seconds", "frames a second", "times the peer", "times the tracker", "GB")
    for name in bench.chosen(["mixed"]):
        table(f"The whole command on {name}, with no cached analysis", header, rows(name))


def speed(bench):
    """`hybrid` on each kind of footage, beside the peer that its users would otherwise take."""
    in_eight = {video for name in EIGHT for video in bench.videos(name)}
    footage = {
        "mixed": (bench.peer, bench.videos("mixed")),
        "other-davis": (bench.peer, [video for video in bench.videos("davis") if video not in in_eight]),
        "still": (bench.blob_peer, [video for name in ("fixed", "small", "lab") for video in bench.videos(name)]),
        "crowds": (bench.box_peer, bench.videos("crowds")),
    }

    def row(name):
        peer, inputs = footage[name]
        theirs = bench.run_peer(name, peer, inputs)[0].seconds if peer else None
        ours = [bench.time(name, *flags, inputs=inputs) for flags in ((), ("--quality", "fast"))]
        frames = sum(len(video.frames) for video in bench.run(name).videos)
        ratios = (theirs and f"{theirs / cost.seconds:.2f}" for cost in ours)
        times = (each and f"{each:.1f}" for each in (theirs, *(cost.seconds for cost in ours)))
        return name, frames, *times, *ratios, f"{ours[0].gigabytes:.2f}"

    header = ("footage", "frames", "peer", "default", "fast", "peer / default", "peer / fast", "GB")
    table("Seconds for the whole command, with no cached analysis", header, map(row, bench.chosen(list(footage))))


def watch(bench, minutes=5):
    """A still 1080p camera at 25 frames a second, with a visit of three seconds in each minute."""
    size, folder = (1920, 1080), bench.fresh("watch")
    ((empty, _),) = stage("gravel", [], 1, size, pan=0)
    noises = np.random.default_rng(0).integers(0, 3, (8, *empty.shape[:2], 1), np.uint8)

    def pictures():
        for _ in range(minutes):
            yield from [empty] * 57 * 25
            yield from (each for each, _ in stage("gravel", [Actor("cat", (-0.1, 0.6), (1.1, 0.5), 0.2)], 75, size, 0))

    write_video(video := folder / "v.mp4", ((n / 25, each + noises[n % 8]) for n, each in enumerate(pictures())), size)
    decode = "import av, sys\nfor _ in av.open(sys.argv[1]).decode(video=0): pass"
    decoding, cost = measure(sys.executable, "-c", decode, video), command("run", video, "-o", folder / "out")
    figures = (f"{each:.1f}" for each in (decoding.seconds, cost.seconds, cost.seconds / decoding.seconds))
    header = ("minutes", "seconds to decode", "seconds to run", "ratio", "GB")
    table("A quiet 1080p camera", header, [(minutes, *figures, cost.gigabytes)])
