import numpy as np
import pytest
from scenes import BLUE, GREEN, PAINTED, assert_files_follow, colour_mask, command, paint, paint_videos, track_of

import coseg
from coseg import UsageError
from coseg.result.embeddings import class_model


def test_a_suggestion_is_no_track(suggesting):
    still, moving = sorted(suggesting.suggestions, key=lambda each: each.video)
    green = track_of(suggesting, "b", GREEN).class_id
    assert (still.video, still.kind, still.class_id, still.confidence) == ("a", "still", green, 0.7)
    assert (still.first_frame, still.last_frame, still.frame, still.box) == (3, 8, 6, (14, 26, 38, 42))
    assert (moving.video, moving.kind, moving.class_id) == ("b", "movement", None)
    assert (suggesting.n_classes, len(suggesting.tracks), class_model(suggesting)["counts"].sum()) == (2, 3, 3)
    assert not suggesting.masks["a"][5][26:].any() and not suggesting.instances["b"][0][26:].any()
    assert_files_follow(suggesting)


def test_a_run_names_unexplained_movement(tmp_path):
    paint_videos(tmp_path / "in", PAINTED)
    said = command("run", "in", "-o", "out", painter=True, cwd=tmp_path, PAINTER_SUGGESTS="1")
    assert "no track explains in b (1)" in said and "coseg suggestions" in said and "--accept" in said
    (row,) = (line.split() for line in command("suggestions", "out", cwd=tmp_path).splitlines() if "movement" in line)
    assert row[1:7] == ["b", "movement", "-", "0.500", "0-9", "4,26,28,42@1"] and (tmp_path / row[7]).is_file()


def test_accepting_and_dismissing_can_be_undone(suggesting):
    before = suggesting.suggestions
    still, moving = sorted(before, key=lambda each: each.video)
    command("edit", suggesting.path, "--accept", "all", "--dismiss", still.id)
    result = coseg.load(suggesting.path)
    assert not result.suggestions and result.n_classes == 3 and len(result.tracks) == 4
    assert track_of(result, "b", BLUE).id == moving.id
    assert np.array_equal(result.masks["b"][0] == 3, colour_mask(paint(PAINTED["b"])[0], BLUE))
    assert_files_follow(result)
    with pytest.raises(UsageError, match="no open suggestion"):
        result.accept(still.id)
    result.undo()
    assert result.suggestions == before and result.n_classes == 2
    assert_files_follow(result)


def test_a_suggestion_follows_its_class(suggesting):
    (still,) = (each for each in suggesting.suggestions if each.class_id)
    other = 3 - still.class_id
    suggesting.drop(still.class_id)
    assert [each.kind for each in suggesting.suggestions] == ["movement"]
    suggesting.undo()
    suggesting.merge(other, still.class_id)
    suggesting.accept(still.id)
    assert track_of(suggesting, "a", GREEN).class_id == other


def test_still_is_a_flag_of_apply_and_is_not_inherited(quick, tmp_path, monkeypatch):
    monkeypatch.setenv("PAINTER_SUGGESTS", "1")
    videos = paint_videos(tmp_path / "in", {"a": PAINTED["a"]})
    learned = coseg.segment(videos, tmp_path / "learned", still=True, objects=3, region=(0, 0, 60, 48), seed=5)
    applied = coseg.apply(learned, videos, tmp_path / "plain")
    assert [applied.options[name] for name in ("still", "objects", "region", "seed")] == [False, None, None, 5]
    assert [each.class_id for each in applied.suggestions] == [track_of(learned, "a", GREEN).class_id]
    flags = "--still", "--objects", 2, "--region", "0,0,64,48"
    command("apply", learned.path, *videos, "-o", tmp_path / "still", *flags, painter=True)
    assert len(coseg.load(tmp_path / "still").tracks) == 2
