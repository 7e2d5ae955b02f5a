"""Runs from end to end, with a method whose answers are known exactly."""

import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections import namedtuple
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image
from scenes import (
    BLUE,
    GREEN,
    PAINTED,
    RED,
    assert_same_masks,
    colour_mask,
    command,
    command_line,
    encode,
    environment,
    lossless,
    paint,
    paint_videos,
    pngs,
    track_of,
)

import coseg
from coseg import CosegError, UsageError
from coseg.result.folder import locked

pytestmark = pytest.mark.usefixtures("painter")


@pytest.fixture
def videos(tmp_path):
    return paint_videos(tmp_path / "videos", PAINTED)


@pytest.fixture
def analysed(tmp_path, monkeypatch):
    """Says how many chunks have been analysed since it was last asked."""
    log = tmp_path / "log"
    log.touch()
    monkeypatch.setenv("PAINTER_LOG", str(log))

    def count():
        lines = log.read_text().split()
        log.write_text("")
        return len(lines)

    return count


def test_the_result_holds_what_was_found(painted):
    ids = {
        colour: track_of(painted, video, colour).class_id for video, colour in (("a", RED), ("a", GREEN), ("b", BLUE))
    }
    assert sorted(ids.values()) == [1, 2, 3]
    files = pngs(painted.path)
    assert len(files) == 48
    for name, objects in PAINTED.items():
        for index, picture in enumerate(paint(objects)):
            expected = sum(class_id * colour_mask(picture, colour) for colour, class_id in ids.items())
            assert np.array_equal(painted.masks[name][index], expected)
            assert np.array_equal(files[f"{name}/{index:05d}.png"], expected)
    (box,) = painted.boxes["c"][2]
    assert (box.left, box.top, box.right, box.bottom, box.area) == (6, 20, 30, 36, 256)
    assert set(np.unique(painted.instances["c"][2])) == {0, box.track}
    assert Image.open(painted.path / "masks/a/00000.png").mode == "P"
    stored = json.loads((painted.path / "result.json").read_text())
    assert stored["format_version"] == 2 and len(stored["tracks"]) == 5 and stored["videos"][0]["times"][1] == 0.1


def test_order_and_workers_do_not_matter(videos, painted, tmp_path):
    coseg.segment(videos[::-1], tmp_path / "other", workers=1)
    assert_same_masks(painted.path, tmp_path / "other")


