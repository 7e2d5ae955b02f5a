"""Tracklets that overlap or touch, as boxes that move together."""

import numpy as np
import pytest

from coseg.methods.base import Clip
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.merging import is_separate, resolve_overlaps
from coseg.methods.hybrid.painting import paint
from coseg.methods.hybrid.settings import BALANCED
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet
from coseg.models.labels import LABELS
from coseg.vision.masks import Mask

IDS = {name: number for number, name in LABELS.items()}
HORSE_AND_RIDER, RIDER = (20, 10, 120, 90), (55, 10, 85, 55)


@pytest.fixture
def context():
    return Context(Clip([np.zeros((100, 200, 3), np.uint8)] * 3, 1.0), None, BALANCED)


def moving(box, label=None, frames=range(3)):
    mask = Mask.of(np.ones((box[3] - box[1], box[2] - box[0]), bool), *box[:2])
    candidates = {n: Candidate(mask.shifted(np.array([10 * n, 0])), 1.0, IDS.get(label, 0), 0.9) for n in frames}
    return Tracklet(Source.DETECTOR if label else Source.SALIENCY, candidates)


@pytest.mark.parametrize("order", [1, -1])
def test_a_rider_is_cut_out_of_the_mount(context, order):
    horse, rider = moving(HORSE_AND_RIDER, "horse"), moving(RIDER, "person")
    first, second = [horse, rider][::order]
    assert is_separate(context, second, [first])
    resolve_overlaps(context, [first, second])
    for step, labels in enumerate(paint(context, [{horse: 1, rider: 2}])):
        assert (labels[12:53, 57 + 10 * step : 83 + 10 * step] == 2).all()
        assert (labels[58:88, 22 + 10 * step : 118 + 10 * step] == 1).all()


def test_what_is_carried_becomes_part_of_its_owner(context):
    person = moving(RIDER, "person")
    assert not is_separate(context, moving((85, 20, 100, 40)), [person])
    assert person.candidates[0].mask.box == (55, 10, 100, 55)


def test_two_of_a_kind_that_touch_stay_two(context):
    assert is_separate(context, moving((85, 10, 110, 55), "person"), [moving(RIDER, "person")])


def test_one_object_found_twice_is_one_tracklet(context):
    earlier = moving(RIDER, "person", [0, 1])
    assert not is_separate(context, moving((57, 12, 85, 55), "person", [1, 2]), [earlier])
    assert earlier.indices == [0, 1, 2]


def test_one_mask_has_one_owner(context):
    own, strayed = moving(RIDER, "bear"), moving((150, 60, 170, 90), "bear")
    strayed.candidates[0] = own.candidates[0]
    resolve_overlaps(context, [own, strayed])
    assert (own.indices, strayed.indices) == ([0, 1, 2], [1, 2])
