"""The review page: how fast it answers, and how much of the error its queue removes."""

import shutil

import numpy as np
from harness import table
from user import truth_of

import coseg
from coseg.result.queue import Queue
from coseg.review.answers import QUESTIONS, answer

ACTIONS = 20  # keys, whether or not they change anything


def _copy(bench, result):
    copy = coseg.load(shutil.copytree(result.path, bench.fresh("reviewed", result.path.name)))
    copy.derives_at_once = False
    return copy


def _settle(bench, name, summary):
    result, queue = _copy(bench, bench.run(name)), Queue()
    truths = {video.name: truth_of(bench.data, video.name) for video in result.videos}
    scores = {video: truth.score(result, video) for video, truth in truths.items()}
    means = [float(np.mean(list(scores.values())))]
    while len(means) <= ACTIONS and (doubts := queue.doubts(result)):
        doubt, truth = doubts[0], truths[doubts[0].video]
        yes, question = bool(truth.says_yes(result, doubt)), QUESTIONS[doubt.kind]
        answer(result, doubt, yes)
        if yes == question.acts_on:
            scores[doubt.video] = truth.score(result, doubt.video)
        means.append(float(np.mean(list(scores.values()))))
        where = f"{doubt.video}, {' and '.join(map(str, doubt.tracks))} at {doubt.index}"
        yield len(means) - 1, question.title, where, question.yes if yes else question.no, means[-1]
    removed, worst = (means[-1] - means[0]) / (1 - means[0]), max(0, -100 * np.diff(means).min(initial=0))
    summary.append((name, means[0], means[-1], f"{removed:.0%}", f"{worst:.2f}"))


def settling(bench):
    """A user answers the first doubt of the queue, again and again, with one key."""
    summary = []
    for name in bench.chosen(["lab", "fixed"]):
        table(f"The queue of {name}", ("action", "doubt", "where", "answer", "score"), _settle(bench, name, summary))
    table(f"{ACTIONS} actions", ("set", "before", "after", "error removed", "largest fall, in points"), summary)
