import numpy as np
import pandas
import pytest
from scenes import BLUE, GREEN, RED, assert_files_follow, assert_same_masks, command, lossless, paint, pngs, track_of

import coseg
from coseg import UsageError
from coseg.result.record import VOID, Record


def test_class_edits(painted, painted_original):
    red, green, blue = (track_of(painted, *each).class_id for each in (("a", RED), ("a", GREEN), ("b", BLUE)))
    command("edit", painted.path, "--rename", f"{red}=duck", "--merge", f"duck,{green}", "--drop", blue)
    edited = coseg.load(painted.path)
    assert [(entry.id, entry.name) for entry in edited.classes] == [(red, "duck")]
    assert set(np.unique(edited.masks["b"][0])) == {0, red} and not edited.masks["b"][0][26:].any()
    assert "duck" in (painted.path / "report.html").read_text()
    assert_files_follow(edited)
    command("edit", painted.path, "--undo")
    assert_same_masks(painted.path, painted_original.path)


@pytest.mark.parametrize("by_example", [False, True])
def test_a_split_goes_by_appearance(painted, by_example):
    red, green = track_of(painted, "a", RED), track_of(painted, "a", GREEN)
    painted.merge(red.class_id, green.class_id)
    ids = painted.split(red.class_id, examples=[red.id, green.id]) if by_example else painted.split(red.class_id, 2)
    assert ids == [red.class_id, 4]
    assert track_of(painted, "c", RED).class_id == track_of(painted, "a", RED).class_id
    assert (
        track_of(painted, "b", GREEN).class_id
        == track_of(painted, "a", GREEN).class_id
        != track_of(painted, "a", RED).class_id
    )


def test_track_edits(painted):
    red, green, other = track_of(painted, "a", RED).id, track_of(painted, "a", GREEN).id, track_of(painted, "c", RED).id
    later = painted.cut(red, 6)
    assert [painted.instances["a"][index][4, 2 + 2 * index] for index in (5, 6)] == [red, later]
    painted.join(red, later)
    painted.delete_frames(red, 2, 3)
    assert [bool((mask == red).any()) for mask in painted.instances["a"][:7]] == [1, 1, 0, 0, 1, 1, 1]
    command("edit", painted.path, "--move", f"{green}=goose", "--reviewed", green, "--drop-track", other)
    table = pandas.DataFrame(coseg.load(painted.path).table()).set_index("track")
    assert other not in table.index and table.loc[red, "frames"] == 10
    assert table.loc[green, ["class", "reviewed", "first_frame", "last_frame"]].tolist() == ["goose", True, 3, 8]
    assert_files_follow(painted)


def test_random_edits_can_all_be_undone(painted, painted_original):
    random = np.random.default_rng(0)
    for _ in range(40):
        one, other = (painted.tracks[place] for place in random.integers(len(painted.tracks), size=2))
        frame = int(random.integers(12))
        edit, *arguments = [
            (painted.cut, one.id, frame),
            (painted.join, one.id, other.id),
            (painted.delete_frames, one.id, frame, frame),
            (painted.move, one.id, other.class_id),
            (painted.merge, one.class_id, other.class_id),
            (painted.split, one.class_id, 2),
        ][random.integers(6)]
        try:
            edit(*arguments)
        except UsageError:
            continue
    assert len(painted.record.history) > 15
    assert_files_follow(painted)
    while painted.record.history:
        painted.undo()
    assert (painted.classes, painted.tracks) == (painted_original.classes, painted_original.tracks)
    assert_same_masks(painted.path, painted_original.path)


@pytest.mark.parametrize(
    "bad", [("--drop", "9"), ("--cut", "1"), ("--rename", "2=x"), ("--join", "1"), ("--split", "3=7")]
)
def test_an_edit_is_whole_or_nothing(painted, bad):
    before = (painted.path / "result.json").read_bytes()
    assert len(command("edit", painted.path, "--rename", "1=x", *bad, status=2).splitlines()) == 1
    assert (painted.path / "result.json").read_bytes() == before


