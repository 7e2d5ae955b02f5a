"""Short clips of known content, made from the photographs that scikit-image ships."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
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


def write_demo_clips(folder: Path) -> list[Path]:
    paths = {name: folder / "clips" / f"{name}.mp4" for name in CLIPS}
    if not is_vacant(folder) and not any(path.exists() for path in paths.values()):
        raise UsageError(f"{folder} holds other files, which are left alone; give a new or empty folder with -o")
    for name, (ground, actors) in CLIPS.items():
        if not paths[name].exists():
            pictures = (picture for picture, _ in stage(ground, actors, 2 * RATE))
            write_video(paths[name], ((index / RATE, picture) for index, picture in enumerate(pictures)), SIZE, 18)
    return list(paths.values())
