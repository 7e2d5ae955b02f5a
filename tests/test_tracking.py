"""The parts of `hybrid` that need no network, on made-up candidates."""

import numpy as np
import pytest

from coseg.methods.base import Known
from coseg.methods.classes import find_classes
from coseg.methods.embedding import EMBEDDING
from coseg.methods.hybrid.classing import METRIC, widened, with_vote
from coseg.methods.hybrid.describing import PARTS, distinctness
from coseg.methods.hybrid.tracker import track
from coseg.methods.hybrid.tracklets import Candidate
from coseg.vision.background import _quantile
from coseg.vision.masks import Mask, union
from coseg.vision.regions import components, within
from coseg.vision.vectors import unit


def painted(mask, shape=(40, 50)):
    image = np.zeros(shape, bool)
    image[within(mask.box)] = mask.pixels
    return image


@pytest.mark.parametrize("seed", range(5))
def test_masks_agree_with_whole_images(seed):
    random = np.random.default_rng(seed)
    first, second = (Mask.of(random.random((12, 15)) < 0.6, *random.integers(5, 15, 2).tolist()) for _ in range(2))
    one, other = painted(first), painted(second)
    assert first.overlap(second) == (one & other).sum()
    assert first.share_inside([second]) == (one & other).sum() / one.sum()
    assert np.allclose(first.centre, np.argwhere(one).mean(0)[::-1] + 0.5)
    assert np.array_equal(painted(union([first, second])), one | other)
    assert np.array_equal(first.logits_in((0, 0, 50, 40), (40, 50)) > 0, one)
    assert np.array_equal(painted(first.shifted(np.array([3, -2]))), np.roll(one, (-2, 3), (0, 1)))


def test_quantiles_agree_with_sorting():
    images = np.random.default_rng(0).integers(0, 256, (21, 8, 8), np.uint8)
    for share in (0.1, 0.5, 0.89):
        assert np.array_equal(_quantile(list(images), share), np.sort(images, axis=0)[int(share * 21)])


@pytest.mark.parametrize("splitting", [True, False])
def test_two_that_cross_as_one_blob_keep_their_courses(splitting):
    pictures = {}
    for index in range(30):
        image = np.zeros((60, 140), bool)
        image[20:28, 5 + 4 * index : 17 + 4 * index] = image[25:33, 121 - 4 * index : 133 - 4 * index] = True
        pictures[index] = [Candidate(Mask.of(blob)) for blob in components(image)]
    chains = track(pictures, np.zeros(30), 10, splitting)
    whole = [(chain[0].mask.box[0], chain[29].mask.box[0]) for chain in chains if len(chain) == 30]
    assert (whole == [(5, 121), (121, 5)]) == splitting


def test_nothing_is_tracked_from_one_burst_to_the_next():
    pictures = {index: [Candidate(Mask.filling((0, 0, 9, 9)))] for index in range(6)}
    assert [sorted(chain) for chain in track(pictures, np.repeat([0, 1], 3), 10)] == [[0, 1, 2], [3, 4, 5]]


def embedding(*values):
    return np.pad(unit(np.array(values, np.float32)), (0, EMBEDDING - len(values)))


@pytest.mark.parametrize(
    ("other", "label", "classes"), [((1, 0, 1), 0, 1), ((1, 0, 1), 2, 2), ((1, 0, 3), 0, 2), ((1, 0, 3), 1, 1)]
)
def test_the_detectors_label_is_a_vote(other, label, classes):
    vectors = np.array([with_vote(embedding(1, 1), 1, 1, 0.3), with_vote(embedding(*other), label, 1, 0.3)])
    assert len(set(find_classes(vectors, np.ones(2), widened(Known()), 0.4, metric=METRIC))) == classes


def test_a_class_of_format_1_takes_tracks_that_have_votes():
    known = widened(Known(np.array([7]), embedding(1, 1)[None], np.ones(1)))
    assert find_classes(with_vote(embedding(1, 0.8), 1, 1, 0.3)[None], np.ones(1), known, 0.4, metric=METRIC) == [0]


def test_objects_of_one_material_count_for_less():
    def parts(spread):
        return np.column_stack([np.full(PARTS, np.sqrt(1 - spread)), np.sqrt(spread) * np.eye(PARTS)])

    assert distinctness(parts(0.3)) < 0.8 < 0.99 < distinctness(parts(0.5))


@pytest.mark.parametrize(("at_edge", "lasting"), [(True, 1), (False, 2)])
def test_parts_that_enter_one_by_one_are_not_split_for_ever(at_edge, lasting):
    """A car's bonnet and roof come in as two blobs, and then join. Away from the edge, those are two individuals."""

    def blob(left, right, **more):
        return Candidate(Mask.of(np.ones((20, right - left), bool), left, 10), **more)

    pictures = {n: [blob(24 + 2 * n, 44 + 2 * n), blob(2 * n, 20 + 2 * n, at_edge=at_edge)] for n in range(5)}
    pictures |= {n: [blob(2 * n, 44 + 2 * n)] for n in range(5, 15)}
    assert sum(14 in chain for chain in track(pictures, np.zeros(15), 5, splitting=True)) == lasting