def test_edits_survive_more_videos(painted, painter, tmp_path):
    red, green, blue = (track_of(painted, *each).class_id for each in (("a", RED), ("a", GREEN), ("b", BLUE)))
    with painted.editing():
        painted.rename(red, "ring")
        painted.merge(red, green)
        painted.drop(blue)
    video = lossless(tmp_path / "more" / "a.mkv", paint([(GREEN, 4, range(9)), (BLUE, 26, range(12))]))
    grown = coseg.segment(video, painted.path)
    assert grown.classes == painted.classes and grown.tracks[:-1] == painted.tracks
    assert (grown.tracks[-1].video, grown.tracks[-1].class_id) == ("more_a", red)
    assert_files_follow(grown)


def test_a_swap_exchanges_two_tracks_from_a_frame_on(painted):
    red, green = track_of(painted, "a", RED).id, track_of(painted, "a", GREEN).id
    command("edit", painted.path, "--swap", f"{red},{green}@6")
    swapped = coseg.load(painted.path)
    for index, expected in ((5, [red, green]), (6, [green, red])):
        assert swapped.instances["a"][index][[4, 26], 2 + 2 * index].tolist() == expected
    assert (swapped.record.tracks[red].last, swapped.record.tracks[green].last) == (8, 11)
    assert_files_follow(swapped)
    for bad in ((red, red, 6), (red, track_of(painted, "c", RED).id, 6), (red, green, 12)):
        with pytest.raises(UsageError):
            swapped.swap(*bad)


def test_redo_follows_undo_until_the_next_edit(painted):
    painted.rename(1, "ring")
    painted.drop(2)
    edited = painted.classes, painted.tracks
    painted.undo()
    painted.undo()
    assert "Redid: rename class 1" in command("edit", painted.path, "--redo")
    assert painted.redo() == "drop classes" and (painted.classes, painted.tracks) == edited
    assert_files_follow(painted)
    painted.undo()
    painted.rename(2, "other")
    with pytest.raises(UsageError, match="no undone edit"):
        painted.redo()


def test_an_edit_that_is_saved_on_a_full_disk_says_so(painted):
    report = painted.path / "report.html"
    limit = report.stat().st_size // 2  # the record fits
    said = command("edit", painted.path, "--cut", "1@6", status=3, largest_file=limit)
    assert "the edit is saved" in said and "again" not in said
    assert len(coseg.load(painted.path).tracks) == 6
    painted.rename(1, "ring")
    assert not painted.record.stale and "ring" in report.read_text()
    assert_files_follow(painted)


def test_relinking_keeps_names_and_can_be_undone(painted, painter):
    red, green = (track_of(painted, "a", colour).class_id for colour in (RED, GREEN))
    painted.rename(red, "ring")
    painted.move(track_of(painted, "c", RED).id, green)
    relinked = coseg.segment(painted.video("a").source, painted.path, relink=True)
    assert track_of(relinked, "c", RED).class_id == red and relinked.record.classes[red].name == "ring"
    relinked.undo()
    assert relinked.tracks == painted.tracks
    assert_files_follow(relinked)


def test_past_254_classes_masks_are_deep(painted):
    record = Record()
    assert VOID not in [record.add_class() for _ in range(300)]
    track = track_of(painted, "c", RED)
    with painted.editing():
        for number in range(260):
            last = painted.move(track.id, f"kind {number}")
    assert last > 255 and pngs(painted.path)["c/00005.png"].max() == last
    assert pngs(painted.path)["nothing/00000.png"].dtype == np.uint16


def test_a_notebook_shows_the_contact_sheet(painted):
    painted.rename(1, "<script>")
    sheet = painted._repr_html_()
    assert sheet.count("data:image/jpeg") == 5 and "&lt;script&gt;" in sheet and "<script>" not in sheet


def test_a_name_that_the_terminal_cannot_show(painted):
    assert "\\u72ac" in command("edit", painted.path, "--rename", "1=犬", PYTHONIOENCODING="cp1252")
