"""Choosing the validation split, as a small integer program."""

from typing import Any

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse import block_array, csr_array, eye_array

from coseg.files import Array

TOLERANCE = 0.25  # how far from the asked share, as a part of it, a split may be for the sake of its classes
# What it costs to miss all classes in the validation split, to miss all in the training split,
# to be off by the whole share beyond the tolerance, and within it.
NOT_VALIDATED, NOT_TRAINED, FAR_OFF, OFF = 1.0, 2.0, 2.0, 0.02
MOST_NODES = 200  # unlike a time limit, this gives every machine the same split


def choose_validation(frames: Array, holds: Array, share: float) -> Array:
    """(groups,) bool: those to validate on, which have near `share` of the frames and cover the classes best.

    `frames` counts each group's, and `holds` is (groups, classes) bool.
    """
    holds = holds[:, holds.any(0)]
    groups, classes = holds.shape
    weights = frames[None] / frames.sum() / share  # the chosen ones should add up to 1
    members, each_class = csr_array(holds.T.astype(float)), eye_array(classes)
    # The unknowns: each group's choice; each class's absence from validation, then from training; the two offsets.
    rows: list[tuple[list[Any], Any, Any]] = [
        ([members, each_class, None, None], 1, np.inf),
        ([members, None, -each_class, None], -np.inf, holds.sum(0) - 1),
        ([weights, None, None, np.array([[1, 1]])], 1, np.inf),
        ([weights, None, None, np.array([[-1, -1]])], -np.inf, 1),
        ([np.ones((1, groups)), None, None, None], 1, groups - 1),
    ]
    low = np.concatenate([np.full(blocks[0].shape[0], least) for blocks, least, _ in rows])
    high = np.concatenate([np.full(blocks[0].shape[0], most) for blocks, _, most in rows])
    absences = np.repeat([NOT_VALIDATED, NOT_TRAINED], classes) / max(classes, 1)
    costs = np.concatenate([np.zeros(groups), absences, [FAR_OFF, OFF]])
    solution = milp(
        costs,
        integrality=np.arange(len(costs)) < groups,
        bounds=Bounds(0, [*[1] * (groups + 2 * classes), np.inf, TOLERANCE]),
        constraints=LinearConstraint(block_array([row[0] for row in rows]), low, high),
        options={"node_limit": MOST_NODES},
    )
    return np.asarray(solution.x[:groups] > 0.5)
