"""Section 3.4: Gibbs sampling of links and classes, with the appearance models integrated out.

With T tables, of which class k has m_k and the word counts x_k, the collapsed joint is

    p(c, k, x) = prod_i p(c_i)  *  prod_k gamma (m_k - 1)! / prod_{t < T} (gamma + t)  *  prod_k DirMult(x_k).

The first factor is eq. 2, the second the Chinese restaurant process, and the third eq. 5.
"""

from typing import NamedTuple

import numpy as np

from coseg.files import Array
from coseg.methods.base import Known
from coseg.methods.ddcrp.menu import Menu, class_weights, log_probability, new_menu, open_table, serve
from coseg.methods.ddcrp.prior import Prior, draw, draw_links, tables_of
from coseg.methods.ddcrp.split_merge import split_or_merge
from coseg.vision.compiled import compiled

MOVES = 50  # splits and merges that are tried in a sweep


class Links(NamedTuple):
    places: Array  # of each superpixel's link, in the prior
    first: Array  # a superpixel that links to this one, or -1 ...
    following: Array  # ... and the next that links to the same one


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
def sample_links(prior: Prior, counts: Array, links: Links, dishes: Array, menu: Menu, chances: Array) -> None:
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
        serve(menu, dishes[node], words, int(marks[target] == node), -1)
        weights, likelihoods = class_weights(menu, words)
        apart = weights.max() + np.log(
            np.exp(weights - weights.max()).sum() / (menu.tables[: menu.used[0]].sum() + menu.gamma)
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
            dish = open_table(menu, weights, words, chances[node, 1])
        else:
            dish = dishes[target]
            serve(menu, dish, words, 0, 1)
        for member in members[:size]:
            dishes[member] = dish


@compiled
def _table_words(tables: Array, counts: Array) -> Array:
    words = np.zeros((tables.max() + 1, counts.shape[1]), np.int64)
    for node, table in enumerate(tables):
        words[table] += counts[node]
    return words


@compiled
def sample_classes(menu: Menu, words: Array, dishes: Array, chances: Array) -> None:
    """Eq. 6, for each table in turn. A table whose class is -1 has none yet."""
    for table in np.argsort(chances[:, 0]):
        if dishes[table] >= 0:
            serve(menu, dishes[table], words[table], 1, -1)
        dishes[table] = open_table(menu, class_weights(menu, words[table])[0], words[table], chances[table, 1])


class Chain:
    """A Markov chain over all videos' superpixels. It starts from a draw of the prior."""

    def __init__(self, prior: Prior, counts: Array, gamma: float, dirichlet: float, known: Known, seed: int) -> None:
        self.prior, self.counts = prior, counts
        self.random = np.random.default_rng(seed)
        nodes = len(counts)
        self.links = Links(draw_links(prior, self.random.random(nodes)), *np.full((2, nodes), -1, np.int32))
        for node, target in enumerate(prior.targets[self.links.places].tolist()):
            _attach(self.links, node, target)
        self.menu = new_menu(counts, known, float(gamma), float(dirichlet))
        self.dishes = np.full(nodes, -1, np.int64)
        self._move_tables(0)

    def _move_tables(self, moves: int) -> None:
        """With the links as they are, draw each table's class, and try `moves` splits and merges."""
        self.tables = tables_of(self.prior.targets[self.links.places])
        words = _table_words(self.tables, self.counts)
        dishes = np.empty(len(words), np.int64)
        dishes[self.tables] = self.dishes
        sample_classes(self.menu, words, dishes, self.random.random((len(words), 2)))
        split_or_merge(self.menu, words, dishes, moves, self.random)
        self.dishes = dishes[self.tables]

    def sweep(self, power: float = 1.0, moves: int = MOVES) -> None:
        """Draw every link and class once, with the likelihood raised to `power`."""
        self.menu = self.menu._replace(power=power)
        chances = self.random.random((len(self.counts), 2))
        sample_links(self.prior, self.counts, self.links, self.dishes, self.menu, chances)
        self._move_tables(moves)

    def log_probability(self) -> float:
        """The collapsed joint, and so eq. 3, up to a constant."""
        return float(self.prior.log_weights[self.links.places].sum(dtype=np.float64)) + log_probability(self.menu)