@pytest.mark.parametrize("size", [(33, 35), (32, 32), (40, 90), (3840, 2160)])
def test_any_size_gives_masks_and_a_preview(size, tmp_path):
    zoom = 1 + size[0] // 200
    video = paint([(RED, 4, range(2))], 2, (size[0] // zoom, size[1] // zoom)).repeat(zoom, 1).repeat(zoom, 2)
    result = coseg.segment({"v": video}, tmp_path / "out")
    assert np.array_equal(result.masks["v"][1] > 0, colour_mask(video[1], RED))
    with av.open(next(result.path.glob("data/*/0.mp4"))) as preview:
        assert next(preview.decode()).format.name == "yuv420p"


def test_frames_chosen_by_time_keep_their_numbers(videos, tmp_path):
    coseg.segment(videos[0], tmp_path / "out", fps=5, start=0.2, end=0.9)
    assert list(pngs(tmp_path / "out")) == [f"a/{number:05d}.png" for number in (2, 4, 6, 8)]


def test_options_that_choose_classes(videos, tmp_path):
    shared = coseg.segment(videos, tmp_path / "shared", min_videos=2, png=False)
    assert shared.n_classes == 2 and len(np.unique(shared.masks["b"][0])) == 2
    assert not (shared.path / "masks").exists()
    assert coseg.segment(videos, tmp_path / "two", classes=2).n_classes == 2


def test_the_cache_goes_by_content(videos, tmp_path, analysed):
    out = tmp_path / "out"
    first = coseg.segment(videos[:3], out)
    assert analysed() == 3
    grown = coseg.segment(videos, out)
    assert analysed() == 1 and grown.tracks == first.tracks
    moved = shutil.move(videos[0].parent, tmp_path / "moved")
    assert coseg.segment(moved, out).video("a").source == str(moved / "a.mkv")
    assert analysed() == 0
    lossless(moved / "c.mkv", paint([(BLUE, 20, range(12))]))
    changed = coseg.segment(moved, out)
    assert analysed() == 1
    assert track_of(changed, "c_2", BLUE).class_id == track_of(first, "b", BLUE).class_id
    assert len(changed.tracks_in["c_2"]) == 1 and changed.tracks_in["c"] == first.tracks_in["c"]
    assert "0.0 MB" in command("cache", out, "--clear") and not list(out.glob(".coseg/cache/*"))


def test_the_cache_is_cut_back_but_spares_other_files(videos, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    (cache / "mine.npz").write_text("mine")
    coseg.segment(videos, tmp_path / "out", cache=cache, cache_gb=0)
    assert [path.name for path in cache.iterdir()] == ["mine.npz"]


def wait_for(condition, seconds=60):
    end = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < end
        time.sleep(0.02)


@pytest.fixture
def long_video(tmp_path):
    path = lossless(tmp_path / "long.mkv", paint([(RED, 4, range(560)), (GREEN, 26, range(200, 400))], 560))
    coseg.segment(path, tmp_path / "unbroken")
    return path


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_run_resumes_within_a_video(long_video, tmp_path, analysed, how):
    out = tmp_path / "out"
    arguments = "run", long_video, "-o", out, "--workers", 1
    with subprocess.Popen(
        command_line(*arguments, painter=True), env=environment(PAINTER_SECONDS="0.4"), stderr=subprocess.PIPE
    ) as run:
        wait_for(lambda: len((tmp_path / "log").read_text().split()) >= 4)
        run.send_signal(how)
        assert b"Traceback" not in run.stderr.read()
    with pytest.raises(CosegError, match="unfinished"):
        coseg.load(out)
    analysed()
    command(*arguments, painter=True)
    assert 1 <= analysed() <= 3
    assert_same_masks(out, tmp_path / "unbroken")


@pytest.mark.parametrize("failing", ["coseg.result.png.encode_png", "coseg.pipeline.publish.write_record"])
def test_a_full_disk_loses_nothing(videos, painted, tmp_path, monkeypatch, failing):
    def full(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError):
        patch.setattr(failing, full)
        coseg.segment(videos, tmp_path / "out")
    with pytest.raises(CosegError, match="unfinished"):
        coseg.load(tmp_path / "out")
    coseg.segment(videos, tmp_path / "out")
    assert_same_masks(tmp_path / "out", painted.path)


def test_too_little_space_is_told_first(videos, tmp_path, monkeypatch, analysed):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(1000))
    with pytest.raises(CosegError, match="png=False"):
        coseg.segment(videos, tmp_path / "out")
    assert analysed() == 0


def test_one_writer_at_a_time(videos, painted):
    with locked(painted.path):
        assert "another coseg" in command("run", *videos, "-o", painted.path, painter=True, status=1)


def test_bad_files_do_not_stop_the_batch(videos, painted, tmp_path):
    folder = videos[0].parent
    (folder / "text.mp4").write_text("no video")
    lossless(folder / "crash.mkv", np.ones((2, 48, 64, 3), np.uint8))
    lossless(folder / "fault.mkv", np.full((2, 48, 64, 3), 2, np.uint8))
    said = command("run", folder, "-o", tmp_path / "out", painter=True, status=3)
    assert "text.mp4: it is not a video" in said and "crash.mkv: it crashed" in said
    assert "fault.mkv: coseg failed on it (IndexError" in said
    assert {Path(each.source).name for each in coseg.load(tmp_path / "out").failed} == {
        "text.mp4",
        "crash.mkv",
        "fault.mkv",
    }
    assert_same_masks(tmp_path / "out", painted.path)
    assert "no input could be read" in command(
        "run", folder / "text.mp4", "-o", tmp_path / "none", painter=True, status=1
    )


def test_a_decoder_that_hangs_costs_one_input(videos, tmp_path):
    (hook := tmp_path / "hook").mkdir()
    (hook / "sitecustomize.py").write_text(
        "import time\nfrom coseg.media.video import Decoder\nsize = Decoder.displayed_size\n"
        "Decoder.displayed_size = lambda self, frame: time.sleep(99) if frame.width == 66 else size(self, frame)\n"
    )
    hanging = encode(tmp_path / "hangs.mp4", paint([], 2, (66, 48)))
    path = os.pathsep.join([str(hook), environment()["PYTHONPATH"]])
    said = command(
        "run",
        videos[0],
        hanging,
        "-o",
        tmp_path / "out",
        painter=True,
        status=3,
        PYTHONPATH=path,
        COSEG_DECODE_TIMEOUT="1",
    )
    assert "hangs.mp4: it crashed or hung" in said and len(pngs(tmp_path / "out")) == 12


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.mp4"], "missing.mp4: no such file"),
        (["--fps", "0"], "--fps 0"),
        (["--method", "ddcrp", "--objects", "2"], "--objects belongs to --method hybrid or streams"),
        (["--method", "streams", "--objects", "21"], "streams takes at most 20"),
        (["--region", "5,5,2,2"], "--region 5,5,2,2: give left"),
        (["--region", "missing.png"], "--region missing.png: no picture"),
        (["--method", "ddcrp", "--quality", "fast"], "--quality belongs to --method hybrid"),
        (["--start", "2", "--end", "1"], "--end 1"),
        (["--nonsense"], "No such option"),
    ],
)
def test_wrong_usage_gets_one_line(videos, tmp_path, arguments, words):
    said = command("run", videos[0], "-o", tmp_path / "out", *arguments, status=2)
    assert words in said and len(said.splitlines()) == 1
    assert not (tmp_path / "out").exists()


