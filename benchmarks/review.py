"""The review page: how fast it answers, and how much of the error its queue removes."""

import os
import re
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial

import numpy as np
import psutil
from harness import table
from large import an_hour, many_tracks
from playwright.sync_api import sync_playwright
from user import truth_of

import coseg
from coseg.result.queue import Queue
from coseg.review.answers import QUESTIONS, answer
from coseg.review.session import IDLE

ACTIONS = 20  # keys, whether or not they change anything
REPEATS = 7
# Seconds from the next key or click until the page has painted what `isDone` waits for.
STOPWATCH = """async isDone => {
  const { state } = await import("./review/web/store.js");
  const [before, check] = [{ ...state }, window.conditions[isDone]];
  window.elapsed = new Promise(resolve => {
    const start = event => {
      for (const kind of ["keydown", "pointerup"]) removeEventListener(kind, start);
      const look = () => check(state, before)
        ? requestAnimationFrame(() => resolve((performance.now() - event.timeStamp) / 1000)) : setTimeout(look, 1);
      look();
    };
    for (const kind of ["keydown", "pointerup"]) addEventListener(kind, start);
  });
}"""
# Chooses a track at a frame, and gives the place on the page of one of the frame's pixels.
GO_TO = """async ([track, video, index, x, y]) => {
  const [{ update }, { goTo }, { placement, screen }] =
    await Promise.all(["store", "frames", "viewport"].map(name => import(`./review/web/${name}.js`)));
  update({ chosen: [track], viewport: { zoom: 1, x: 0.5, y: 0.5 } });
  goTo(video, index);
  const [{ scale, left, top }, box] = [placement(), screen.getBoundingClientRect()];
  return [box.left + left + scale * x, box.top + top + scale * y];
}"""
CONDITIONS = """() => { window.conditions = {
  edited: (now, before) => now.revision > before.revision,
  stepped: (now, before) =>
    now.frame !== before.frame && now.frame.index === now.at.index && now.frame.video === now.at.video,
  answered: (now, before) => now.doubt?.key !== before.doubt.key && window.conditions.stepped(now, before),
  outlined: now => now.drawing.frames.get(now.at.index)?.outlines,
  previewed: now => now.draft,
}}"""


def _copy(bench, result):
    copy = coseg.load(shutil.copytree(result.path, bench.fresh("reviewed", result.path.name)))
    copy.derives_at_once = False
    return copy


def _act(result, doubt, truth, draws):
    """Says what was done, and whether that can have changed a mask."""
    question = QUESTIONS[doubt.kind]
    if draws and (mask := truth.drawing(result, doubt)) is not None:
        changes = result.mend(doubt.tracks[0], result.video(doubt.video).frames[doubt.index], mask=mask)
        return f"Brush: {sum(last + 1 - first for first, last in changes[0].frames)} frames", True
    yes = bool(truth.says_yes(result, doubt))
    answer(result, doubt, yes)
    return question.yes if yes else question.no, yes == question.acts_on


def _settle(bench, name, draws, summary):
    result, queue = _copy(bench, bench.run(name)), Queue()
    truths = {video.name: truth_of(bench.data, video.name) for video in result.videos}
    scores = {video: truth.score(result, video) for video, truth in truths.items()}
    means = [float(np.mean(list(scores.values())))]
    while len(means) <= ACTIONS and (doubts := queue.doubts(result)):
        doubt, truth = doubts[0], truths[doubts[0].video]
        done, is_changed = _act(result, doubt, truth, draws)
        if is_changed:
            scores[doubt.video] = truth.score(result, doubt.video)
        means.append(float(np.mean(list(scores.values()))))
        where = f"{doubt.video}, {' and '.join(map(str, doubt.tracks))} at {doubt.index}"
        yield len(means) - 1, QUESTIONS[doubt.kind].title, where, done, f"{means[-1]:.4f}"
    removed, worst = (means[-1] - means[0]) / (1 - means[0]), max(0, -100 * np.diff(means).min(initial=0))
    summary.append((name, "keys and brush" if draws else "keys", means[0], means[-1], f"{removed:.0%}", f"{worst:.2f}"))


