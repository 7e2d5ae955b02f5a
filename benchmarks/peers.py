"""Every method beside the peers, in one run."""

import re
import shlex
import subprocess

import numpy as np
from harness import table
from PIL import Image

from coseg.evaluate.overlap import pooled_ious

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
