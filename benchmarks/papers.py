"""The papers' methods, and the papers' experiments."""

import numpy as np
from harness import table

SETS = ["ducks", "cars", "people", "pasted"]
METHODS = ("ddcrp", "streams")


def papers(bench):
    def row(method, features):
        flags = ("--method", method, *(("--features", features) if features == "deep" else ()))
        scores = [bench.score(name, *flags) for name in bench.chosen(SETS)]
        strict, relaxed = ([getattr(each, measure) for each in scores] for measure in ("class_iou", "relaxed_iou"))
        return method, features, *strict, float(np.mean(strict)), float(np.mean(relaxed))

    rows = (row(method, features) for features in ("classic", "deep") for method in METHODS)
    table("class_iou", ("method", "features", *bench.chosen(SETS), "mean", "mean relaxed_iou"), rows)


def paper_speed(bench):
    def rows():
        peer = bench.run_peer("ducks")[0] if bench.peer else None
        for method in METHODS:
            cost = bench.time("ducks", "--method", method)
            ratio = peer and f"{cost.seconds / peer.seconds:.1f}"
            yield method, f"{cost.seconds:.0f}", ratio

    table("Classic features", ("method", "seconds on ducks", "times the peer's time"), rows())


def experiments(bench):
    names, ddcrp, streams = bench.chosen(["cars"]), ("--method", "ddcrp"), ("--method", "streams")

    def rows():
        yield "ddcrp, jointly (linked_iou)", *(bench.score(name, *ddcrp).linked_iou for name in names)
        yield "ddcrp, one video at a time (linked_iou)", *(bench.alone(name, *ddcrp) for name in names)
        for flags in ((), ("--no-expand",), ("--no-refine",)):
            yield (
                " ".join(("streams", *flags, "(class_iou)")),
                *(bench.score(name, *streams, *flags).class_iou for name in names),
            )

    table("The papers' experiments", ("run", *names), rows())
    table("Whole scenes", ("method", "class_iou on scenes"), [("ddcrp", bench.score("scenes", *ddcrp).class_iou)])
