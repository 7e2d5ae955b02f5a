"""When SAM's memory is believed. A stand-in gives its answers."""

import numpy as np
import pytest

from coseg.methods.base import Clip
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.following import Follower, complete
from coseg.methods.hybrid.settings import BALANCED
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet
from coseg.methods.records import pack
from coseg.vision.background import Background
from coseg.vision.masks import Mask

GROUND = np.full((120, 160, 3), 120, np.uint8)
RED, BLUE = (200, 30, 30), (30, 30, 200)


def followed(monkeypatch, colours, predicted_iou=0.9, shot=None):
    """The pictures in which a square of these colours is followed, and how often SAM was asked."""
    pictures, asked = np.repeat(GROUND[None], len(colours), axis=0), []
    pictures[:, 50:60, 70:80] = np.array(colours)[:, None, None]
    square = Mask.filling((70, 50, 80, 60))
    monkeypatch.setattr(Follower, "view", lambda *_: None)
    monkeypatch.setattr(Follower, "remember", lambda *_, **__: None)
    monkeypatch.setattr(Follower, "find", lambda *_: asked.append(1) or Candidate(square, predicted_iou=predicted_iou))
    tracklet = Tracklet(Source.SALIENCY, {0: Candidate(square)})
    complete(Context(Clip(list(pictures), 1.0, shot=shot or {}), None, BALANCED), tracklet, [])
    return tracklet.indices, len(asked)


def test_what_has_other_colours_is_not_the_object(monkeypatch):
    assert followed(monkeypatch, [RED, RED, BLUE, RED])[0] == [0, 1, 3]


@pytest.mark.parametrize(("predicted_iou", "indices"), [(0.02, [0]), (0.5, [0, 1, 2])])
def test_a_mask_that_sam_disowns_is_not_taken(monkeypatch, predicted_iou, indices):
    assert followed(monkeypatch, [RED] * 3, predicted_iou)[0] == indices


def test_an_object_at_rest_before_a_still_camera_needs_no_network(monkeypatch):
    shot = pack(Background(GROUND, np.full(GROUND.shape[:2], 10, np.uint8), False))
    assert followed(monkeypatch, [RED] * 4, shot=shot) == ([0, 1, 2, 3], 0)
    assert followed(monkeypatch, [RED, RED, (180, 30, 30), (180, 30, 30)], shot=shot) == ([0, 1, 2, 3], 1)
