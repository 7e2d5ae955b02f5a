"""Reading a user's own list of names."""

import csv
import os
import re
from collections.abc import Iterable
from pathlib import Path

from coseg.errors import UsageError
from coseg.options import distinct_names, split_names
from coseg.result.edits import clean_name

Names = str | os.PathLike[str] | Iterable[str]

MOST_NAMES, MOST_BYTES = 10_000, 1_000_000
TEXT_FILES = (".txt", ".csv", ".tsv", ".names")
OTHER_FILES = (".json", ".yaml", ".yml", ".xml", ".xls", ".xlsx", ".ods", ".doc", ".docx", ".rtf", ".pdf")
HEADINGS = {"name", "names", "class", "classes", "label", "labels", "species"}


def read_names(names: Names) -> tuple[str, ...]:
    if isinstance(names, os.PathLike) or (isinstance(names, str) and _is_path(names)):
        found, where = _read_file(Path(names).expanduser()), os.fspath(names)
    else:
        found, where = split_names(names) if isinstance(names, str) else distinct_names(names), "the list of names"
    if not 0 < len(found) <= MOST_NAMES:
        raise UsageError(f"{where} holds {len(found):,} names; give 1 to {MOST_NAMES:,}")
    return tuple(map(clean_name, found))


def _is_path(text: str) -> bool:
    """A mistyped path must not be taken for a name. `os.path` takes a text that is too long for a path."""
    return os.path.isfile(text) or text.lower().endswith(TEXT_FILES + OTHER_FILES)  # noqa: PTH113


def _read_file(path: Path) -> tuple[str, ...]:
    """Under a heading such as "name", that column. Without one, every cell that is no number."""
    if path.suffix.lower() in OTHER_FILES:
        raise UsageError(f"{path} is not plain text; save the names as a .txt or .csv file, one a line")
    try:
        if path.stat().st_size > MOST_BYTES:
            raise UsageError(f"{path} is over {MOST_BYTES / 1e6:g} MB; give a file that holds only the names")
        text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}; check the path of the list of names") from error
    except UnicodeError as error:
        raise UsageError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    lines = [line for line in text.splitlines(keepends=True) if not line.lstrip().startswith("#")]
    delimiter = max("\t;,", key=lambda each: sum(each in line for line in lines))
    try:
        rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True))
    except csv.Error as error:
        raise UsageError(f"{path} cannot be read as a list ({error}); check its quotation marks") from error
    for place, row in enumerate(rows):
        if columns := [column for column, cell in enumerate(row) if cell.strip().lower() in HEADINGS]:
            return distinct_names(own[columns[0]] for own in rows[place + 1 :] if len(own) > columns[0])
    return distinct_names(cell for row in rows for cell in row if not re.fullmatch(r"[\d.,\s]+", cell))
