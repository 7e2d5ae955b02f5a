"""The default method with the real networks, on staged clips."""

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import assert_same_masks, command, iou

import coseg
from coseg.demo import CLIPS, Actor, stage
from coseg.methods.base import Clip
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.painting import paint
from coseg.methods.hybrid.settings import BALANCED
from coseg.methods.hybrid.tracklets import Candidate, Source, Tracklet
from coseg.vision.masks import Mask

pytestmark = pytest.mark.usefixtures("models")

CAT, HORSE = Actor("cat", (0.25, 0.4), (0.6, 0.5), 0.45), Actor("horse", (0.7, 0.5), (0.4, 0.5), 0.5)


def staged(ground, actors, frames=16, **more):
    pictures, shown = zip(*stage(ground, actors, frames, **more), strict=True)
    return np.array(pictures), np.array(shown)


def best(labels, wanted):
    """The label that fits a mask best, and its IoU."""
    labels = np.array(labels)
    label = np.bincount(labels[wanted], minlength=2)[1:].argmax() + 1
    return label, iou(labels == label, wanted)


def test_the_demo_finds_three_shared_classes(demo):
    ids = {}
    for name, (ground, actors) in CLIPS.items():
        shown = staged(ground, actors, 48)[1]
        for number, actor in enumerate(actors, 1):
            label, overlap = best(demo.masks[name], shown == number)
            assert overlap > 0.9
            assert ids.setdefault(actor.kind, label) == label
    assert sorted(ids.values()) == [1, 2, 3] and len(demo.tracks) == 6
    assert all(0.3 < track.confidence <= 1 for track in demo.tracks)


def test_the_same_masks_in_any_order_without_torch_or_a_network(demo, tmp_path):
    (tmp_path / "torch.py").write_text("raise ImportError")
    (tmp_path / "huggingface_hub.py").write_text("raise ImportError")
    sources = [video.source for video in demo.videos][::-1]
    said = command("run", *sources, "-o", tmp_path / "out", "--device", "cpu", PYTHONPATH=str(tmp_path))
    assert "class 3" in said and "report.html" in said
    assert_same_masks(tmp_path / "out", demo.path)


def test_scenery_and_night_noise_give_nothing(tmp_path):
    day = staged("grass", [], pan=2)[0]
    night = np.clip(
        staged("gravel", [], pan=0)[0] // 4 + np.random.default_rng(0).normal(0, 12, day.shape[:3])[..., None], 0, 255
    )
    for index, picture in enumerate(night):
        picture[-14:] = 0
        picture[-11:-3, 10 : 90 + 4 * index : 6] = 255  # a time stamp
    assert coseg.segment([day, night.astype(np.uint8)], tmp_path / "out").n_classes == 0


def test_a_logo_over_a_turning_camera_is_no_object(tmp_path):
    pictures, _ = staged("grass", [CAT], pan=4)
    for picture in pictures:
        picture[262:300, 370:460] = (20, 20, 140)
        cv2.putText(picture, "TV9", (378, 293), cv2.FONT_HERSHEY_SIMPLEX, 1.2, (255, 255, 255), 3)
    result = coseg.segment({"a": pictures}, tmp_path / "out")
    assert len(result.tracks) == 1 and not np.array(result.masks["a"])[:, 262:300, 370:460].any()


def test_a_still_and_faint_object_is_found_once_its_kind_is_clear_elsewhere(tmp_path):
    plain, shown = staged("brick", [Actor("cat", (0.5, 0.95), (0.5, 0.95), 0.5)], 4, pan=0)
    faint = (0.3 * plain + 0.7 * staged("brick", [], 4, pan=0)[0]).astype(np.uint8)
    assert not coseg.segment({"faint": faint}, tmp_path / "alone").tracks
    result = coseg.segment({"faint": faint, "clear": staged("grass", [CAT])[0]}, tmp_path / "both")
    assert result.n_classes == 1 and best(result.masks["faint"], shown > 0)[1] > 0.7


def test_a_still_object_one_frame_and_grey(tmp_path):
    pictures, shown = staged("gravel", [Actor("cat", (0.5, 0.5), (0.5, 0.5), 0.45)], 6, pan=0)
    moving, moved = staged("grass", [CAT])
    grey = moving.mean(-1, keepdims=True).astype(np.uint8).repeat(3, -1)
    tiny = staged("grass", [CAT], size=(32, 32))[0]
    result = coseg.segment({"still": pictures, "one": pictures[:1], "grey": grey, "tiny": tiny}, tmp_path / "out")
    for name, wanted in (("still", shown), ("one", shown[:1]), ("grey", moved)):
        assert best(result.masks[name], wanted > 0)[1] > 0.8
    assert result.masks["tiny"][0].shape == (32, 32)


