"""Each solver against brute force."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest

from coseg.methods.base import Known
from coseg.methods.classes import find_classes
from coseg.methods.ddcrp.gibbs import Chain
from coseg.methods.ddcrp.prior import link_prior, tables_of
from coseg.methods.streams import crf
from coseg.vision.graphcut import graph_cut
from coseg.vision.trws import energy_of, trws
from coseg.vision.vectors import unit


def test_graph_cut():
    random = np.random.default_rng(0)
    labellings = np.array(list(itertools.product((False, True), repeat=9)))
    for _ in range(200):
        gains, edges = random.normal(size=9), random.integers(9, size=(16, 2))
        weights = random.random(16) * random.choice([0.3, 1, 3])
        values = labellings @ gains - (labellings[:, edges[:, 0]] != labellings[:, edges[:, 1]]) @ weights
        assert np.array_equal(graph_cut(gains, edges, weights), labellings[values.argmax()])


@pytest.mark.parametrize("tree", [True, False])
def test_trws(tree):
    random = np.random.default_rng(0)
    for _ in range(40):
        sizes, order = random.integers(1, 5, 6), random.permutation(6)
        pairs = (
            [sorted(order[[random.integers(n), n]]) for n in range(1, 6)]
            if tree
            else itertools.combinations(range(6), 2)
        )
        unary = [random.normal(size=size) for size in sizes]
        pairwise = {(s, t): random.normal(size=(sizes[s], sizes[t])) for s, t in pairs}
        optimum = min(energy_of(labels, unary, pairwise) for labels in itertools.product(*map(range, sizes)))
        solution = trws(unary, pairwise)
        assert np.all(np.diff(solution.bounds) > -1e-9) and solution.bounds[-1] <= optimum + 1e-9
        assert solution.energy == pytest.approx(energy_of(solution.labels, unary, pairwise))
        if tree:
            assert solution.energy == pytest.approx(optimum)


def test_the_crf_prefers_what_the_videos_share():
    places = np.array([0.0, 5.0, 0.1, 9.0])  # the first stream of each video is alike, and a little less likely
    arguments = np.array([0.6, 0.7, 0.6, 0.7]), np.array([0, 0, 1, 1])
    distances = np.abs(places[:, None] - places) / 4
    assert crf.select(*arguments, [1, 1], distances, 0.5, 0.0) == [1, 3]
    assert crf.select(*arguments, [1, 1], distances, 0.5, 0.5) == [0, 2]
    assert crf.select(*arguments, [2, 2], distances, 0.5, 0.5) == [0, 1, 2, 3]
    assert crf.match(distances, arguments[1], 0, "classic").tolist() == [0, 1, 0, 3]


EDGES = np.array([[0, 1], [1, 2], [2, 3], [4, 5]])  # two videos: a row of four superpixels, and a pair
MOTION = np.array([[0, 0], [0.5, 0], [0.5, 1], [0, 0], [0, 0], [0.3, 0.4]])
COUNTS = np.array([[2, 0], [1, 1], [0, 2], [0, 1], [2, 0], [0, 2]], np.int32)
ALPHA, HOPS, DECAY, GAMMA, DIRICHLET = 0.8, 2, 1.5, 1.3, 0.7


def canonical(labels):
    return tuple(list(dict.fromkeys(labels)).index(label) for label in labels)


def joint(links, classes):
    """Written out from the generative story, one draw at a time."""
    probability, tables, words = 1.0, Counter(), Counter()
    for node, target in enumerate(links):
        probability *= ALPHA if node == target else math.exp(-math.dist(MOTION[node], MOTION[target]) / DECAY)
    for dish in dict(zip(tables_of(np.array(links)), classes, strict=True)).values():
        probability *= (tables[dish] or GAMMA) / (tables.total() + GAMMA)
        tables[dish] += 1
    for dish, counts in zip(classes, COUNTS, strict=True):
        for word in np.repeat([0, 1], counts):
            probability *= (words[dish, word] + DIRICHLET) / (words[dish, 0] + words[dish, 1] + 2 * DIRICHLET)
            words[dish, word] += 1
    return probability


def test_gibbs_frequencies_match_the_exact_posterior():
    allowed = [
        [other for other in range(6) if abs(other - node) <= HOPS and (other < 4) == (node < 4)] for node in range(6)
    ]
    exact, partitions = (
        Counter(),
        {n: {canonical(each) for each in itertools.product(range(n), repeat=n)} for n in range(2, 7)},
    )
    for links in itertools.product(*allowed):
        tables = tables_of(np.array(links))
        for dishes in partitions[tables.max() + 1]:
            classes = [dishes[table] for table in tables]
            exact[canonical(tables.tolist()), canonical(classes)] += joint(links, classes)
    prior = link_prior(EDGES, MOTION, ALPHA, HOPS, DECAY)
    chain, seen, sweeps = Chain(prior, COUNTS, GAMMA, DIRICHLET, Known(), 0), Counter(), 40_000
    for sweep in range(sweeps):
        chain.sweep()
        seen[canonical(chain.tables.tolist()), canonical(chain.dishes.tolist())] += 1
        if sweep < 50:
            expected = joint(prior.targets[chain.links.places].tolist(), chain.dishes.tolist())
            assert chain.log_probability() == pytest.approx(math.log(expected), abs=1e-4)
    expected = np.array(list(exact.values())) / exact.total() * sweeps
    observed, common = np.array([seen[state] for state in exact]), expected > 10
    assert seen.keys() <= exact.keys() and common.sum() > 300
    assert (
        np.mean((observed - expected)[common] ** 2 / expected[common]) < 1.4
    )  # chi-squared for each state; 1 if exact


def test_classes_are_counted_from_the_data():
    random = np.random.default_rng(0)
    true = random.integers(12, size=400)
    looks = unit(unit(random.normal(size=(12, 256)))[true] + 0.8 * unit(random.normal(size=(400, 256))))
    assert canonical(find_classes(looks, np.ones(400), Known(), 0.42).tolist()) == canonical(true.tolist())
    for count in (1, 5, 20):
        assert len(set(find_classes(looks, np.ones(400), Known(), 0.42, count))) == count
    known = Known(np.array([7]), looks[true == 3].sum(0, keepdims=True), np.array([np.sum(true == 3)]))
    assert np.array_equal(find_classes(looks, np.ones(400), known, 0.42) == 0, true == 3)


def test_streams_that_are_only_a_little_nearer_than_the_mean_keep_their_own_ids():
    distances = np.array([[0.2, 0.6, 0.8], [0.6, 0.2, 0.8], [0.8, 0.8, 0.2]])
    assert crf.match(distances, np.arange(3), 0, "classic").tolist() == [0, 0, 2]
