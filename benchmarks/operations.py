"""Everything that users call, through the command and through Python, on one clip and on ten."""

import shutil
import time
from functools import partial
from itertools import cycle

from harness import command, table
from playwright.sync_api import sync_playwright

import coseg
from coseg.report.page import write_report

EXPORTS = ("coco", "ytvis", "yolo", "cvat", "davis", "csv", "mot", "dlc", "tracks", "summary", "video")


def _timed(action):
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def _opening_time(result, videos):
    """Of a report in which the result's videos are repeated."""
    record = result.record.copy()
    for number, video in zip(range(videos - len(result.videos)), cycle(result.videos)):
        record.videos[f"copy {number}"] = video.model_copy(update={"name": f"copy {number}"})
        for track in result.tracks_in[video.name]:
            record.add_track(**dict(track) | {"video": f"copy {number}"})
    write_report(coseg.Result(result.path, record))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        seconds = _timed(lambda: page.goto((result.path / "report.html").as_uri()))
    write_report(result)
    return seconds


def _runs(videos, photos, learned):
    """For each way of segmenting, the command's arguments and the call. Each gets a new folder, and so no cache."""
    yield "run", ("run", *videos), partial(coseg.segment, videos)
    yield "apply", ("apply", learned, *videos), partial(coseg.apply, learned, videos)
    yield "--find", ("run", *videos, "--find", "person"), partial(coseg.segment, videos, find="person")
    yield "--scene", ("run", *videos, "--scene"), partial(coseg.segment, videos, scene=True)
    yield "--photos", ("run", *photos, "--photos"), partial(coseg.segment, photos, photos=True)


def _later(bench, folder):
    """The same for what follows a run; None where there is no command."""

    def result():
        return coseg.load(folder)

    def mend():
        own = result()
        track = own.tracks[0]
        middle = (track.first + track.last) // 2
        own.mend(track.id, own.video(track.video).frames[middle], mask=own.instances[track.video][middle] == track.id)

    yield "name", ("name", folder), lambda: result().name()
    yield "edit --rename", ("edit", folder, "--rename", "1=first"), lambda: result().rename(1, "first")
    yield "edit --drop", ("edit", folder, "--drop", "1"), lambda: result().drop(1)
    yield "mend", None, mend
    for kind in EXPORTS:
        arguments = "export", folder, "--format", kind, "-o", bench.fresh("export")
        yield f"export {kind}", arguments, lambda kind=kind: result().export(kind, bench.fresh("export"))
    truth = bench.data / "truth"
    yield "evaluate", ("evaluate", folder, "--truth", truth), lambda: result().evaluate(truth)
    yield "read every mask", None, lambda: [mask.shape for own in result().masks.values() for mask in own]
    yield "write the report", None, lambda: write_report(result())


def _columns(bench, videos, photos, learned, runs_in_python):
    """Seconds by the command and in Python, for each operation."""
    seconds = {"--help": (command("--help").seconds, None)}
    for label, arguments, call in _runs(videos, photos, learned):
        by_command = command(*arguments, "-o", bench.fresh("operation", label)).seconds
        seconds[label] = by_command, _timed(partial(call, bench.fresh("in-python"))) if runs_in_python else None
    original, folder = bench.work / "operation_run", bench.work / "later"
    for label, arguments, call in _later(bench, folder):
        shutil.copytree(original, bench.fresh("later"))
        by_command = arguments and command(*arguments).seconds
        shutil.copytree(original, bench.fresh("later"))
        seconds[label] = by_command, _timed(call)
    return seconds | {"open a report of 1,000 videos": (_opening_time(coseg.load(folder), 1000), None)}


def operations(bench):
    command("models", "download", "--naming")
    videos = bench.videos("hike") + bench.videos("davis")[:9]
    photos, learned = sorted((bench.data / "photos").iterdir())[:10], bench.run("people").path
    small = _columns(bench, videos[:1], photos[:1], learned, runs_in_python=True)
    large = _columns(bench, videos, photos, learned, runs_in_python=False)
    rows = ((label, *(each and f"{each:.2f}" for each in (*small[label], *large[label]))) for label in small)
    table("Seconds", ("what", "one clip, command", "Python", "ten clips, command", "Python"), rows)
