"""Tiny scenes with known answers, and helpers that several tests share."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from unittest.mock import patch

import av
import numpy as np
from PIL import Image

import coseg
from coseg.methods.base import Analysis, Linked, Linking, Method
from coseg.methods.classes import find_classes
from coseg.pipeline.worker import attempt
from coseg.result.snapshot import mask_names

RED, GREEN, BLUE = range(3)
# For each video, its objects: a colour, a row, and the frames in which it shows.
PAINTED = {
    "a": [(RED, 4, range(12)), (GREEN, 26, range(3, 9))],
    "b": [(GREEN, 4, range(12)), (BLUE, 26, [0, 1, 2, 8, 9])],
    "c": [(RED, 20, range(2, 12))],
    "nothing": [],
}


def paint(objects, frames=12, size=(64, 48)):
    """Rings of pure colour, each with a dot beside it, that move over grey."""
    video = np.full((frames, size[1], size[0], 3), 90, np.uint8)
    for colour, row, shown in objects:
        for index in shown:
            left = 2 + 2 * (index % 16)
            video[index, row : row + 16, left : left + 16] = 255 * np.eye(3)[colour]
            video[index, row + 6 : row + 10, left + 6 : left + 10] = 90
            video[index, row + 2 : row + 6, left + 20 : left + 24] = 255 * np.eye(3)[colour]
    return video


def colour_mask(picture, colour):
    return (picture[..., colour] > 180) & (picture.min(-1) < 80)


def encode(path, pictures, codec="libx264", pix_fmt="yuv420p", stamps=None, options=None, prepare=None, metadata=None):
    """Write a video at 10 frames a second, or with `stamps` in thousandths of a second."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file, av.open(file, "w") as container:
        container.metadata.update(metadata or {})
        stream = container.add_stream(codec, rate=10, options=options or {})
        stream.codec_context.height, stream.codec_context.width = pictures[0].shape[:2]
        stream.codec_context.pix_fmt = pix_fmt
        if stamps is not None:
            stream.codec_context.time_base = Fraction(1, 1000)
        if prepare:
            prepare(container, stream)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(picture), "rgb24" if picture.itemsize == 1 else "rgb48le"
            )
            if stamps is not None:
                frame.pts, frame.time_base = stamps[index], Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def lossless(path, pictures, **more):
    return encode(path, pictures, "ffv1", "bgr0", **more)


def paint_videos(folder, videos):
    return [lossless(folder / f"{name}.mkv", paint(objects)) for name, objects in videos.items()]


class Painter(Method):
    """A track for each pure colour in a video, and a class for each colour."""

    version, longest, skips_still = 1, 4096, True
    width = 3  # of its embeddings

    def __init__(self, options):
        super().__init__(options)
        self.needs_networks = False

    def analyse(self, clip):
        if log := os.environ.get("PAINTER_LOG"):
            with Path(log).open("a") as file:
                file.write(f"{os.getpid()}\n")
        time.sleep(float(os.environ.get("PAINTER_SECONDS", 0)))
        if (clip.pictures[0] == 1).all():
            os.abort()
        if (clip.pictures[0] == 2).all():
            raise IndexError("a fault in a method")
        pictures = np.array(clip.pictures)
        return Analysis({"colours": np.flatnonzero([colour_mask(pictures, colour).any() for colour in range(3)])}, {})

    def link(self, videos, known):
        colours = [np.unique(np.concatenate([chunk["colours"] for chunk in footage])) for footage in videos]
        table = np.eye(3, max(self.width, known.sums.shape[1]))
        known = replace(known, sums=np.pad(known.sums, ((0, 0), (0, table.shape[1] - known.sums.shape[1]))))
        embeddings = table[np.concatenate(colours)]
        groups = find_classes(embeddings, np.ones(len(embeddings)), known, 0.5, self.options.classes)
        linked = []
        for footage, own in zip(videos, colours, strict=True):
            plans = [{"pieces": 1 + np.searchsorted(own, chunk["colours"])} for chunk in footage]
            kinds = {piece: kind for piece, colour in enumerate(own, 1) if (kind := self.suggested(colour, own))}
            classless = [kinds.get(piece) == "movement" for piece in range(1, len(own) + 1)]
            own_groups, groups = np.where(classless, -1, groups[: len(own)]), groups[len(own) :]
            linked.append(Linked(own_groups, 0.9 - 0.2 * own, table[own], plans, kinds))
        return Linking(linked)

    def suggested(self, colour, beside):
        """With PAINTER_SUGGESTS, blue is unexplained movement, and green beside red is still."""
        if os.environ.get("PAINTER_SUGGESTS") and colour == BLUE:
            return "movement"
        if os.environ.get("PAINTER_SUGGESTS") and colour == GREEN and RED in beside and not self.options.still:
            return "still"
        return None

    def render(self, clip, analysis, plan):
        for picture in clip.pictures:
            labels = np.zeros(clip.shape, np.int32)
            for colour, piece in zip(analysis.summary["colours"], plan["pieces"], strict=True):
                labels[colour_mask(picture, colour)] = piece
            yield labels


