"""Eq. 5 and 6: the classes, with their appearance models integrated out."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from coseg.files import Array
from coseg.methods.base import Known
from coseg.methods.ddcrp.prior import draw
from coseg.vision import restaurant
from coseg.vision.compiled import compiled

SPARE_CLASSES = 4096
seat_weights = compiled(restaurant.seat_weights)


class Menu(NamedTuple):
    """The classes. The last row stays empty, and stands for a new class."""

    tables: Array  # m_k
    words: Array  # x_k
    totals: Array
    used: Array  # (1,) rows that have ever been used
    known: int  # the first rows, which hold the counts of an earlier result too
    gamma: float
    dirichlet: float
    log_gammas: Array  # of the Dirichlet prior plus each count that a word can reach
    power: float = 1.0  # of the likelihood; under 1 only while the chain is annealed


def new_menu(counts: Array, known: Known, gamma: float, dirichlet: float) -> Menu:
    """A menu of the `known` classes, with room for those of the superpixels whose words are `counts`."""
    rows = len(known) + min(len(counts), SPARE_CLASSES) + 1
    tables, words = np.zeros(rows, np.int64), np.zeros((rows, counts.shape[1]), np.int64)
    if len(known):
        tables[: len(known)], words[: len(known)] = known.counts, np.rint(known.sums)
    log_gammas = gammaln(dirichlet + np.arange((words.max(0) + counts.sum(0)).max() + 1))
    return Menu(tables, words, words.sum(1), np.array([len(known)]), len(known), gamma, dirichlet, log_gammas)


@compiled
def log_likelihood(menu: Menu, dish: int, words: Array) -> float:
    """Eq. 5: of `words` in a class, given the class's other words."""
    value, added = 0.0, 0
    for word in range(len(words)):
        if words[word]:
            before = menu.words[dish, word]
            value += menu.log_gammas[before + words[word]] - menu.log_gammas[before]
            added += words[word]
    total = menu.totals[dish] + menu.dirichlet * len(words)
    return float(menu.power * (value + math.lgamma(total) - math.lgamma(total + added)))


@compiled
def serve(menu: Menu, dish: int, words: Array, tables: int, sign: int) -> None:
    """Add `tables` and their `words` to a class, or with a `sign` of -1 take them away."""
    menu.tables[dish] += sign * tables
    menu.totals[dish] += sign * words.sum()
    for word in range(len(words)):
        menu.words[dish, word] += sign * words[word]


@compiled
def free_dish(menu: Menu) -> int:
    """An empty row for a new class, or -1 if there is none."""
    for dish in range(len(menu.tables) - 1):
        if not menu.tables[dish]:
            return dish
    return -1


@compiled
def class_weights(menu: Menu, words: Array) -> tuple[Array, Array]:
    """Eq. 6: the log-weight of each class and, last, of a new one; and the log-likelihood in each class."""
    likelihoods = np.zeros(menu.used[0])
    for dish in range(menu.used[0]):
        if menu.tables[dish]:
            likelihoods[dish] = log_likelihood(menu, dish, words)
    alone = log_likelihood(menu, len(menu.tables) - 1, words)
    weights = seat_weights(menu.tables[: menu.used[0]], likelihoods, alone, menu.gamma)
    if free_dish(menu) < 0:
        weights[-1] = -np.inf
    return weights, likelihoods


@compiled
def open_table(menu: Menu, weights: Array, words: Array, chance: float) -> int:
    """Draw a table's class by its `class_weights`, and serve it."""
    dish = draw(weights, chance)
    if dish == menu.used[0]:
        dish = free_dish(menu)
        menu.used[0] = max(menu.used[0], dish + 1)
    serve(menu, dish, words, 1, 1)
    return dish


def log_probability(menu: Menu) -> float:
    """The Chinese restaurant process and eq. 5, for all classes."""
    served = menu.tables > 0
    tables, words, weight = menu.tables[served], menu.words[served], menu.dirichlet * menu.words.shape[1]
    seating = (np.log(menu.gamma) + gammaln(tables)).sum() + gammaln(menu.gamma) - gammaln(menu.gamma + tables.sum())
    fit = (menu.log_gammas[words] - menu.log_gammas[0]).sum() + (gammaln(weight) - gammaln(weight + words.sum(1))).sum()
    return float(seating + fit)
