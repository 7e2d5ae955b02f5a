"""A run into a folder that holds a result loses nothing."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scenes import (
    BLUE,
    GREEN,
    PAINTED,
    RED,
    Painter,
    assert_files_follow,
    assert_same_masks,
    colour_mask,
    command,
    lossless,
    paint,
    paint_videos,
    pngs,
    save_frames,
    track_of,
)

import coseg
from coseg import UsageError
from coseg.options import JOB, Options
from coseg.pipeline.cache import Cache
from coseg.pipeline.rerun import Changes

pytestmark = pytest.mark.usefixtures("quick")

FIRST, SECOND = paint([(RED, 4, range(6))], 6), paint([(BLUE, 26, range(4))], 4)


def assert_shows(result, name, video):
    assert np.array_equal(np.array(result.masks[name]) > 0, video.max(-1) == 255)
    assert_files_follow(result)


@pytest.mark.parametrize("as_files", [False, True])
def test_a_given_name_means_the_input_given_now(tmp_path, as_files):
    first, second = (
        lossless(tmp_path / f"{number}.mkv", video) if as_files else video
        for number, video in enumerate([FIRST, SECOND])
    )
    coseg.segment({"v": first}, tmp_path / "out").mark_reviewed(1)
    result = coseg.segment({"v": second}, tmp_path / "out")
    assert result.changes == Changes(replaced=("v",)) and list(result.masks) == ["v"] and result.n_classes == 1
    assert_shows(result, "v", SECOND)
    result.undo()
    assert_shows(result, "v", FIRST)
    assert result.tracks[0].reviewed
    result = coseg.segment({"v": first, "again": first}, tmp_path / "out")
    assert result.changes == Changes(added=("again",), kept=("v",))
    with pytest.raises(UsageError, match="differ only in case"):
        coseg.segment({"V": second}, tmp_path / "out")


def test_arrays_without_names_are_added(tmp_path):
    coseg.segment(FIRST, tmp_path / "out")
    result = coseg.segment([SECOND, FIRST], tmp_path / "out")
    assert result.changes == Changes(added=("array-1_2",), kept=("array-1",))
    assert_shows(result, "array-1_2", SECOND)


def test_an_overwritten_file_is_a_new_video(tmp_path):
    clip, out = lossless(tmp_path / "sd" / "IMAG0001.mkv", FIRST), tmp_path / "out"
    coseg.segment(clip, out).mark_reviewed(1)
    archived = shutil.copy(clip, tmp_path / "archived.mkv")
    said = command("run", lossless(clip, SECOND), "-o", out, painter=True)
    assert "Added: IMAG0001_2" in said and "Missing: IMAG0001\n" in said and "--remove-video" in said
    result = coseg.segment(archived, out)
    assert result.changes == Changes(kept=("IMAG0001", "IMAG0001_2")) and result.tracks[0].reviewed
    assert_shows(result, "IMAG0001", FIRST)
    assert_shows(result, "IMAG0001_2", SECOND)
    assert not result.export("coco", tmp_path / "set").missing


def test_more_photos_of_a_folder_join_the_earlier_ones(tmp_path):
    video = paint([(RED, 4, range(9))], 9)
    files, out = sorted(save_frames(tmp_path / "photos", video).iterdir()), tmp_path / "out"
    coseg.segment(files[:3], out, photos=True)
    result = coseg.segment(files[3:6], out, photos=True)
    assert_shows(result, "photos", video[:6])
    result.delete_frames(1, 0, 0)
    for _ in range(2):
        grown = coseg.segment(files[0].parent, out, photos=True)
        assert list(grown.masks) == ["photos", "photos_2"] and grown.tracks[0] == result.tracks[0] and not grown.failed
    assert_shows(grown, "photos_2", video[6:])


def test_a_frame_folder_that_is_renamed_or_grows(tmp_path):
    folder, out = save_frames(tmp_path / "v", FIRST[:4]), tmp_path / "out"
    coseg.segment(folder, out)
    for path in list(folder.iterdir()):
        path.rename(path.with_name(f"shot_{path.name}"))
    assert coseg.segment(folder, out).changes == Changes(kept=("v",))
    assert list(pngs(out)) == [f"v/shot_{number}.png" for number in range(1, 5)]
    result = coseg.segment(save_frames(folder, FIRST, "shot_{}.png"), out)
    assert result.changes == Changes(replaced=("v",))
    assert_shows(result, "v", FIRST)


def test_png_files_are_never_taken_away_and_come_back(tmp_path):
    out = tmp_path / "out"
    coseg.segment({"first": FIRST}, out)
    coseg.segment({"first": FIRST, "second": SECOND}, out, png=False).rename(1, "ring")
    assert list(pngs(out)) == [f"first/{index:05d}.png" for index in range(6)]
    (out / "masks" / "first" / "00002.png").unlink()
    assert_files_follow(coseg.segment({"first": FIRST, "second": SECOND}, out))
    assert len(pngs(out)) == 10


def test_changed_options_spare_edited_tracks(tmp_path):
    inputs, out = {"first": FIRST, "second": SECOND}, tmp_path / "out"
    result = coseg.segment(inputs, out)
    result.delete_frames(track_of(result, "first", RED).id, 0, 3)
    again = coseg.segment(inputs, out, fps=12)
    assert again.changes == Changes(replaced=("second",), kept=("first",))
    assert again.tracks_in["first"] == result.tracks_in["first"] and "edited tracks are kept" in again.failed[0].reason
    assert [video.options.get("fps") for video in again.videos] == [None, 12]
    again.undo()
    assert (again.videos, again.tracks, again.options, again.failed) == (
        result.videos,
        result.tracks,
        result.options,
        (),
    )


def test_an_option_of_rendering_gives_new_masks(tmp_path, monkeypatch):
    render = Painter.render

    def trimmed(self, *arguments):
        return (labels * (self.options.refine | (np.arange(64) < 10)) for labels in render(self, *arguments))

    monkeypatch.setattr(Painter, "render", trimmed)
    coseg.segment({"v": FIRST}, tmp_path / "out", method="streams")
    cached = sorted((tmp_path / "out" / ".coseg" / "cache").iterdir())
    result = coseg.segment({"v": FIRST}, tmp_path / "out", method="streams", refine=False)
    assert result.masks["v"][0][:, :10].any() and not result.masks["v"][0][:, 10:].any()
    assert sorted((tmp_path / "out" / ".coseg" / "cache").iterdir()) == cached
    assert_files_follow(result)


def test_keys_follow_from_the_step_of_each_option(tmp_path):
    of_the_job = {name for name in Options.model_fields if Options.step_of(name) is JOB}
    assert of_the_job == {"png", "device", "models", "cache", "cache_gb", "workers"}
    plain = Options.given()
    for linking in (Options.given(objects=2), Options.given(still=True)):
        assert linking.for_analysis() == plain.for_analysis() and linking.for_masks() != plain.for_masks()
    keys = []
    for name, row in (("a.png", 4), ("b.png", 4), ("a.png", 20)):
        Image.fromarray(colour_mask(paint([(RED, row, [0])])[0], RED)).save(tmp_path / name)
        keys.append(
            (Options.given(region=tmp_path / name).for_analysis(), Options.given(region=tmp_path / name).for_masks())
        )
    assert keys[0] == keys[1] and keys[0][0] != keys[2][0] and keys[0][1] != keys[2][1]


def test_another_method_starts_over_only_where_nothing_is_lost(painted, tmp_path):
    painted.rename(1, "ring")
    coseg.apply(painted, {"v": FIRST}, tmp_path / "applied")
    with pytest.raises(UsageError, match="was made with method='hybrid'"):
        coseg.segment({"v": FIRST}, tmp_path / "applied", method="ddcrp")
    assert coseg.load(tmp_path / "applied").classes == painted.classes
    first = coseg.segment({"v": FIRST}, tmp_path / "out")
    other = coseg.segment({"v": FIRST}, tmp_path / "out", method="ddcrp")
    assert other.changes == Changes(replaced=("v",)) and other.record.embedding_models == []
    other.undo()
    assert (other.options, other.videos) == (first.options, first.videos)


def test_embeddings_of_another_model_are_refused(painted, tmp_path):
    record = painted.path / "result.json"
    record.write_text(record.read_text().replace("dinov2-with-registers-small", "other-model"))
    with pytest.raises(UsageError, match="embeddings of facebook/other-model"):
        coseg.apply(painted.path, FIRST, tmp_path / "applied")
    with pytest.raises(UsageError, match="embeddings of facebook/other-model"):
        coseg.segment(FIRST, painted.path)


def test_embeddings_that_have_grown_wider(painted, monkeypatch):
    red, green = (track_of(painted, "a", colour).class_id for colour in (RED, GREEN))
    painted.rename(red, "ring")
    monkeypatch.setattr(Painter, "width", 5)
    relinked = coseg.segment({"new": FIRST}, painted.path, relink=True)
    assert track_of(relinked, "new", RED).class_id == red
    relinked.undo()
    result = coseg.segment({"new": FIRST}, painted.path)
    result.merge(red, green)
    result.split(red, examples=[track_of(result, "a", colour).id for colour in (GREEN, RED)])
    assert track_of(result, "new", RED).class_id == track_of(result, "c", RED).class_id != red


def test_a_missing_source_is_left_out_of_a_relinking_and_can_be_removed(tmp_path):
    sources, out = paint_videos(tmp_path / "in", PAINTED), tmp_path / "out"
    first = coseg.segment(sources, out)
    shutil.copytree(out, tmp_path / "before")
    sources[1].unlink()
    said = command("run", sources[0], "-o", out, "--relink", painter=True, status=3)
    assert "b.mkv: it has moved" in said and "Replaced: a, c, nothing" in said
    assert coseg.load(out).tracks_in["b"] == first.tracks_in["b"]
    command("edit", out, "--remove-video", "b")
    result = coseg.load(out)
    assert list(result.masks) == ["a", "c", "nothing"] and result.n_classes == 2 and not result.failed
    assert not (out / "masks" / "b").exists()
    with pytest.raises(UsageError, match="leave no video"):
        result.remove_video(*result.masks)
    coseg.segment(sources[0], out).undo()  # a run that changes nothing is no edit, and keeps what undo needs
    assert_same_masks(out, tmp_path / "before")


def test_a_cache_entry_is_made_again_whatever_its_damage(tmp_path):
    cache, arrays = Cache(tmp_path), {"first": np.arange(40) ** 2, "second": np.ones(3)}
    cache.fetch("0" * 24, lambda: arrays)
    assert cache.fetch("0" * 24, dict).keys() == arrays.keys()
    path = Path(cache.path("0" * 24))
    whole = path.read_bytes()
    for place in range(0, len(whole), 3):
        path.write_bytes(whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :])
        found = cache.fetch("0" * 24, lambda: arrays)
        assert found.keys() == arrays.keys() and all(np.array_equal(found[name], arrays[name]) for name in arrays)
