"""The papers' methods, and the papers' experiments."""

from itertools import combinations, islice

import av
import cv2
import numpy as np
from harness import table
from PIL import Image
from sklearn.metrics import adjusted_rand_score

from coseg.media.writer import write_video
from coseg.vision.regions import box_of, within

SETS = ["ducks", "cars", "people", "pasted"]
METHODS = ("ddcrp", "streams")
HOSTS, GUEST = ("bear", "car-turn", "lucia"), "flamingo"  # each host's own subject is more striking than the guest
GUEST_FRAMES, GUEST_SIZE, GUEST_SCALE = 16, (640, 360), 0.4


def papers(bench):
    def row(method, features):
        flags = ("--method", method, *(("--features", features) if features == "deep" else ()))
        scores = [bench.score(name, *flags) for name in bench.chosen(SETS)]
        strict, relaxed = ([getattr(each, measure) for each in scores] for measure in ("class_iou", "relaxed_iou"))
        mixed = bench.score("mixed", *flags).matched_iou
        return method, features, *strict, float(np.mean(strict)), float(np.mean(relaxed)), mixed

    rows = (row(method, features) for features in ("classic", "deep") for method in METHODS)
    table(
        "class_iou; matched_iou on mixed",
        ("method", "features", *bench.chosen(SETS), "mean", "mean relaxed_iou", "mixed"),
        rows,
    )


def paper_speed(bench):
    def rows():
        peer = bench.run_peer("ducks")[0] if bench.peer else None
        for method in METHODS:
            cost = bench.time("ducks", "--method", method)
            ratio = peer and f"{cost.seconds / peer.seconds:.1f}"
            yield method, f"{cost.seconds:.0f}", ratio

    table("Classic features", ("method", "seconds on ducks", "times the peer's time"), rows())


def experiments(bench):
    names, ddcrp, streams = bench.chosen(SETS), ("--method", "ddcrp"), ("--method", "streams")

    def rows():
        yield "ddcrp, jointly (linked_iou)", *(bench.score(name, *ddcrp).linked_iou for name in names)
        yield "ddcrp, one video at a time (linked_iou)", *(bench.alone(name, *ddcrp) for name in names)
        for flags in ((), ("--no-expand",), ("--no-refine",), ("--inter-weight", "0")):
            yield (
                " ".join(("streams", *flags, "(class_iou)")),
                *(bench.score(name, *streams, *flags).class_iou for name in names),
            )

    table("The papers' experiments", ("run", *names), rows())
    table("Four seeds of ddcrp", ("set", "least class_iou", "most", "adjusted Rand index"), _seeds(bench, names))
    table("A common object among more striking ones", ("streams", "foreground_j"), _common_object(bench))
    table("Whole scenes", ("method", "class_iou on scenes"), [("ddcrp", bench.score("scenes", *ddcrp).class_iou)])


def _seeds(bench, names):
    """The seed sets the codebook as well as the chain."""
    for name in names:
        results = [bench.run(name, "--method", "ddcrp", *(("--seed", seed) if seed else ())) for seed in range(4)]
        scores = [result.evaluate(bench.data / "truth").class_iou for result in results]
        labels = [np.concatenate([m[::16, ::16].ravel() for own in r.masks.values() for m in own]) for r in results]
        yield name, min(scores), max(scores), float(np.mean([adjusted_rand_score(*p) for p in combinations(labels, 2)]))


def _pictures(path, start):
    with av.open(path) as container:
        for frame in islice(container.decode(video=0), start, start + GUEST_FRAMES):
            yield frame.to_ndarray(format="rgb24")


def paste_guest(data, folder):
    """Write each host with the guest in another pose, drifting at its left, and the guest's masks as truth."""
    for number, host in enumerate(HOSTS):
        (truth := folder / "truth" / host).mkdir(parents=True)
        start, frames = 25 * number, []
        pairs = zip(
            _pictures(data / "videos" / f"{host}.mp4", 0),
            _pictures(data / "videos" / f"{GUEST}.mp4", start),
            strict=True,
        )
        for index, (scene, guest) in enumerate(pairs):
            mask = np.array(Image.open(data / "truth" / GUEST / f"{start + index:05d}.png")) > 0
            cut_out = np.dstack([guest, 255 * mask.astype(np.uint8)])[within(box_of(mask))]
            placing = np.array([[GUEST_SCALE, 0, 10 + index], [0, GUEST_SCALE, 30]])
            placed = cv2.warpAffine(cut_out, placing, GUEST_SIZE)
            picture, inside = cv2.resize(scene, GUEST_SIZE, interpolation=cv2.INTER_AREA), placed[..., 3] > 127
            picture[inside] = placed[inside, :3]
            frames.append((index / 24, picture))
            Image.fromarray(inside).save(truth / f"{index:05d}.png")
        write_video(folder / f"{host}.mp4", frames, GUEST_SIZE, 18)
    return [folder / f"{host}.mp4" for host in HOSTS]


def _common_object(bench):
    folder = bench.fresh("guest-videos")
    videos = paste_guest(bench.data, folder)

    def score(name, inputs, *flags):
        result = bench.run(name, "--method", "streams", "--objects", 1, *flags, inputs=inputs)
        return result.evaluate(folder / "truth").foreground_j

    yield "one video at a time", float(np.mean([score(f"guest-{video.stem}", [video]) for video in videos]))
    yield "jointly, --inter-weight 0", score("guest", videos, "--inter-weight", 0)
    yield "jointly", score("guest", videos)
