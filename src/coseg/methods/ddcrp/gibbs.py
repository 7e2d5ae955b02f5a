"""Section 3.4: Gibbs sampling of links and classes, with the appearance models integrated out.

With T tables, of which class k has m_k and the word counts x_k, the collapsed joint is

    p(c, k, x) = prod_i p(c_i)  *  prod_k gamma (m_k - 1)! / prod_{t < T} (gamma + t)  *  prod_k DirMult(x_k).

The first factor is eq. 2, the second the Chinese restaurant process, and the third eq. 5.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from coseg.files import Array
from coseg.methods.base import Known
from coseg.methods.ddcrp.prior import Prior, draw, draw_links, tables_of
from coseg.vision import restaurant
from coseg.vision.compiled import compiled

SPARE_CLASSES = 4096
seat_weights = compiled(restaurant.seat_weights)


class Links(NamedTuple):
    places: Array  # of each superpixel's link, in the prior
    first: Array  # a superpixel that links to this one, or -1 ...
    following: Array  # ... and the next that links to the same one


class Menu(NamedTuple):
    """The classes. The last row stays empty, and stands for a new class."""

    tables: Array  # m_k
    words: Array  # x_k
    totals: Array
    used: Array  # (1,) rows that have ever been used


@compiled
def log_likelihood(menu: Menu, dish: int, words: Array, dirichlet: float) -> float:
    """Eq. 5: of `words` in a class, given the class's other words."""
    total = menu.totals[dish] + dirichlet * len(words)
    value = math.lgamma(total) - math.lgamma(total + words.sum())
    for word in range(len(words)):
        if words[word]:
            before = menu.words[dish, word] + dirichlet
            value += math.lgamma(before + words[word]) - math.lgamma(before)
    return value


@compiled
def _serve(menu: Menu, dish: int, words: Array, tables: int, sign: int) -> None:
    menu.tables[dish] += sign * tables
    menu.totals[dish] += sign * words.sum()
    for word in range(len(words)):
        menu.words[dish, word] += sign * words[word]


@compiled
def class_weights(menu: Menu, words: Array, gamma: float, dirichlet: float) -> tuple[Array, Array]:
    """Eq. 6: the log-weight of each class and, last, of a new one; and the log-likelihood in each class."""
    likelihoods = np.zeros(menu.used[0])
    for dish in range(menu.used[0]):
        if menu.tables[dish]:
            likelihoods[dish] = log_likelihood(menu, dish, words, dirichlet)
    alone = log_likelihood(menu, len(menu.tables) - 1, words, dirichlet)
    weights = seat_weights(menu.tables[: menu.used[0]], likelihoods, alone, gamma)
    if menu.used[0] == len(menu.tables) - 1 and menu.tables[:-1].all():
        weights[-1] = -np.inf
    return weights, likelihoods


@compiled
def _open_table(menu: Menu, weights: Array, words: Array, chance: float) -> int:
    dish = draw(weights, chance)
    if dish == menu.used[0]:
        dish = int(np.argmin(menu.tables))
        menu.used[0] = max(menu.used[0], dish + 1)
    _serve(menu, dish, words, 1, 1)
    return dish


@compiled
def _attach(links: Links, node: int, target: int) -> None:
    links.following[node], links.first[target] = links.first[target], node


@compiled
def _detach(links: Links, node: int, target: int) -> None:
    if links.first[target] == node:
        links.first[target] = links.following[node]
        return
    other = links.first[target]
    while links.following[other] != node:
        other = links.following[other]
    links.following[other] = links.following[node]


@compiled
def _gather(links: Links, node: int, counts: Array, members: Array, marks: Array, words: Array) -> int:
    """List and mark the superpixels whose links lead to `node`, and add up their words. Returns how many."""
    members[0], size, place = node, 1, 0
    words[:] = 0
    while place < size:
        marks[members[place]] = node
        for word in range(len(words)):
            words[word] += counts[members[place], word]
        other = links.first[members[place]]
        while other >= 0:
            members[size], other = other, links.following[other]
            size += 1
        place += 1
    return size