def test_an_object_that_enters_late_leaves_and_returns(tmp_path):
    pictures, shown = staged("grass", [Actor("cat", (-0.3, 0.5), (0.5, 0.5), 0.45)], 32, pan=0)
    order = [*range(32), *range(31, -1, -1), *range(32)]
    result = coseg.segment({"v": pictures[order]}, tmp_path / "out")
    assert len(result.tracks) == 1
    assert iou(np.array(result.masks["v"]) > 0, shown[order] > 0) > 0.85
    assert not np.any(result.masks["v"][:3]) and not np.any(result.masks["v"][61:67])


def test_no_mask_crosses_a_cut_and_the_class_stays(tmp_path):
    shots = [staged("grass", [CAT]), staged("brick", []), staged("grass", [CAT])]
    pictures, shown = (np.concatenate(each) for each in zip(*shots, strict=True))
    result = coseg.segment({"v": pictures}, tmp_path / "out", quality="fast")
    assert not np.any(result.masks["v"][16:32]) and best(result.masks["v"], shown > 0)[1] > 0.85


def test_look_alikes_keep_their_tracks_across_chunks(tmp_path):
    actors = [Actor("cat", (0.15, 0.25), (0.85, 0.3), 0.35), Actor("cat", (0.85, 0.75), (0.15, 0.7), 0.35)]
    pictures, shown = staged("gravel", actors, 110)
    result = coseg.segment({"v": pictures}, tmp_path / "out", quality="fast")
    assert (result.n_classes, len(result.tracks)) == (1, 2)
    assert all(best(result.instances["v"], shown == number)[1] > 0.85 for number in (1, 2))


def test_photos_and_scenery(tmp_path):
    (folder := tmp_path / "cats").mkdir()
    truth = []
    for number, (ground, size) in enumerate((("grass", (480, 320)), ("grass", (400, 400)), ("gravel", (320, 420)))):
        pictures, shown = staged(ground, [Actor("cat", (0.4 + 0.1 * number, 0.5), (0, 0), 0.4)], 1, size=size)
        Image.fromarray(pictures[0]).save(folder / f"cat{number}.png")
        truth.append(shown[0] > 0)
    masks = coseg.segment(folder, tmp_path / "out", photos=True, scene=True).masks["cats"]
    cats, grounds = (
        [best(mask, wanted ^ flip) for mask, wanted in zip(masks, truth, strict=True)] for flip in (False, True)
    )
    assert all(mask.all() for mask in masks) and all(overlap > 0.7 for _, overlap in cats + grounds)
    assert cats[0][0] == cats[1][0] == cats[2][0] and grounds[0][0] == grounds[1][0] != grounds[2][0]
    assert (tmp_path / "out" / "masks" / "cats" / "cat2.png").is_file()


def test_apply_knows_old_kinds_and_names_new_ones(tmp_path):
    learned = coseg.segment({"a": staged("grass", [CAT])[0]}, tmp_path / "learned", quality="fast")
    learned.rename(1, "cat")
    applied = coseg.apply(
        learned, {"b": staged("gravel", [CAT])[0], "c": staged("grass", [HORSE])[0]}, tmp_path / "new"
    )
    assert [
        (row["video"], row["class_id"], row["class"]) for row in sorted(applied.table(), key=lambda row: row["video"])
    ] == [
        ("b", 1, "cat"),
        ("c", 2, "class 2"),
    ]


def test_a_click_adds_an_object_here_and_elsewhere(demo_copy, demo):
    cats = [track for track in demo.tracks if track.class_id == demo.masks["lawn"][0][96, 96]]
    demo_copy.drop_tracks(*(track.id for track in cats))
    track = demo_copy.add_object("lawn", 1, [(100, 96)], name="cat")
    assert {row["video"] for row in demo_copy.table() if row["class"] == "cat"} == {"lawn", "park"}
    assert iou(np.array(demo_copy.instances["lawn"]) == track, staged(*CLIPS["lawn"], 48)[1] == 1) > 0.85
    demo_copy.undo()
    demo_copy.undo()
    assert_same_masks(demo_copy.path, demo.path)


def test_a_box_redraws_a_track(demo_copy):
    (old,) = demo_copy.boxes["yard"][20]
    new = demo_copy.add_object("yard", 20, box=(old.left, old.top, old.right, old.bottom), everywhere=False)
    assert [(track.id, track.class_id) for track in demo_copy.tracks_in["yard"]] == [(new, old.class_id)]


def test_a_mask_is_propagated_between_keyframes():
    pictures, shown = staged("grass", [HORSE], 30)
    context = Context(Clip(list(pictures[:17]), 0.01), None, BALANCED)
    tracklet = Tracklet(Source.SALIENCY, {key: Candidate(Mask.of(shown[key] > 0)) for key in context.keys})
    assert context.keys == [0, 8, 16]
    assert all(
        iou(own == 7, wanted > 0) > 0.85 for own, wanted in zip(paint(context, [{tracklet: 7}]), shown, strict=False)
    )
