"""Reading true tracks in MOTChallenge's format, and pairing them with a result's boxes as TrackEval does."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from coseg.errors import UsageError
from coseg.evaluate.hota import EPSILON, MATCH, Overlaps
from coseg.files import Array
from coseg.result.record import Video
from coseg.result.snapshot import Snapshot

COLUMNS = ("frame", "id", "left", "top", "width", "height", "flag", "class")
REQUIRED = 6  # columns
FEWEST_NUMBERS = 4  # in a line that is not a title
PEDESTRIAN, LAST_CLASS = 1, 13
DISTRACTORS = (2, 7, 8, 12)  # person on a vehicle, static person, distractor, reflection


@dataclass(frozen=True)
class TrueBoxes:
    """One video's true boxes, a row each."""

    frames: Array  # numbers in the source, from 0
    ids: Array
    corners: Array  # left, top, right and bottom, from 0
    scored: Array
    distractor: Array  # a found box on one of these is neither right nor wrong


def _rows(path: Path) -> Iterator[tuple[str, list[str]]]:
    """The place and cells of each line, from the first that is not a title or a header."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check the path of the true tracks") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    started = False
    for number, line in enumerate(lines, 1):
        # Spreadsheets part the cells by semicolons or tabs where the comma is the decimal sign.
        separator = next((each for each in ";\t," if each in line), None)
        cells = [cell.strip(' "\t').replace(",", ".") for cell in line.rstrip(";\t, ").split(separator)]
        if not any(cells) or cells[0].startswith("#"):
            continue
        started = started or sum(bool(re.fullmatch(r"[-+.\de]*\d", cell)) for cell in cells) >= FEWEST_NUMBERS
        if started:
            yield f"{path}, line {number}", cells
        elif {"right", "bottom", "x2", "xmax"} & {cell.lower() for cell in cells}:
            raise UsageError(f"{path}, line {number}: boxes are given by corners; give {', '.join(COLUMNS[:REQUIRED])}")


def _numbers(where: str, cells: list[str]) -> list[float]:
    """A value for each of COLUMNS."""
    if len(cells) < REQUIRED:
        raise UsageError(f"{where} has too few columns; give {', '.join(COLUMNS[:REQUIRED])}")
    values = {"flag": 1.0, "class": -1.0}
    for name, cell in zip(COLUMNS, cells, strict=False):
        try:
            values[name] = float(cell)
        except ValueError:
            values[name] = math.nan
        if not math.isfinite(values[name]):
            raise UsageError(f"{where}: {name} is {cell!r}; give a number")
    if values["frame"] < 1 or values["frame"] % 1:
        raise UsageError(f"{where}: frame is {cells[0]}; count frames in whole numbers from 1")
    if values["id"] < 0 or values["id"] % 1:
        raise UsageError(f"{where}: id is {cells[1]}; give each individual a whole number, 0 or more")
    if min(values["width"], values["height"]) < 0:
        raise UsageError(f"{where}: the box is {cells[4]} by {cells[5]}; give a width and height of 0 or more")
    return [values[name] for name in COLUMNS]


def read_mot(path: Path) -> TrueBoxes:
    rows: dict[tuple[float, float], list[float]] = {}
    columns = 0
    for where, cells in _rows(path):
        columns = columns or len(cells)
        if len(cells) != columns:
            raise UsageError(f"{where} has {len(cells)} columns and the first box {columns}; give every line the same")
        row = _numbers(where, cells)
        if rows.setdefault((row[0], row[1]), row) is not row:
            raise UsageError(f"{where}: id {cells[1]} is in frame {cells[0]} twice; give each individual its own id")
    if not rows and path.stat().st_size:
        raise UsageError(f"{path} holds no boxes; give a line of {', '.join(COLUMNS[:REQUIRED])} for each")
    frames, ids, left, top, width, height, flags, classes = np.reshape(list(rows.values()), (-1, len(COLUMNS))).T
    # MOT15 has -1 or a world coordinate where the later benchmarks have a class.
    if not np.isin(classes, range(1, LAST_CLASS + 1)).all():
        classes = np.full(len(rows), PEDESTRIAN)
    scored = (flags.astype(int) != 0) & (classes == PEDESTRIAN)
    if rows and not scored.any():
        raise UsageError(f"{path} has no box that counts; give those to score 1 in column 7, and 1 or -1 in column 8")
    corners = np.column_stack([left, top, left + width, top + height]) - 1  # the format counts pixels from 1
    return TrueBoxes(frames.astype(int) - 1, ids, corners, scored, np.isin(classes, DISTRACTORS))


def find_mot(place: Path, result: Snapshot) -> dict[str, Path]:
    """The file of each video that has one. `place` is a folder of them, or one file."""
    if not place.exists():
        raise UsageError(f"{place}: no such file or folder; give true tracks as <video>.txt or <video>/gt/gt.txt")
    if not place.is_dir() and len(result.videos) == 1:
        return {result.videos[0].name: place}
    files = {}
    for video in result.videos:
        name = video.name.removesuffix("/img1")  # where MOTChallenge keeps a sequence's frames
        for layout in (f"{name}.txt", f"{name}/gt/gt.txt"):
            if (place / layout).is_file():
                files[video.name] = place / layout
            elif place.absolute().as_posix().endswith(f"/{layout}"):
                files[video.name] = place
    if not files:
        name = result.videos[0].name
        raise UsageError(
            f"{place} has no tracks of a video in this result; name them as {name}.txt or {name}/gt/gt.txt"
        )
    return files


def _box_ious(first: Array, second: Array) -> Array:
    sides = np.minimum(first[:, None, 2:], second[:, 2:]) - np.maximum(first[:, None, :2], second[:, :2])
    shared = np.maximum(sides, 0).prod(-1)
    areas = [(boxes[:, 2:] - boxes[:, :2]).prod(1) for boxes in (first, second)]
    return np.asarray(shared / (np.add.outer(*areas) - shared))


def overlaps_of(result: Snapshot, video: Video, path: Path) -> list[Overlaps]:
    """Each frame of the result against the true boxes in `path`, less the distractors and the boxes on them."""
    true = read_mot(path)
    if len(true.frames) and not np.isin(true.frames, video.frames).any():
        first, last = video.frames[0] + 1, video.frames[-1] + 1
        raise UsageError(
            f"{path} has no box in the frames of {video.name}, {first} to {last}; give that video's tracks"
        )
    order = np.argsort(true.frames, kind="stable")
    starts, stops = (np.searchsorted(true.frames[order], video.frames, side) for side in ("left", "right"))
    frames = []
    for boxes, start, stop in zip(result.boxes[video.name], starts, stops, strict=True):
        own = order[start:stop]
        corners = np.reshape([(box.left, box.top, box.right, box.bottom) for box in boxes], (-1, 4))
        ious = _box_ious(true.corners[own], corners)
        close = np.where(ious >= MATCH - EPSILON, ious, 0)
        rows, columns = linear_sum_assignment(close, maximize=True)
        excused = columns[(close[rows, columns] > 0) & true.distractor[own][rows]]
        found = np.delete(np.array([box.track for box in boxes], int), excused)
        scored = true.scored[own]
        frames.append(Overlaps(true.ids[own][scored], found, np.delete(ious[scored], excused, axis=1)))
    return frames