def settling(bench):
    """A user answers the first doubt of the queue with one key, again and again.

    Where the truth has masks, a second user first paints the true mask wherever the one in view is clearly off.
    """
    summary, header = [], ("action", "doubt", "where", "answer", "score")
    for name in bench.chosen(["lab", "fixed"]):
        has_masks = all((bench.data / "truth" / video.stem).is_dir() for video in bench.videos(name))
        for draws in (False, True)[: 1 + has_masks]:
            table(f"The queue of {name}", header, _settle(bench, name, draws, summary))
    table(f"{ACTIONS} actions", ("set", "user", "before", "after", "error removed", "largest fall, in points"), summary)


@contextmanager
def _reviewing(folder):
    arguments = [sys.executable, "-m", "coseg", "review", folder, "--no-browser"]
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            tab.set_default_timeout(300_000)
            yield tab, re.search(r"http://\S+", server.stdout.readline())[0], psutil.Process(server.pid)
        finally:
            server.kill()  # the copy's report need not catch up


def _processor_seconds(server):
    """Of the server, and of the threads that run the page's scripts."""
    pages = [
        each for each in psutil.Process().children(recursive=True) if "--type=renderer" in " ".join(each.cmdline())
    ]
    return np.array([sum(server.cpu_times()[:2]), sum(sum(each.threads()[0][1:]) for each in pages)])


def _timings(folder):
    """For each action, the seconds until it shows, and the processor's."""
    times = defaultdict(list)
    with _reviewing(folder) as (tab, address, server):

        def timed(label, condition, action, pause=400):
            tab.wait_for_timeout(pause)
            tab.evaluate(STOPWATCH, condition)
            used = _processor_seconds(server)
            tab.keyboard.press(action) if isinstance(action, str) else action()
            times[label].append((tab.evaluate("window.elapsed"), *_processor_seconds(server) - used))

        start, used = time.perf_counter(), _processor_seconds(server)
        tab.goto(address)
        tab.wait_for_selector("#question")
        times["the queue opens"].append((time.perf_counter() - start, *_processor_seconds(server) - used))
        tab.evaluate(CONDITIONS)
        for _ in range(REPEATS):
            timed("the next doubt", "stepped", "ArrowDown", 1000)
            timed(
                "the next frame",
                "stepped",
                "ArrowLeft" if "frame 0 " not in tab.inner_text("#position") else "ArrowRight",
            )
            timed(
                "an answer, and the next doubt",
                "answered",
                "y" if re.search("Leave|Keep", tab.inner_text("#yes")) else "n",
            )
        tab.click("#show-classes")
        for _ in range(REPEATS):
            timed("the next track", "stepped", "ArrowDown", 1000)
            for label, key in (("mark a track", "r"), ("drop a track", "Delete"), ("undo", "z")):
                timed(label, "edited", key)
            timed("an edit while the files catch up", "edited", "r", 1000 * IDLE + 500)
        result = coseg.load(folder)
        long = [track for track in result.tracks if track.length > 100]
        for track in long[:: len(long) // REPEATS + 1]:
            index = (track.first + track.last) // 2
            (box,) = (each for each in result.boxes[track.video][index] if each.track == track.id)
            place = tab.evaluate(GO_TO, [track.id, track.video, index, box.x, box.y])
            tab.keyboard.press("e")
            timed("a click's mask", "outlined", partial(tab.mouse.click, *place), 1500)
            tab.fill("#first", str(index - 24))
            tab.fill("#last", str(index + 25))
            timed("a mend of 50 frames", "previewed", "Enter")
            timed("keep the mend", "edited", "Enter")
    return times


def responding(bench):
    """On a real result of ten seconds that is repeated: as many videos, and as one of an hour."""
    for label, make in (("5,000 tracks", many_tracks), ("an hour", an_hour)):
        folder = bench.work / f"large-{make.__name__}"
        if not (folder / "result.json").exists():
            make(bench.run("pavement"), folder)
        copy = shutil.copytree(folder, bench.fresh("responding"), copy_function=os.link)
        result = coseg.load(copy)
        size = f"{len(result.tracks):,} tracks, {sum(len(video.frames) for video in result.videos):,} frames"
        rows = [(action, *np.median(own, axis=0).tolist(), max(own)[0]) for action, own in _timings(copy).items()]
        table(f"Seconds on {label} ({size})", ("action", "median", "server's processor", "page's", "slowest"), rows)
