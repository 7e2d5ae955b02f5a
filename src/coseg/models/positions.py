"""Position embeddings for a grid of any size.

Each is built from one small table for the rows and one for the columns, which costs so little that one
session serves every size.
"""

from typing import Any

import numpy as np

from coseg.files import Array
from coseg.models.builder import Tensor


def counting(length: Tensor) -> Tensor:
    """The floats 0, 1, ... up to `length`, as a column."""
    return length.graph.op("Range", 0.0, length.floats().op("Squeeze"), 1.0).reshape(-1, 1)


def on_grid(of_rows: Tensor, of_columns: Tensor) -> Tensor:
    """The sums of (rows, C) and (columns, C) over a grid: (rows, columns, C)."""
    return of_rows.op("Unsqueeze", [1]) + of_columns


def sine_positions(rows: Tensor, columns: Tensor, channels: int) -> Tensor:
    """DETR's embedding, which SAM 2 uses too: (rows, columns, channels)."""
    half = channels // 2
    frequencies = np.repeat(2 * np.pi / 10000 ** (np.arange(0, half, 2) / half), 2)
    phases = np.tile([0, np.pi / 2], half // 2)  # sines and cosines in turn
    y, x = (((counting(side) + 1.0) / side.floats() * frequencies + phases).op("Sin") for side in (rows, columns))
    return on_grid(y.op("Pad", [0, 0, 0, half]), x.op("Pad", [0, half, 0, 0]))


def resized_positions(table: Array, rows: Tensor, columns: Tensor, **cubic: Any) -> Tensor:
    """A learned (side, side, C) table at another size. `cubic` holds attributes of ONNX's Resize."""
    side, graph = len(table), rows.graph
    # Resizing an identity matrix gives the weights of the interpolation, which are far faster as two products.
    down, across = (
        graph.op("Resize", np.eye(side), None, None, graph.shape(length, side), mode="cubic", **cubic)
        for length in (rows, columns)
    )
    return across @ (down @ table.reshape(side, -1)).reshape(0, side, -1)
