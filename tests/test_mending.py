"""Mending and adding change only what they should. In most tests stand-ins follow a colour, so every mask is known."""

import cv2
import numpy as np
import pytest
from reviewing import ColourSearch
from scenes import BLUE, GREEN, PAINTED, RED, assert_files_follow, colour_mask, iou, lossless, paint, track_of

import coseg
from coseg import InputError, UsageError
from coseg.demo import Actor, stage
from coseg.methods.hybrid.tracklets import Candidate
from coseg.pipeline.overpainting import remainder
from coseg.vision.masks import Mask

RING = colour_mask(paint(PAINTED["a"]), RED)  # in each frame of `a`


def on_the_ring(frame):
    return [(3 + 2 * frame, 5)]


def shown(result, track, video="a"):
    return np.array(result.instances[video]) == track


def spoil(result, track, frames):
    """Leave a track only its upper half in some frames."""
    for frame in frames:
        result.mend(track, frame, mask=RING[frame] & (np.arange(48) < 12)[:, None], first=frame, last=frame)
    with result.editing("forget the prompts") as record:
        record.tracks[track] = record.tracks[track].model_copy(update={"drawn": ()})


@pytest.fixture
def red(painted, stand_ins):
    return track_of(painted, "a", RED).id


def test_a_mend_spreads_until_it_agrees_with_the_old_masks(painted, red):
    spoil(painted, red, [2, 3, 4, 10])
    before = painted.record
    (change,) = painted.mend(red, 3, on_the_ring(3))
    assert str(change) == f"Track {red} of a: new masks in frames 2-4"
    assert [index for index, mask in enumerate(shown(painted, red)) if (mask != RING[index]).any()] == [10]
    assert painted.record.classes == before.classes and painted.record.tracks.keys() == before.tracks.keys()
    assert_files_follow(painted)
    painted.undo()
    assert painted.record.tracks == before.tracks


def test_a_mend_ends_where_neither_masks_show_the_object(painted, stand_ins):
    blue = track_of(painted, "b", BLUE).id
    painted.drop_tracks(painted.cut(blue, 8))
    (change,) = painted.mend(blue, 1, [(5, 27)])
    assert change.frames == ((1, 1),)


def test_a_mend_that_adds_takes_nothing_away_in_other_frames(painted, red, monkeypatch):
    def topless(*given):
        return (Candidate(Mask.of(mask & (np.arange(48) >= 7)[:, None])) for mask in RING[6:])

    spoil(painted, red, [5, 6])
    monkeypatch.setattr("coseg.pipeline.spreading.follow", topless)
    painted.mend(red, 5, on_the_ring(5), first=5)
    assert np.array_equal(shown(painted, red), RING)


def test_a_range_bounds_a_mend_and_carries_it_past_agreement(painted, red):
    spoil(painted, red, [0, 1, 2, 9, 10])
    (change,) = painted.mend(red, 2, box=(6, 4, 22, 20), first=1, last=9)
    assert change.frames == ((1, 9),)
    assert [index for index, mask in enumerate(shown(painted, red)) if (mask != RING[index]).any()] == [0, 10]


def test_prompts_on_several_frames_add_up(painted, red):
    drawn = RING[8].copy()
    drawn[20:24, 18:30] = True
    painted.mend(red, 8, mask=drawn)
    painted.mend(red, 5, on_the_ring(5), first=0, last=11)
    assert np.array_equal(shown(painted, red)[8], drawn)


def test_a_mend_brings_back_nothing_that_was_taken_out(painted, red):
    painted.delete_frames(red, 2, 3)
    painted.drop_tracks(track_of(painted, "c", RED).id)
    painted.mend(red, 6, on_the_ring(6), first=0, last=11)
    assert painted.add_object("a", 6, on_the_ring(6)) == red
    assert np.flatnonzero(~shown(painted, red).any((1, 2))).tolist() == [2, 3]
    assert not painted.tracks_in["c"]


def test_drawing_in_deleted_frames_makes_them_complete_again(painted, red, tmp_path):
    painted.delete_frames(red, 2, 3)
    painted.mend(red, 2, on_the_ring(2))
    assert np.array_equal(shown(painted, red), RING)
    painted.export("yolo", tmp_path / "set")
    assert len(list((tmp_path / "set").glob("labels/train/*"))) == 12 * len(PAINTED)


def test_a_mend_leaves_the_frames_that_another_track_has(painted, red):
    later = painted.cut(red, 6)
    before = np.array(painted.instances["a"])
    painted.mend(red, 4, on_the_ring(4), first=0, last=11)
    assert np.array_equal(painted.instances["a"], before)
    with pytest.raises(UsageError, match=f"that object is track {later}"):
        painted.mend(red, 8, on_the_ring(8))


def test_a_track_that_is_painted_over_leaves_no_sliver(painted, red):
    green = track_of(painted, "a", GREEN).id
    drawn = RING[5] | shown(painted, green)[5]
    drawn[41] = False  # the green ring's last row
    changes = painted.mend(red, 5, mask=drawn, first=5, last=5)
    assert [(each.track, each.what, each.frames) for each in changes] == [
        (red, "new masks", ((5, 5),)),
        (green, "masks taken out", ((5, 5),)),
    ]
    assert [box.track for box in painted.boxes["a"][5]] == [red]


def test_a_part_that_is_taken_out_leaves_no_rim():
    both, rider = np.zeros((2, 100, 100), bool)
    both[10:50, 40:60] = both[50:90, 10:90] = rider[11:50, 41:59] = True
    assert remainder(both, Mask.of(rider)).box == (10, 48, 90, 90)


