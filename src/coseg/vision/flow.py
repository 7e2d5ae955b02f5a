"""Optical flow as (H, W, 2) float32 in (dx, dy) order: a[y, x] shows what b[y + dy, x + dx] shows."""

from functools import lru_cache

import cv2
import numpy as np

from coseg.files import Array

SMALLEST_SIDE = 96  # below about this, DIS changes its own scales or refuses


def grey(picture: Array, size: tuple[int, int] | None = None) -> Array:
    """uint8 RGB as uint8 grey, at `size` if one is given."""
    levels = cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    return np.asarray(cv2.resize(levels, size, interpolation=cv2.INTER_AREA) if size else levels)


def dis_flow(first: Array, second: Array, finest: int = 1) -> Array:
    """Dense inverse search between two grey pictures, down to a scale of 2 ** -`finest`."""
    height, width = first.shape
    padding = ((0, max(0, SMALLEST_SIDE - height)), (0, max(0, SMALLEST_SIDE - width)))
    solver = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    solver.setFinestScale(finest)
    solver.setVariationalRefinementIterations(3)
    flow = solver.calc(np.pad(first, padding, "edge"), np.pad(second, padding, "edge"), None)
    return np.asarray(flow[:height, :width])


def tvl1_flow(first: Array, second: Array) -> Array:
    """TV-L1 flow (Zach, Pock and Bischof 2007) between two grey pictures."""
    from skimage.registration import optical_flow_tvl1

    if min(first.shape) < 2:
        return np.zeros((*first.shape, 2), np.float32)
    rows, columns = optical_flow_tvl1(first, second)
    return np.stack([columns, rows], axis=-1)


@lru_cache(maxsize=4)
def pixel_grid(height: int, width: int) -> Array:
    """Each pixel's (x, y). Shared between callers, so not to be written to."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).astype(np.float32)


def pull(image: Array, flow: Array) -> Array:
    """`image`, which fits the flow's second picture, moved to fit its first."""
    places = pixel_grid(*flow.shape[:2]) + flow
    return np.asarray(cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE))


def camera_flow(flow: Array) -> Array:
    """The part of `flow` that one homography explains, which is taken for the camera's."""
    grid = pixel_grid(*flow.shape[:2])
    step = max(1, max(flow.shape[:2]) // 32)
    starts = grid[step // 2 :: step, step // 2 :: step].reshape(-1, 2)
    moves = flow[step // 2 :: step, step // 2 :: step].reshape(-1, 2)
    homography = cv2.findHomography(starts, starts + moves, cv2.LMEDS)[0] if len(starts) >= 4 else None
    if homography is None:
        return np.full_like(flow, np.median(moves, axis=0))
    return np.asarray(cv2.perspectiveTransform(grid, homography) - grid)
