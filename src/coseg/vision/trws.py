"""Sequential tree-reweighted message passing (Kolmogorov 2006)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array

Pairwise = Mapping[tuple[int, int], Array]  # for nodes s < t, a (states of s, states of t) table


@dataclass(frozen=True)
class Solution:
    labels: list[int]
    energy: float
    bounds: list[float]  # the lower bound after each pass


def energy_of(labels: Sequence[int], unary: Sequence[Array], pairwise: Pairwise) -> float:
    own = sum(costs[label] for costs, label in zip(unary, labels, strict=True))
    return float(own + sum(table[labels[s], labels[t]] for (s, t), table in pairwise.items()))


class _Passing:
    def __init__(self, unary: Sequence[Array], pairwise: Pairwise) -> None:
        self.unary = unary
        self.tables: list[dict[int, Array]] = [{} for _ in unary]
        for (s, t), table in pairwise.items():
            self.tables[s][t], self.tables[t][s] = table, table.T
        self.received = [{t: np.zeros(len(unary[s])) for t in own} for s, own in enumerate(self.tables)]

    def sweep(self, direction: int) -> float:
        """Send every message that goes in one direction, and return the lower bound."""
        bound = 0.0
        for s in range(len(self.unary))[::direction]:
            ahead = [t for t in self.tables[s] if (t - s) * direction > 0]
            chains = max(len(ahead), len(self.tables[s]) - len(ahead), 1)
            share = (self.unary[s] + sum(self.received[s].values())) / chains
            bound += (chains - len(ahead)) * share.min()  # the chains that end here
            for t in ahead:
                message = ((share - self.received[s][t])[:, None] + self.tables[s][t]).min(0)
                bound += message.min()
                self.received[t][s] = message - message.min()
        return float(bound)

    def decode(self) -> list[int]:
        labels: list[int] = []
        for s, own in enumerate(self.tables):
            known = (table[:, labels[t]] if t < s else self.received[s][t] for t, table in own.items())
            labels.append(int(np.argmin(self.unary[s] + sum(known))))
        return labels


def trws(unary: Sequence[Array], pairwise: Pairwise, passes: int = 100) -> Solution:
    """Labels of low energy. Stops when the bound meets the energy or no longer rises."""
    passing, bounds = _Passing(unary, pairwise), list[float]()
    best: tuple[float, list[int]] = np.inf, []
    for _ in range(passes):
        bounds += passing.sweep(1), passing.sweep(-1)
        labels = passing.decode()
        best = min(best, (energy_of(labels, unary, pairwise), labels))
        if best[0] - bounds[-1] < 1e-9 or (len(bounds) > 10 and bounds[-1] - bounds[-11] < 1e-9):
            break
    return Solution(best[1], best[0], bounds)
