"""Each solver against brute force."""

import itertools
import math
from collections import Counter
from functools import cache

import numpy as np
import pytest

from coseg.methods.base import Known
from coseg.methods.classes import find_classes
from coseg.methods.ddcrp.gibbs import Chain
from coseg.methods.ddcrp.menu import new_menu, serve
from coseg.methods.ddcrp.prior import link_prior, tables_of
from coseg.methods.ddcrp.split_merge import split_or_merge
from coseg.methods.stitching import stitch
from coseg.methods.streams import crf
from coseg.methods.streams.objects import group_objects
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
    assert group_objects(distances, arguments[1]).tolist() == [0, 1, 0, 3]


EDGES = np.array([[0, 1], [1, 2], [2, 3], [4, 5]])  # two videos: a row of four superpixels, and a pair
MOTION = np.array([[0, 0], [0.5, 0], [0.5, 1], [0, 0], [0, 0], [0.3, 0.4]])
COUNTS = np.array([[2, 0], [1, 1], [0, 2], [0, 1], [2, 0], [0, 2]], np.int32)
ALPHA, HOPS, DECAY, GAMMA, DIRICHLET = 0.8, 2, 1.5, 1.3, 0.7
EARLIER = Known(np.array([7]), np.array([[3.0, 1.0]]), np.array([2]))  # a class that `apply` hands down


def canonical(labels):
    return tuple(list(dict.fromkeys(labels)).index(label) for label in labels)


def joint(links, classes, known):
    """Written out from the generative story, one draw at a time."""
    probability, tables, words = 1.0, Counter(), Counter()
    for dish in range(len(known)):
        tables[dish], (words[dish, 0], words[dish, 1]) = known.counts[dish], known.sums[dish]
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


@cache
def partitions(count):
    if not count:
        return [()]
    return [(*each, label) for each in partitions(count - 1) for label in range(max(each, default=-1) + 2)]


def state(tables, classes, known):
    return canonical(tables), canonical([*range(len(known)), *classes])


def posterior(all_links, known):
    exact = Counter()
    for links in all_links:
        tables = tables_of(np.array(links))
        for dishes in partitions(len(known) + tables.max() + 1):
            classes = [dishes[len(known) + table] for table in tables]
            exact[state(tables.tolist(), classes, known)] += joint(links, classes, known)
    return exact


def assert_frequencies(seen, exact, fewest_states):
    expected = np.array(list(exact.values())) / exact.total() * seen.total()
    observed, common = np.array([seen[each] for each in exact]), expected > 10
    assert seen.keys() <= exact.keys() and common.sum() > fewest_states
    assert np.mean((observed - expected)[common] ** 2 / expected[common]) < 1.4  # chi-squared a state; 1 if exact


@pytest.mark.parametrize(("known", "sweeps", "states"), [(Known(), 40_000, 300), (EARLIER, 15_000, 200)])
def test_gibbs_frequencies_match_the_exact_posterior(known, sweeps, states):
    allowed = [
        [other for other in range(6) if abs(other - node) <= HOPS and (other < 4) == (node < 4)] for node in range(6)
    ]
    prior = link_prior(EDGES, MOTION, ALPHA, HOPS, DECAY)
    chain, seen, constants = Chain(prior, COUNTS, GAMMA, DIRICHLET, known, 0), Counter(), []
    for sweep in range(sweeps):
        chain.sweep(moves=3)
        seen[state(chain.tables.tolist(), chain.dishes.tolist(), known)] += 1
        if sweep < 50:
            expected = joint(prior.targets[chain.links.places].tolist(), chain.dishes.tolist(), known)
            constants.append(chain.log_probability() - math.log(expected))
    assert constants == pytest.approx([constants[0] if len(known) else 0] * 50, abs=1e-4)
    assert_frequencies(seen, posterior(itertools.product(*allowed), known), states)


@pytest.mark.parametrize("known", [Known(), EARLIER])
def test_splits_and_merges_alone_match_the_exact_posterior(known):
    random, words = np.random.default_rng(0), COUNTS.astype(np.int64)
    menu, dishes, seen = new_menu(COUNTS, known, GAMMA, DIRICHLET), np.zeros(6, np.int64), Counter()
    serve(menu, 0, words.sum(0), 6, 1)
    for _ in range(10_000):
        split_or_merge(menu, words, dishes, 30, random)
        seen[state(range(6), dishes.tolist(), known)] += 1
    assert_frequencies(seen, posterior([range(6)], known), 120)


def test_a_split_finds_a_class_that_no_one_table_can_pay_for():
    counts = np.repeat(np.int32([[6, 2], [2, 6]]), 200, axis=0)
    prior = link_prior(np.zeros((0, 2), int), np.zeros((400, 2)), 1.0, 1, 1.0)
    chain = Chain(prior, counts, 1e-9, 2.0, Known(), 0)
    chain.sweep(moves=0)
    assert len(set(chain.dishes)) == 1
    for _ in range(5):
        chain.sweep()
    assert np.mean(chain.dishes[:200] != chain.dishes[200:]) > 0.75


def test_classes_are_counted_from_the_data():
    random = np.random.default_rng(0)
    true = random.integers(12, size=400)
    embeddings = unit(unit(random.normal(size=(12, 256)))[true] + 0.8 * unit(random.normal(size=(400, 256))))
    assert canonical(find_classes(embeddings, np.ones(400), Known(), 0.42).tolist()) == canonical(true.tolist())
    for count in (1, 5, 20):
        assert len(set(find_classes(embeddings, np.ones(400), Known(), 0.42, count))) == count
    known = Known(np.array([7]), embeddings[true == 3].sum(0, keepdims=True), np.array([np.sum(true == 3)]))
    assert np.array_equal(find_classes(embeddings, np.ones(400), known, 0.42) == 0, true == 3)


def test_a_stream_joins_a_class_by_its_mean_distance_and_with_none_of_its_own_video():
    distances = np.array([[0, 0.5, 0.9], [0.5, 0, 1.2], [0.9, 1.2, 0]])
    assert group_objects(distances, np.arange(3)).tolist() == [0, 0, 2]
    assert group_objects(distances, np.array([0, 0, 1])).tolist() == [0, 1, 0]


def test_the_cheapest_links_are_stitched_first_and_each_end_once():
    links = [(3.0, "a", "c"), (1.0, "b", "c"), (2.0, "b", "d"), (4.0, "a", "d"), (5.0, "c", "e")]
    assert stitch("abcdef", links) == [["a", "d"], ["b", "c", "e"], ["f"]]