@compiled
def sample_links(
    prior: Prior, counts: Array, links: Links, dishes: Array, menu: Menu, gamma: float, dirichlet: float, chances: Array
) -> None:
    """Eq. 4, for each superpixel in turn: draw its link together with the class of all that hangs on it.

    A link out of that group merges it into another table, whose class it takes. A link within the group makes
    it a table of its own, which may take any class. What is left of a split table keeps its class.
    """
    members, marks = np.empty(len(counts), np.int32), np.full(len(counts), -1, np.int32)
    words = np.zeros(counts.shape[1], np.int64)
    for node in range(len(counts)):
        target = prior.targets[links.places[node]]
        _detach(links, node, target)
        size = _gather(links, node, counts, members, marks, words)
        _serve(menu, dishes[node], words, int(marks[target] == node), -1)
        weights, likelihoods = class_weights(menu, words, gamma, dirichlet)
        apart = weights.max() + np.log(
            np.exp(weights - weights.max()).sum() / (menu.tables[: menu.used[0]].sum() + gamma)
        )
        start = prior.starts[node]
        options = prior.log_weights[start : prior.starts[node + 1]].astype(np.float64)
        for option in range(len(options)):
            other = prior.targets[start + option]
            options[option] += apart if marks[other] == node else likelihoods[dishes[other]]
        links.places[node] = start + draw(options, chances[node, 0])
        target = prior.targets[links.places[node]]
        _attach(links, node, target)
        if marks[target] == node:
            dish = _open_table(menu, weights, words, chances[node, 1])
        else:
            dish = dishes[target]
            _serve(menu, dish, words, 0, 1)
        for member in members[:size]:
            dishes[member] = dish


@compiled
def sample_classes(
    tables: Array, counts: Array, dishes: Array, menu: Menu, gamma: float, dirichlet: float, chances: Array
) -> None:
    """Eq. 6, for each table in turn. A table whose class is -1 has none yet."""
    words, served = np.zeros((len(chances), counts.shape[1]), np.int64), np.empty(len(chances), np.int64)
    for node, table in enumerate(tables):
        words[table] += counts[node]
        served[table] = dishes[node]
    for table in np.argsort(chances[:, 0]):
        if served[table] >= 0:
            _serve(menu, served[table], words[table], 1, -1)
        weights = class_weights(menu, words[table], gamma, dirichlet)[0]
        served[table] = _open_table(menu, weights, words[table], chances[table, 1])
    dishes[:] = served[tables]


class Chain:
    """A Markov chain over all videos' superpixels. It starts from a draw of the prior."""

    def __init__(self, prior: Prior, counts: Array, gamma: float, dirichlet: float, known: Known, seed: int) -> None:
        self.prior, self.counts, self.gamma, self.dirichlet = prior, counts, float(gamma), float(dirichlet)
        self.random = np.random.default_rng(seed)
        nodes, rows = len(counts), len(known) + min(len(counts), SPARE_CLASSES) + 1
        self.links = Links(draw_links(prior, self.random.random(nodes)), *np.full((2, nodes), -1, np.int32))
        for node, target in enumerate(prior.targets[self.links.places].tolist()):
            _attach(self.links, node, target)
        self.menu = Menu(np.zeros(rows), np.zeros((rows, counts.shape[1])), np.zeros(rows), np.array([len(known)]))
        for dish, (words, tables) in enumerate(zip(known.sums, known.counts, strict=True)):
            _serve(self.menu, dish, np.rint(words).astype(np.int64), tables, 1)
        self.dishes = np.full(nodes, -1, np.int64)
        self._sample_classes()

    def _sample_classes(self) -> None:
        self.tables = tables_of(self.prior.targets[self.links.places])
        chances = self.random.random((self.tables.max() + 1, 2))
        sample_classes(self.tables, self.counts, self.dishes, self.menu, self.gamma, self.dirichlet, chances)

    def sweep(self) -> None:
        chances = self.random.random((len(self.counts), 2))
        sample_links(self.prior, self.counts, self.links, self.dishes, self.menu, self.gamma, self.dirichlet, chances)
        self._sample_classes()

    def log_probability(self) -> float:
        """The collapsed joint, and so eq. 3, up to a constant."""
        served = self.menu.tables > 0
        tables, words, weight = self.menu.tables[served], self.menu.words[served], self.dirichlet * self.counts.shape[1]
        seating = (
            (np.log(self.gamma) + gammaln(tables)).sum() + gammaln(self.gamma) - gammaln(self.gamma + tables.sum())
        )
        fit = (gammaln(words + self.dirichlet) - gammaln(self.dirichlet)).sum()
        fit += (gammaln(weight) - gammaln(weight + words.sum(1))).sum()
        return float(self.prior.log_weights[self.links.places].sum(dtype=np.float64) + seating + fit)
