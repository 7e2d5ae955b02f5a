"""A track's confidence in each frame."""

from collections import Counter

import numpy as np
import pandas
import pytest
from scenes import GREEN, RED, track_of

import coseg
from coseg.result.measures import measure
from coseg.result.runs import Runs

FRAMES = 300
TOUCH, JUMP, GAP = 40, 255, range(100, 110)  # the jump is at the last frame of a block


@pytest.fixture
def result(quick, tmp_path):
    video = np.full((FRAMES, 40, 48, 3), 90, np.uint8)
    for index, picture in enumerate(video):
        left, top = 2 + index // 2 % 8, 12 if index == TOUCH else 28
        picture[2:12, left : left + (25 if index == JUMP else 10)] = 255, 0, 0
        if index not in GAP:
            picture[top : top + 10, left : left + 10] = 0, 255, 0
    return coseg.segment({"v": video}, tmp_path / "out", png=False)


def lowered(result, track):
    """The share of its confidence that is left, in each frame where that is not all."""
    rows = result.frame_confidence("v")
    rows = rows[rows["track"] == track.id]
    assert len(rows) == result.record.tracks[track.id].length
    return {index: round(value / track.confidence, 2) for index, _, value in rows.tolist() if value != track.confidence}


def test_it_falls_at_contact_jumps_and_gaps(result, tmp_path):
    red, green = track_of(result, "v", RED), track_of(result, "v", GREEN)
    assert lowered(result, red) == {TOUCH: 0.5, JUMP - 1: 0.5, JUMP: 0.5, JUMP + 1: 0.5}
    assert lowered(result, green) == {TOUCH: 0.5, 98: 0.85, 99: 0.7, 110: 0.7, 111: 0.85}
    assert [box.confidence for index in (TOUCH, 41) for box in result.boxes["v"][index]] == [0.45, 0.35, 0.9, 0.7]
    result.export("csv", tmp_path / "csv")
    rows = pandas.read_csv(tmp_path / "csv" / "objects.csv")
    assert rows.frame_confidence.tolist() == result.frame_confidence("v")["confidence"].tolist()
    assert set(rows.confidence) == {0.9, 0.7}


def test_it_follows_edits(result):
    red, green = track_of(result, "v", RED), track_of(result, "v", GREEN)
    result.drop_tracks(green.id)
    result.delete_frames(red.id, JUMP, JUMP)
    assert lowered(result, red) == {JUMP - 2: 0.85, JUMP - 1: 0.7, JUMP + 1: 0.7, JUMP + 2: 0.85}
    result.undo()
    result.undo()
    result.join(red.id, green.id)
    assert TOUCH not in lowered(result, result.tracks[0])


@pytest.mark.parametrize("shape", [(1, 9), (9, 1), (7, 11)])
def test_measures_on_runs_equal_those_on_pixels(shape):
    for image in np.random.default_rng(0).integers(0, 4, (10, *shape)) * (np.arange(10) > 0)[:, None, None]:
        expected = Counter((label, label) for label in image.ravel().tolist() if label)
        for own in (image, image.T):
            pairs = zip(own[1:].ravel().tolist(), own[:-1].ravel().tolist(), strict=True)
            expected.update((min(pair), max(pair)) for pair in pairs if 0 < min(pair) < max(pair))
        assert {(first, second): pixels for _, first, second, pixels in measure([Runs.of(image)]).tolist()} == expected
