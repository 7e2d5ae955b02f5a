"""What several formats write alike."""

import csv
import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from coseg.export.selection import Selection
from coseg.files import Array
from coseg.report.previews import encode_jpeg
from coseg.result.runs import Extent


def save_picture(path: Path, picture: Array) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    lossless = path.suffix == ".png"
    path.write_bytes(cv2.imencode(".png", picture[..., ::-1])[1] if lossless else encode_jpeg(picture, 95))


def run_lengths(flat: Array) -> list[int]:
    """The runs of a flat boolean mask, background first."""
    edges = np.flatnonzero(np.diff(flat, prepend=False))
    return np.diff(edges, prepend=0, append=flat.size).tolist()  # type: ignore[no-any-return]


def column_runs(image: Array, extent: Extent) -> dict[str, Any]:
    """One label as COCO's uncompressed RLE, whose runs go down the columns."""
    height, width = image.shape
    counts = run_lengths((image[:, extent.left : extent.right] == extent.label).ravel("F"))
    counts[0] += extent.left * height
    if rest := (width - extent.right) * height:
        counts += [rest + counts.pop() if len(counts) % 2 else rest]
    return {"size": [height, width], "counts": counts}


def corner_and_size(extent: Extent) -> list[int]:
    return [extent.left, extent.top, extent.right - extent.left, extent.bottom - extent.top]


def write_annotations(
    selection: Selection, folder: Path, whole: dict[str, list[dict[str, Any]]], splits: dict[int, str]
) -> None:
    """COCO's and YouTube-VIS's file. `whole` holds images or videos, then annotations; `splits` goes by their id."""
    categories = [{"id": entry.id, "name": entry.name, "supercategory": ""} for entry in selection.classes.values()]
    head = {"info": {"description": "Model-labelled with coseg"}, "licenses": [], "categories": categories}
    kind = next(iter(whole))
    files = {"annotations.json": whole}
    for name in selection.splits if selection.options.val else ():
        files[f"{name}.json"] = {
            kind: [entry for entry in whole[kind] if splits[entry["id"]] == name],
            "annotations": [entry for entry in whole["annotations"] if splits[entry[kind[:-1] + "_id"]] == name],
        }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(head | content, separators=(",", ":")), encoding="ascii")


def rounded(value: float) -> float | str:
    """A measurement's cell: six significant digits, whatever the unit, and empty for NaN."""
    return "" if np.isnan(value) else float(f"{round(value, 9):.6g}")


def write_table(
    path: Path, header: Sequence[str], rows: Iterable[Sequence[object]], encoding: str = "utf-8-sig"
) -> None:
    """CSV that a spreadsheet opens as UTF-8, and in which no text can be taken for a formula."""
    with path.open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(header)
        for row in rows:
            writer.writerow(f"'{c}" if isinstance(c, str) and c.lstrip().startswith(tuple("=+-@")) else c for c in row)
