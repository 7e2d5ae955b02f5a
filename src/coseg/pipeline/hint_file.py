"""Reading a file of hints, as CSV or JSON."""

import csv
import io
import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from coseg.errors import UsageError
from coseg.result.edits import clean_name

MOST_BYTES = 10_000_000
POINT, BOX = ("x", "y"), ("left", "top", "right", "bottom")
JSON_START = r'\s*(\[\s*[{\]]|\{\s*")'  # a title may open with a bracket too
DELIMITERS = ",;\t"
COLUMNS = ("video", "class", "frame", "time", *POINT, *BOX)
HEADER_NEEDS = f"the header needs video and class, and each column once; the columns are {', '.join(COLUMNS)}"


@dataclass(frozen=True)
class Hint:
    where: str  # the file and the line
    video: str
    frame: int | None
    time: float | None
    place: tuple[float, ...]  # a point or a box, in pixels
    name: str | None  # None for background


def read_hints(path: Path) -> list[Hint]:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UsageError(f"{path} is over the limit of 10 MB for hints; is it the right file?")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check the path of --hints") from error
    except UnicodeError as error:
        raise UsageError(f'{path} is not UTF-8 text; save it as "CSV UTF-8"') from error
    is_json = path.suffix.lower() == ".json" or re.match(JSON_START, text)
    rows = _json_rows(text, path) if is_json else _csv_rows(text, path)
    hints = []
    for where, row in rows:
        try:
            hints.append(_hint(where, row))
        except UsageError as error:
            raise UsageError(f"{where}: {error}") from None
    if not hints:
        raise UsageError(f"{path} holds no hints; give a header with video and class, and a row for each")
    return hints


def _json_rows(text: str, path: Path) -> Iterator[tuple[str, Mapping[str, Any]]]:
    try:
        rows = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(rows, list) or not all(isinstance(row, dict) for row in rows):
        raise UsageError(f"{path} must hold a list with an object for each hint")
    start, decoder = text.index("[") + 1, json.JSONDecoder()
    for row in rows:
        start = text.index("{", start)
        line = text.count("\n", 0, start) + 1
        yield f"{path}, line {line}", {name.strip().lower(): value for name, value in row.items()}
        start = decoder.raw_decode(text, start)[1]


def _find_header(lines: Sequence[str], path: Path) -> tuple[int, str]:
    """The place of the header, below any title, and the sign that parts its cells."""
    # Spreadsheets part the cells by semicolons where the comma is the decimal sign.
    names = [{cell.strip().strip('"').strip() for cell in re.split(f"[{DELIMITERS}]", line.lower())} for line in lines]
    place = max(range(len(lines)), key=lambda place: len(names[place].intersection(COLUMNS)))
    if not {"video", "class"} <= names[place]:
        raise UsageError(f"{path}, line {place + 1}: {HEADER_NEEDS}")
    return place, max(DELIMITERS, key=lines[place].count)


def _csv_rows(text: str, path: Path) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if not text.strip():
        return
    lines = io.StringIO(text).readlines()
    above, delimiter = _find_header(lines, path)
    reader = csv.reader(lines[above:], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        header = [cell.strip().lower() for cell in next(reader)]
        if any(header.count(name) > 1 for name in COLUMNS):
            raise UsageError(f"{path}, line {above + 1}: {HEADER_NEEDS}")
        for cells in reader:
            where = f"{path}, line {above + reader.line_num}"
            if "".join(cells[len(header) :]).strip():
                raise UsageError(f"{where}: there are more cells than columns; put quotes around text with a comma")
            if "".join(cells).strip():
                yield where, dict(zip(header, cells, strict=False))
    except csv.Error as error:
        raise UsageError(f"{path}, line {above + reader.line_num}: {error}; check its quotes") from None


def _number(name: str, text: str) -> float:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise UsageError(f"{name} {text} may have a decimal comma or a thousands sign; write it without a comma")
    try:
        parts = [float(part) for part in text.replace(",", ".").split(":", 2 if name == "time" else 0)]
    except ValueError:
        parts = [math.nan]
    value = sum(part * 60.0**power for power, part in enumerate(reversed(parts)))
    if not 0 <= value < math.inf or (name == "frame" and value % 1):
        raise UsageError(f"{name} is {text!r}; give a {'whole ' * (name == 'frame')}number, 0 or more")
    return value


def _hint(where: str, row: Mapping[str, Any]) -> Hint:
    cells = {name: text for name in COLUMNS if row.get(name) is not None and (text := str(row[name]).strip())}
    if not {"video", "class"} <= set(cells):
        raise UsageError('give a video, and a class name or "background"')
    numbers = {name: _number(name, text) for name, text in cells.items() if name not in ("video", "class")}
    if ("frame" in numbers) == ("time" in numbers):
        raise UsageError("give either a frame or a time")
    given = tuple(name for name in (*POINT, *BOX) if name in numbers)
    if given not in (POINT, BOX):
        raise UsageError("give either a point as x and y, or a box as left, top, right and bottom")
    if all(numbers[name] <= 1 for name in given) and any(numbers[name] % 1 for name in given):
        raise UsageError("the coordinates look like fractions of the frame; give pixels")
    name = None if cells["class"].lower() == "background" else clean_name(cells["class"])
    frame = int(numbers["frame"]) if "frame" in numbers else None
    return Hint(where, cells["video"], frame, numbers.get("time"), tuple(numbers[each] for each in given), name)