def test_other_files_are_never_overwritten(videos):
    before = sorted(videos[0].parent.iterdir())
    with pytest.raises(UsageError, match="holds other files"):
        coseg.segment(videos, videos[0].parent)
    assert sorted(videos[0].parent.iterdir()) == before


def test_arrays_of_the_wrong_kind_are_named():
    with pytest.raises(UsageError, match="uint8 RGB"):
        coseg.segment(np.zeros((4, 8, 8, 3)))


def test_a_strangers_result_runs_no_code_and_leads_nowhere(painted):
    for path in painted.path.glob("data/*/0.npz"):
        np.savez(path, values=np.array([print], object))
    with pytest.raises(CosegError, match="damaged"):
        coseg.load(painted.path).masks["a"][0]
    record = painted.path / "result.json"
    record.write_text(record.read_text().replace('"nothing"', '"../../x"'))
    with pytest.raises(CosegError, match="damaged"):
        coseg.load(painted.path)


def test_apply_keeps_ids_names_and_drops(tmp_path):
    learned = coseg.segment(paint_videos(tmp_path / "old", {"a": PAINTED["a"]}), tmp_path / "learned")
    red, green = (track_of(learned, "a", colour).class_id for colour in (RED, GREEN))
    learned.rename(red, "ring")
    learned.drop(green)
    shutil.rmtree(tmp_path / "old")
    paint_videos(tmp_path / "new", {name: PAINTED[name] for name in "bc"})
    command("apply", learned.path, tmp_path / "new", "-o", tmp_path / "applied", painter=True)
    applied = coseg.load(tmp_path / "applied")
    assert {(entry.id, entry.name) for entry in applied.classes} == {(red, "ring"), (3, "class 3")}
    assert {(track.video, track.class_id) for track in applied.tracks} == {("c", red), ("b", 3)}


def test_a_cluster_gives_the_same_masks_and_outlives_a_worker(long_video, tmp_path):
    dask, address_file, log = Path(sys.executable).with_name("dask"), tmp_path / "scheduler.json", tmp_path / "log"
    variables = environment(PAINTER_LOG=str(log), PAINTER_SECONDS="0.7")
    common = [
        "--host",
        "127.0.0.1",
        "--scheduler-file",
        address_file,
        "--no-dashboard",
        "--dashboard-address",
        "127.0.0.1:0",
    ]
    roles = [["scheduler", "--port", "0"], *[["worker", "--nthreads", "1", "--no-nanny"]] * 2]
    processes = [subprocess.Popen([dask, *role, *common], env=variables, stderr=subprocess.DEVNULL) for role in roles]
    try:
        wait_for(lambda: address_file.exists() and address_file.read_text().endswith("}"))
        arguments = (
            "run",
            long_video,
            "-o",
            tmp_path / "out",
            "--scheduler",
            json.loads(address_file.read_text())["address"],
        )
        processes.append(subprocess.Popen(command_line(*arguments, painter=True), env=environment()))
        wait_for(lambda: log.exists() and len(set(log.read_text().split())) == 2)
        processes[1].kill()
        assert processes[-1].wait(60) == 0
        assert set(map(int, log.read_text().split())) == {processes[1].pid, processes[2].pid}
    finally:
        for process in processes:
            process.kill()
            process.wait()
    assert_same_masks(tmp_path / "out", tmp_path / "unbroken")
