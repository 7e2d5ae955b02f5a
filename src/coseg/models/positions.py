"""Position embeddings, computed once for each size so that one graph serves every size."""

from functools import lru_cache

import numpy as np

from coseg.files import Array


@lru_cache(maxsize=16)
def sine_positions(rows: int, columns: int, channels: int) -> Array:
    """DETR's embedding of each cell of a grid, which SAM 2 uses too: (rows * columns, channels) float32."""
    y, x = np.meshgrid(np.arange(1, rows + 1) / rows, np.arange(1, columns + 1) / columns, indexing="ij")
    frequencies = 2 * np.pi / 10000 ** np.linspace(0, 1, channels // 4, endpoint=False)
    angles = np.stack([y, x], -1)[..., None] * frequencies
    return np.stack([np.sin(angles), np.cos(angles)], -1).reshape(-1, channels).astype(np.float32)
