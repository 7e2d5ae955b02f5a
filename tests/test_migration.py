"""Results of format 1. `results/1-edited` has two videos, added one by one, an added object and six edits."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scenes import GREEN, RED, assert_files_follow, colour_mask, paint, track_of

import coseg
from coseg.pipeline.rerun import Changes

RESULTS = Path(__file__).parent / "results"


@pytest.fixture
def old(tmp_path):
    return coseg.load(shutil.copytree(RESULTS / "1-edited", tmp_path / "old"))


def rows(result):
    return [(row["video"], row["class"], row["frames"], row["reviewed"]) for row in result.table()]


def test_a_result_of_format_1_opens_whole(tmp_path):
    result = coseg.load(shutil.copytree(RESULTS / "1", tmp_path / "old"))
    assert rows(result) == [("a", "ring", 4, True)]
    (picture,) = result.pictures("a", [3])
    assert np.array_equal(result.masks["a"][3], colour_mask(picture, RED))
    result.undo()
    assert len(result.tracks) == 2
    assert_files_follow(result)


def test_edits_added_objects_and_history_are_kept(old):
    assert rows(old) == [
        ("a", "ring", 5, True),
        ("a", "leaf", 4, False),
        ("b", "leaf", 4, False),
        ("a", "block", 6, False),
    ]
    assert_files_follow(old)  # the files that format 1 drew
    assert old.record.embedding_models == ["facebook/dinov2-with-registers-small"]
    assert [entry.named_by for entry in old.classes] == ["user", None, "user", None, "user"]
    before = old.tracks, old.classes, old.videos
    undone = [old.undo() for _ in range(6)]
    assert undone[2:] == ["add an object", "move tracks", "delete frames of track 1", "rename class 1"]
    assert rows(old)[:2] == [("a", "class 1", 6, False), ("a", "class 2", 4, False)] and not old.tracks[0].deleted
    assert_files_follow(old)
    assert [old.redo() for _ in range(6)] == undone[::-1] and (old.tracks, old.classes, old.videos) == before
    assert json.loads((old.path / "result.json").read_text())["format_version"] == 2


def test_it_has_confidences_and_knows_its_deleted_frames(old, tmp_path):
    ring, block = old.tracks[0], old.tracks[-1]
    assert [box.confidence for index in (1, 5) for box in old.boxes["a"][index] if box.track == ring.id] == [0.63, 0.9]
    assert (old.frame_confidence("a")["track"] == block.id).sum() == 6
    old.export("yolo", tmp_path / "set")
    assert sorted(path.stem[-1] for path in (tmp_path / "set").glob("labels/train/a_*")) == list("01345")


def test_it_can_be_added_to_and_applied(old, quick, tmp_path):
    new = paint([(RED, 20, range(3))], 3)
    applied = coseg.apply(old, {"new": new}, tmp_path / "applied")
    assert rows(applied) == [("new", "ring", 3, False)]
    grown = coseg.segment({"a": np.array(list(old.pictures("a"))), "new": new}, old.path)
    assert grown.changes == Changes(added=("new",), kept=("a", "b")) and not grown.failed
    assert rows(grown) == [*rows(old), ("new", "ring", 3, False)]
    grown.move(track_of(grown, "b", GREEN).id, "ring")
    assert_files_follow(grown)
