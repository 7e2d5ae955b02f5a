"""The scorer: the probability that a tracklet is an object. `benchmarks/scorer.py` fits it."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from coseg.files import Array, digest

WEIGHTS = Path(__file__).with_name("scorer.json")


@dataclass(frozen=True, repr=False)
class Scorer:
    """One hidden layer on features that are kept within the range that it was fitted on."""

    lowest: Array
    highest: Array
    hidden: Array  # (features + 1, units), the biases last
    output: Array  # (units + 1,)

    def __call__(self, features: Array) -> float:
        units = np.tanh(np.append(np.clip(features, self.lowest, self.highest), 1) @ self.hidden)
        return float(1 / (1 + np.exp(-np.append(units, 1) @ self.output)))

    def __repr__(self) -> str:
        return digest(*vars(self).values())

    @classmethod
    @cache
    def fitted(cls) -> Self:
        return cls(**{name: np.array(values) for name, values in json.loads(WEIGHTS.read_bytes()).items()})
