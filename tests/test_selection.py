"""Which frames a data set holds: a real object is never taught as background."""

import json
from collections import defaultdict
from itertools import count

import numpy as np
import pytest
from scenes import BLUE, GREEN, PAINTED, RED, command, paint, track_of

import coseg
from coseg import UsageError
from coseg.export.splitting import choose_validation

ALL = list(range(12))
WITHOUT_BLUE = [3, 4, 5, 6, 7, 10, 11]  # in b


@pytest.fixture
def export(tmp_path):
    """Gives the exported frames of each video, and the notes as one text."""
    numbers = count()

    def frames(result, **options):
        notes = result.export("coco", folder := tmp_path / f"set-{next(numbers)}", **options)
        found = defaultdict(list)
        for image in json.loads((folder / "annotations.json").read_text())["images"]:
            _, video, name = image["file_name"].split("/")
            found[video].append(int(name[:5]))
        return found, "\n".join(notes)

    return frames


def test_open_suggestions(suggesting, export):
    frames, notes = export(suggesting)
    assert frames == {"a": [0, 1, 2, 9, 10, 11], "b": WITHOUT_BLUE, "c": ALL, "nothing": ALL}
    assert "left out 11 frames that hold an open suggestion" in notes
    assert export(suggesting, keep_incomplete=True)[0] == dict.fromkeys(PAINTED, ALL)
    assert export(suggesting, classes=[track_of(suggesting, "a", RED).class_id])[0] == dict.fromkeys(PAINTED, ALL)
    first, second = suggesting.suggestions
    suggesting.accept(first.id)
    suggesting.dismiss(second.id)
    assert export(suggesting)[0] == dict.fromkeys(PAINTED, ALL)


@pytest.mark.parametrize(
    ("kind", "pattern"),
    [("yolo", "images/*/*"), ("ytvis", "JPEGImages/*/*"), ("cvat", "*/*/*/*"), ("davis", "J*/*/*/*")],
)
def test_every_data_set_format_leaves_them_out(suggesting, tmp_path, kind, pattern):
    suggesting.export(kind, tmp_path / "set")
    assert len(list((tmp_path / "set").glob(pattern))) == 48 - 11


def test_objects_hidden_by_min_videos(painted, quick, export):
    result = coseg.segment([video.source for video in painted.videos], painted.path, min_videos=2)
    frames, notes = export(result)
    assert frames["b"] == WITHOUT_BLUE and "5 frames that hold an object hidden by --min-videos" in notes


def test_deleted_masks_but_not_dropped_tracks(painted, export):
    red, blue = track_of(painted, "a", RED).id, track_of(painted, "b", BLUE).id
    painted.delete_frames(red, 2, 3)
    painted.delete_frames(red, 9, 9)
    painted.delete_frames(blue, 0, 11)
    later = painted.cut(red, 6)
    frames, notes = export(painted)
    assert frames["a"] == [0, 1, 4, 5, 6, 7, 8, 10, 11] and frames["b"] == WITHOUT_BLUE
    assert "8 frames from which a track's mask was deleted" in notes
    painted.drop_tracks(later)
    assert export(painted)[0]["a"] == [0, 1, *range(4, 12)]


def test_a_data_set_with_no_label_is_refused(painted, tmp_path):
    for track in painted.tracks:
        painted.delete_frames(track.id, 0, 11) if track.video != "b" else painted.drop_tracks(track.id)
    with pytest.raises(UsageError, match=r"no labelled frame is left.*keep_incomplete=True"):
        painted.export("yolo", tmp_path / "set")
    assert not (tmp_path / "set").exists()


def test_reviewed_means_that_someone_has_looked(painted, export):
    with pytest.raises(UsageError, match=r"nothing .* is marked as reviewed"):
        export(painted, reviewed=True)
    painted.mark_reviewed(track_of(painted, "c", RED).id)
    assert export(painted, reviewed=True)[0] == {"c": ALL[2:]}
    command("edit", painted.path, "--reviewed-video", "nothing", "--reviewed-video", "c")
    assert export(coseg.load(painted.path), reviewed=True)[0] == {"c": ALL, "nothing": ALL}


def test_near_duplicates(quick, tmp_path, export):
    video = paint([(RED, 4, range(12)), (GREEN, 26, [8])], size=(256, 192))[[0, 0, 0, 1, 4, 4, 4, 8, 8]]
    video[5:7, 24:] = 130  # the light changes, and the object stays
    frames, notes = export(coseg.segment({"v": video}, tmp_path / "out"), drop_duplicates=True)
    assert frames["v"] == [0, 4, 5, 7] and "5 near-duplicate frames" in notes


def test_the_split_has_the_asked_share_of_frames_and_covers_the_classes():
    # One short video has a single class; each class is in two of the others or more.
    kinds = [[0], [0, 1, 2], [3, 4], [0, 1], [2, 3], [4, 1], [0, 2, 3]]
    holds = np.array([np.isin(range(5), own) for own in kinds])
    chosen = choose_validation(np.array([90, 100, 100, 170, 180, 180, 180]), holds, 0.2)
    assert np.flatnonzero(chosen).tolist() == [1, 2]


def test_the_split_of_many_videos():
    random = np.random.default_rng(0)
    frames, holds = random.integers(10, 900, 300), random.random((300, 20)) < 0.05
    chosen = choose_validation(frames, holds, 0.2)
    assert frames[chosen].sum() / frames.sum() == pytest.approx(0.2, abs=0.01)
    assert holds[chosen].any(0).all() and holds[~chosen].any(0).all()