def with_painter():
    return patch("coseg.pipeline.run.make_method", Painter)


@contextmanager
def without_workers():
    """Runs tasks in this process, for tests that make many runs and are not about workers."""

    def run_here(self, task, jobs):
        return ((place, attempt(task, job)) for place, job in enumerate(jobs))

    with patch("coseg.pipeline.workers.LocalWorkers.map", run_here):
        yield


def command_line(*arguments, painter=False, largest_file=None):
    start = "import scenes; scenes.with_painter().start(); " if painter else ""
    if largest_file:  # writes fail as they do on a full disk
        start += f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, [{largest_file}] * 2); "
    return [sys.executable, "-c", f"{start}from coseg.cli.app import main; main()", *map(str, arguments)]


def environment(**more):
    return {**os.environ, "PYTHONPATH": str(Path(__file__).parent), "COLUMNS": "200", **more}


def command(*arguments, painter=False, status=0, cwd=None, largest_file=None, **variables):
    """Run `coseg`, check its exit status, and return all that it printed."""
    line = command_line(*arguments, painter=painter, largest_file=largest_file)
    done = subprocess.run(line, capture_output=True, text=True, cwd=cwd, env=environment(**variables))
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    return done.stdout + done.stderr


def pngs(folder):
    masks = Path(folder) / "masks"
    return {path.relative_to(masks).as_posix(): np.array(Image.open(path)) for path in sorted(masks.rglob("*.png"))}


def assert_same_masks(first, second):
    first, second = pngs(first), pngs(second)
    assert first and first.keys() == second.keys()
    assert all(np.array_equal(first[name], second[name]) for name in first)


def assert_files_follow(result):
    """masks/ holds the stored result's masks, and nothing else."""
    fresh = coseg.load(result.path)
    expected = {
        f"{video.name}/{stem}.png": mask
        for video in fresh.videos
        for stem, mask in zip(mask_names(video), fresh.masks[video.name], strict=True)
        if video.png
    }
    files = pngs(result.path)
    assert files.keys() == expected.keys()
    assert all(np.array_equal(files[name], expected[name]) for name in files)


def save_frames(folder, pictures, name="{}.png", convert=lambda image: image, **more):
    folder.mkdir(parents=True, exist_ok=True)
    for index, picture in enumerate(pictures):
        convert(Image.fromarray(picture)).save(folder / name.format(index + 1), **more)
    return folder


def track_of(result, video, colour):
    """In a painted result."""
    (track,) = (t for t in result.tracks if t.video == video and abs(t.confidence - (0.9 - 0.2 * colour)) < 0.01)
    return track


def iou(first, second):
    return (first & second).sum() / max(1, (first | second).sum())