def test_a_name_is_the_new_objects_alone(painted, red):
    painted.rename(painted.record.tracks[red].class_id, "ring")
    painted.drop_tracks(red)
    names = {entry.id: entry.name for entry in painted.classes}
    added = painted.add_object("a", 6, on_the_ring(6), name="hoop", everywhere=False)
    assert {entry.id: entry.name for entry in painted.classes} == {**names, 4: "hoop"}
    assert [row["track"] for row in painted.table() if row["class"] == "hoop"] == [added]
    assert np.array_equal(shown(painted, added), RING)


def test_the_search_uses_the_device_and_the_cache_of_the_run(painted, stand_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = coseg.segment([painted.video(n).source for n in "ac"], tmp_path / "out", device="cpu", cache="my cache")
    cached = set((tmp_path / "my cache").iterdir())
    monkeypatch.chdir(result.path)
    result.add_object("c", 2, [(7, 21)])
    assert stand_ins == ["cpu"] and set((tmp_path / "my cache").iterdir()) > cached
    assert not (result.path / ".coseg" / "cache").exists()


def test_a_video_that_cannot_be_searched_does_not_stop_the_others(painted, red, monkeypatch):
    analyse, unreadable = ColourSearch.analyse, next(painted.pictures("b"))

    def failing(self, clip):
        if np.array_equal(clip.pictures[0], unreadable):
            raise InputError("frame 0 no longer decodes")
        return analyse(self, clip)

    monkeypatch.setattr(ColourSearch, "analyse", failing)
    painted.drop_tracks(red, track_of(painted, "c", RED).id)
    painted.add_object("a", 2, on_the_ring(2), name="ring")
    assert [row["video"] for row in painted.table() if row["class"] == "ring"] == ["a", "c"]


def test_an_added_object_settles_the_suggestion_under_it(suggesting, stand_ins):
    suggesting.add_object("a", 4, [(11, 27)], everywhere=False)
    assert [each.video for each in suggesting.suggestions] == ["b"]


@pytest.mark.parametrize(
    ("prompt", "words"),
    [
        ({"points": [(64, 0)]}, "outside the 64x48 frame"),
        ({"points": [(60, 46)]}, "no object was found"),
        ({"points": (3, 5)}, "give points as"),
        ({"box": (9, 9, 2, 2)}, "the box is empty"),
        ({"mask": np.ones((64, 48))}, "shape"),
        ({"mask": np.zeros((48, 64))}, "the mask is empty"),
        ({"mask": RING[0], "points": [(3, 5)]}, "either a mask"),
        ({"points": [(3, 5)], "first": 1}, "outside the range"),
    ],
)
def test_a_bad_prompt_changes_nothing(painted, red, prompt, words):
    with pytest.raises(UsageError, match=words):
        painted.mend(red, 0, **prompt)
    assert not coseg.load(painted.path).record.history


def test_an_object_is_followed_past_the_frames_in_which_it_is_hidden(painted, stand_ins):
    blue = track_of(painted, "b", BLUE).id
    painted.drop_tracks(blue)
    added = painted.add_object("b", 1, [(5, 27)], everywhere=False)
    assert iou(shown(painted, added, "b"), colour_mask(paint(PAINTED["b"]), BLUE)) == 1


@pytest.fixture
def unlabelled(quick, models, tmp_path):
    """Makes a result with no track, for SAM itself to work in."""

    def make(pictures):
        result = coseg.segment(lossless(tmp_path / "v.mkv", pictures), tmp_path / "out", png=False)
        result.drop(*(entry.id for entry in result.classes))
        with result.editing("no embeddings to compare with") as record:
            record.options = {**record.options, "method": "streams"}
        return result

    return make


def test_sam_keeps_to_one_individual_when_it_leaves(unlabelled):
    leaving, staying = Actor("cat", (0.3, 0.3), (-0.5, 0.3), 0.3), Actor("cat", (0.6, 0.6), (0.55, 0.6), 0.3)
    pictures, who = map(np.array, zip(*stage("gravel", [leaving, staying], 14), strict=True))
    result = unlabelled(pictures)
    masks = shown(result, result.add_object("v", 1, box=(55, 45, 175, 147)), "v")
    assert iou(masks, who == 1) > 0.8 and not (masks & (who == 2)).any()


def test_sam_never_takes_the_ground_for_a_thin_object(unlabelled):
    picture = np.full((360, 640, 3), 130, np.uint8)
    for angle in np.arange(8) * np.pi / 4:
        cv2.line(picture, (300, 150), (round(300 + 36 * np.cos(angle)), round(150 + 36 * np.sin(angle))), (25,) * 3, 2)
    cv2.circle(picture, (300, 150), 8, (25,) * 3, -1)
    result = unlabelled([picture, picture])
    with pytest.raises(UsageError, match="no object was found"):
        result.add_object("v", 0, [(100, 280)])
    mask = shown(result, result.add_object("v", 0, [(324, 160)]), "v")[0]
    assert mask[picture[..., 0] < 50].mean() > 0.8 and mask.sum() < 80 * 80


def test_sam_takes_a_rider_out_of_its_mount(unlabelled):
    actors = [Actor("horse", (0.4, 0.65), (0.5, 0.65), 0.55), Actor("cat", (0.4, 0.36), (0.5, 0.36), 0.3)]
    pictures, who = map(np.array, zip(*stage("gravel", actors, 7), strict=True))
    result = unlabelled(pictures)
    both = result.add_object("v", 0, mask=who[0] > 0)
    rider = result.add_object("v", 3, box=Mask.of(who[3] == 2).box, name="rider")
    assert iou(shown(result, rider, "v"), who == 2) > 0.85 and iou(shown(result, both, "v"), who == 1) > 0.8
