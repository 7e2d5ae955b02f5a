"""Short clips of known content, made from the photographs that scikit-image ships."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path

import cv2
import numpy as np
from skimage import data

from coseg.errors import UsageError
from coseg.files import Array
from coseg.media.writer import write_video
from coseg.result.folder import is_vacant

SIZE = (480, 320)
RATE = 24
GROUND_COLOURS = {"grass": (0.55, 0.85, 0.4), "gravel": (0.8, 0.82, 0.85), "brick": (0.85, 0.9, 1.0)}
OVALS = {"cat": ("chelsea", (60, 0, 390, 290)), "cup": ("coffee", (75, 10, 485, 395))}
ARENA_SECONDS = 4
# Each beetle's loop: its centre and radii in pixels, and its turns a second.
WALKS = [((130, 110), (90, 70), 0.22), ((330, 110), (110, 65), -0.16), ((250, 235), (170, 50), 0.12)]
SHIFT = 4  # bits of a pixel in OpenCV's drawing, so that slow movement is smooth


@dataclass(frozen=True)
class Actor:
    """A cut-out that moves in a line. Places and the size are shares of the picture."""

    kind: str  # "cat", "cup" or "horse"
    start: tuple[float, float]
    end: tuple[float, float]
    height: float = 0.4


CLIPS = {
    "lawn": ("grass", [Actor("cat", (0.2, 0.3), (0.7, 0.35)), Actor("horse", (0.8, 0.75), (0.3, 0.72))]),
    "yard": ("gravel", [Actor("cup", (0.25, 0.7), (0.75, 0.4), 0.45)]),
    "path": ("gravel", [Actor("horse", (0.75, 0.4), (0.3, 0.55), 0.55)]),
    "park": ("grass", [Actor("cat", (0.8, 0.72), (0.3, 0.7), 0.45), Actor("cup", (0.2, 0.25), (0.7, 0.22), 0.35)]),
}


@cache
def _cut_out(kind: str) -> Array:
    """RGBA."""
    if kind == "horse":
        mask = ~data.horse()
        coat = cv2.resize(data.grass(), mask.shape[::-1])[..., None] * 0.25 + (55, 15, 0)
        return np.dstack([coat, 255 * mask]).astype(np.uint8)
    photograph, (left, top, right, bottom) = OVALS[kind]
    picture = getattr(data, photograph)()[top:bottom, left:right]
    return np.dstack([picture, 255 * cv2.getStructuringElement(cv2.MORPH_ELLIPSE, picture.shape[1::-1])])


def stage(
    ground: str, actors: Sequence[Actor], frames: int, size: tuple[int, int] = SIZE, pan: float = 0.5
) -> Iterator[tuple[Array, Array]]:
    """Each picture, and an image of who shows where, from 1. The camera moves `pan` pixels a frame."""
    texture = getattr(data, ground)()[..., None] * 0.6 + 60
    scenery = (texture * GROUND_COLOURS[ground]).astype(np.uint8)
    scale = size[0] / SIZE[0]
    for index in range(frames):
        view = np.array([[scale, 0, -pan * index], [0, scale, 0]])
        picture = cv2.warpAffine(scenery, view, size, borderMode=cv2.BORDER_REFLECT)
        shown = np.zeros(size[::-1], np.uint8)
        for number, actor in enumerate(actors, 1):
            cut_out = _cut_out(actor.kind)
            zoom = actor.height * size[1] / len(cut_out)
            sprite = cv2.resize(cut_out, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
            centre = np.add(actor.start, np.subtract(actor.end, actor.start) * index / max(1, frames - 1)) * size
            placed = cv2.warpAffine(
                sprite, np.column_stack([np.eye(2), centre - np.divide(sprite.shape[1::-1], 2)]), size
            )
            inside = placed[..., 3] > 127
            picture[inside], shown[inside] = placed[inside, :3], number
        yield picture, shown


def beetle_paths(times: Array) -> Array:
    """(beetles, times, 2): where each beetle of the arena is, in pixels."""
    centres, radii, rates = (np.array(column)[:, None] for column in zip(*WALKS, strict=True))
    turn = 2 * np.pi * rates * times
    return np.asarray(centres + radii * np.stack([np.cos(turn), np.sin(turn) + 0.2 * np.sin(3 * turn)], axis=-1))


def _draw_beetle(picture: Array, centre: Array, heading: Array, stride: float) -> None:
    ahead = heading / np.linalg.norm(heading)
    axes = np.array([ahead, [-ahead[1], ahead[0]]])

    def at(forward: float, sideways: float) -> list[int]:
        return [round(each * 2**SHIFT) for each in centre + np.array([forward, sideways]) @ axes]

    for side, forward in product((-1, 1), (-6, 0, 6)):
        foot = at(1.7 * forward + 2 * side * stride, 12 * side)
        cv2.line(picture, at(forward, 0), foot, (45, 30, 20), 1, cv2.LINE_AA, SHIFT)
    cv2.circle(picture, at(13, 0), 5 << SHIFT, (25, 20, 20), -1, cv2.LINE_AA, SHIFT)
    angle = np.degrees(np.arctan2(ahead[1], ahead[0]))
    cv2.ellipse(picture, at(-2, 0), (14 << SHIFT, 8 << SHIFT), angle, 0, 360, (110, 45, 20), -1, cv2.LINE_AA, SHIFT)
    cv2.line(picture, at(-15, 0), at(8, 0), (45, 20, 10), 1, cv2.LINE_AA, SHIFT)


def arena() -> Iterator[Array]:
    """Drawn beetles on sand, from above, by a camera that stands still."""
    sand = (data.gravel()[: SIZE[1], : SIZE[0], None] * 0.15 + (200, 190, 160)).astype(np.uint8)
    paths = beetle_paths(np.arange(ARENA_SECONDS * RATE) / RATE)
    headings = np.gradient(paths, axis=1)
    for index in range(paths.shape[1]):
        picture = sand.copy()
        for centre, heading in zip(paths[:, index], headings[:, index], strict=True):
            _draw_beetle(picture, centre, heading, np.sin(index))
        yield picture


def _write_clips(folder: Path, clips: Mapping[str, Iterable[Array]]) -> list[Path]:
    paths = {name: folder / "clips" / f"{name}.mp4" for name in clips}
    is_empty = is_vacant(folder) or list(folder.rglob("*")) == [folder / "clips"]  # as a stopped demo leaves it
    if not is_empty and not any(path.exists() for path in paths.values()):
        raise UsageError(f"{folder} holds other files, which are left alone; give a new or empty folder with -o")
    for name, pictures in clips.items():
        if not paths[name].exists():
            write_video(paths[name], ((index / RATE, picture) for index, picture in enumerate(pictures)), SIZE, 18)
    return list(paths.values())


def write_demo_clips(folder: Path) -> list[Path]:
    clips = {name: (picture for picture, _ in stage(*scene, 2 * RATE)) for name, scene in CLIPS.items()}
    return _write_clips(folder, clips)


def write_arena_clip(folder: Path) -> list[Path]:
    return _write_clips(folder, {"arena": arena()})
