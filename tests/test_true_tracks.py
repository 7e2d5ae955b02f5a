"""True tracks in MOTChallenge's format, and HOTA."""

import json

import pytest
from scenes import GREEN, command, track_of

from coseg import UsageError
from coseg.evaluate.scores import evaluate


def rows_of(result, name):
    return [
        [frame, box.track, box.left + 1, box.top + 1, box.right - box.left, box.bottom - box.top]
        for frame, boxes in enumerate(result.boxes[name], 1)
        for box in boxes
    ]


def write(path, rows, separator=",", head=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(head + "".join(separator.join(map(str, row)) + "\n" for row in rows))
    return path


def test_a_cut_track_costs_association_and_no_detection(painted, tmp_path):
    write(tmp_path / "tracks" / "b" / "gt" / "gt.txt", rows_of(painted, "b"))
    write(tmp_path / "tracks" / "c.txt", rows_of(painted, "c"))
    painted.cut(track_of(painted, "b", GREEN).id, 6)
    scores = json.loads(command("evaluate", painted.path, "--tracks", tmp_path / "tracks", "--json"))
    assert [scores[name] for name in ("det_a", "ass_a", "box_idf1")] == pytest.approx([1, 21 / 27, 21 / 27])
    assert scores["hota"] == pytest.approx((21 / 27) ** 0.5) and scores["by_video"]["c"]["hota"] == 1
    assert scores["class_iou"] is None
    assert evaluate(painted, tracks=tmp_path / "tracks" / "b" / "gt" / "gt.txt").ass_a == pytest.approx(11 / 17)


@pytest.mark.parametrize(("flag", "kind", "det_a"), [(1, 1, 1), (0, 1, 12 / 18), (1, 3, 12 / 18), (0, 7, 1)])
def test_a_found_box_is_excused_only_by_a_distractor(painted_original, tmp_path, flag, kind, det_a):
    green = track_of(painted_original, "a", GREEN).id
    rows = [[*row, *((flag, kind) if row[1] == green else (1, 1)), 1.0] for row in rows_of(painted_original, "a")]
    assert evaluate(painted_original, tracks=write(tmp_path / "a.txt", rows)).det_a == pytest.approx(det_a)


@pytest.mark.parametrize(
    ("separator", "head", "number"),
    [(" ", "", "{}"), ("\t", "\n", "{}.0"), (";", "Tracks 2\nframe;id;x;y;w;h\n", "{},00"), (", ", "\ufeff", '"{}"')],
)
def test_tracks_are_scored_alike_however_they_are_saved(painted_original, tmp_path, separator, head, number):
    rows = [map(number.format, row) for row in rows_of(painted_original, "a")[::-1]]
    assert evaluate(painted_original, tracks=write(tmp_path / "a.txt", rows, separator, head)).hota == 1


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("0,1,5,5,9,9", "line 1: frame is 0; count frames in whole numbers from 1"),
        ("1,1,5,5,9,9\n1,1,6,6,9,9", "line 2: id 1 is in frame 1 twice"),
        ("1,-1,5,5,9,9", "id is -1"),
        ("1,1,5,5", "too few columns"),
        ("1,1,5,5,9,9,0\n2,1,5,5,9,9", "has 6 columns and the first box 7"),
        ("1,1,5,five,9,9", "top is 'five'"),
        ("1,1,5,5,-9,9", "width and height of 0 or more"),
        ("frame,id,left,top,right,bottom\n1,1,5,5,9,9", "given by corners"),
        ("1,1,5,5,9,9,1,3,1", "no box that counts"),
        ("99,1,5,5,9,9", "no box in the frames of a, 1 to 12"),
        ("some words", "holds no boxes"),
    ],
)
def test_unclear_tracks_are_named(painted_original, tmp_path, text, words):
    with pytest.raises(UsageError, match=words):
        evaluate(painted_original, tracks=write(tmp_path / "a.txt", [], head=text))


def test_a_file_of_no_video_is_named(painted_original, tmp_path):
    with pytest.raises(UsageError, match=r"name them as a\.txt"):
        evaluate(painted_original, tracks=write(tmp_path / "gt.txt", rows_of(painted_original, "a")))
