import json
from dataclasses import replace

import pytest
from scenes import BLUE, GREEN, RED, command, track_of

import coseg
from coseg import UsageError
from coseg.pipeline.hint_file import read_hints

CLEAN = "video,frame,time,x,y,left,top,right,bottom,class\nlawn,3,,10.5,20,,,,,犬\npark,,1.5,,,1,2,30,40,background\n"
ROWS = [
    {"video": "lawn", "frame": 3, "x": 10.5, "y": 20, "class": "犬"},
    {"video": "park", "time": 1.5, "left": 1, "top": 2, "right": 30, "bottom": 40, "class": "Background"},
]


def read(tmp_path, content):
    (tmp_path / "hints").write_bytes(content if isinstance(content, bytes) else content.encode())
    return [replace(hint, where="") for hint in read_hints(tmp_path / "hints")]


@pytest.mark.parametrize(
    "content",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,,,,,,,,\r\n",
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t").replace("\n", "\r"),
        "\n" + CLEAN.replace(",", ", ").replace("video", "Video").replace("1.5", "0:01.5"),
        CLEAN.replace("class\n", "class,note\n").replace("lawn,3", '"lawn",3.0'),
        "sep=;\nHints, by video;;\n\n" + CLEAN.replace(",", ";"),
        "Hints,pond,2024\n" + CLEAN,
        '[draft] "hints" by video, class\n' + CLEAN,
        json.dumps(ROWS, indent=1),
    ],
)
def test_files_as_they_are_saved(tmp_path, content):
    clean = read(tmp_path, CLEAN)
    assert [(hint.place, hint.name) for hint in clean] == [((10.5, 20), "犬"), ((1, 2, 30, 40), None)]
    assert read(tmp_path, content) == clean


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("1.5", "soon"), "line 3: time is 'soon'"),
        (CLEAN.replace("lawn,3,", "lawn,3,1"), "line 2: give either a frame or a time"),
        (CLEAN.replace("10.5,20", "10.5,"), "line 2: give either a point"),
        (CLEAN.replace("犬", "dog, brown"), "line 2: there are more cells"),
        (CLEAN.replace("10.5", '"1,050"'), "line 2: x 1,050 may have"),
        (CLEAN.replace("class", "kind"), "line 1: the header needs"),
        (json.dumps([ROWS[0], {"video": "a"}], indent=1), "line 9: give a video"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        (CLEAN.replace("10.5,20", "0.33,0.6"), "line 2: .* give pixels"),
        ("title\n" + CLEAN.replace("1,2,30,40", "0,0.2,1,1"), "line 4: .* give pixels"),
        ("", "no hints"),
    ],
)
def test_a_bad_row_is_named_by_its_line(tmp_path, content, words):
    with pytest.raises(UsageError, match=words):
        read(tmp_path, content)


def test_one_hint_names_a_class_everywhere(painted, painter, tmp_path):
    (hints := tmp_path / "hints.csv").write_text(
        "video,frame,time,x,y,left,top,right,bottom,class\nc.mkv,2,,7,21,,,,,ring\nb,,0.1,,,4,26,28,42,background\n"
    )
    sources = [video.source for video in painted.videos]
    for _ in range(2):
        command("run", *sources, "-o", tmp_path / "out", "--hints", hints, painter=True)
    result = coseg.load(tmp_path / "out")
    assert result.record.classes[track_of(result, "a", RED).class_id].name == "ring"
    assert result.tracks_in["b"] == [track_of(painted, "b", GREEN)] and len(result.record.history) == 1
    result.undo()
    assert track_of(result, "b", BLUE)


def test_names_that_differ_in_case_are_one_class(painted, painter, tmp_path):
    (hints := tmp_path / "hints.csv").write_text("video,frame,x,y,class\nc,2,7,21,Ring\nc,3,9,21,ring\na,0,3,5,RING\n")
    result = coseg.segment(painted.video("a").source, painted.path, hints=hints)
    assert result.tracks_in.keys() == painted.tracks_in.keys() and len(result.tracks) == 5
    assert sorted(row["video"] for row in result.table() if row["class"] == "Ring") == ["a", "c"]
    assert result.n_classes == 3


@pytest.mark.parametrize(("row", "words"), [("z,0,1,1", "not among"), ("a,12,1,1", "frame 12"), ("a,0,64,1", "64x48")])
def test_a_hint_that_fits_no_frame_stops_the_run_early(painted, painter, tmp_path, row, words):
    (hints := tmp_path / "hints.csv").write_text(f"video,frame,x,y,class\n{row},ring\n")
    with pytest.raises(UsageError, match=f"line 2: .*{words}"):
        coseg.segment(painted.video("a").source, tmp_path / "out", hints=hints)


def test_a_hint_on_a_missed_object_adds_it(demo_copy, tmp_path):
    (cup,) = demo_copy.boxes["yard"][0]
    demo_copy.drop_tracks(cup.track)
    (hints := tmp_path / "hints.json").write_text(
        json.dumps(
            [
                {
                    "video": "yard",
                    "frame": 0,
                    "class": "cup",
                    **{side: getattr(cup, side) for side in ("left", "top", "right", "bottom")},
                }
            ]
        )
    )
    result = coseg.segment([video.source for video in demo_copy.videos], demo_copy.path, hints=hints)
    assert sorted((row["video"], row["frames"]) for row in result.table() if row["class"] == "cup") == [
        ("park", 48),
        ("yard", 48),
    ]
