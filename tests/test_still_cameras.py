"""Many small objects before a still camera, in scenes with known answers."""

from datetime import datetime, timedelta
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import ExifTags, Image
from scenes import command, encode, iou

import coseg
from coseg.demo import Actor, stage
from coseg.methods.base import Clip
from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.settings import BALANCED
from coseg.methods.hybrid.sources import detector
from coseg.methods.records import pack
from coseg.models.networks import Detections
from coseg.vision.background import find_background

SIZE = (320, 240)


def ground(size=SIZE):
    texture = cv2.GaussianBlur(np.random.default_rng(0).normal(0, 30, size[::-1]), (0, 0), 2)
    return np.clip(170 + texture[..., None] + (10, 5, -10), 0, 255).astype(np.uint8)


def line(start, end, frames):
    return np.linspace(start, end, frames)


def arena(paths, size=SIZE, axes=(9, 4), colour=(40, 30, 30)):
    """Dark ellipses on their paths, with sensor noise, and an image of who is where."""
    random, empty = np.random.default_rng(1), ground(size)
    pictures = np.repeat(empty[None], len(paths[0]), axis=0)
    shown = np.zeros(pictures.shape[:3], np.uint8)
    for number, path in enumerate(paths, 1):
        angle = np.degrees(np.arctan2(*(path[-1] - path[0])[::-1]))
        for picture, labels, centre in zip(pictures, shown, np.rint(path).astype(int).tolist(), strict=True):
            cv2.ellipse(picture, centre, axes, angle, 0, 360, colour, -1)
            cv2.ellipse(labels, centre, axes, angle, 0, 360, number, -1)
    return pictures + random.integers(0, 3, pictures.shape, np.uint8), shown


def assert_each_has_its_track(result, name, shown, least=0.7):
    instances = np.array(result.instances[name])
    numbers = range(1, shown.max() + 1)
    tracks = [np.bincount(instances[shown == number], minlength=2)[1:].argmax() + 1 for number in numbers]
    assert sorted(tracks) == sorted(track.id for track in result.tracks_in[name])
    assert min(iou(instances == track, shown == number) for track, number in zip(tracks, numbers, strict=True)) > least


def side_by_side(frames, meeting=30):
    """Apart at first, and touching from the frame `meeting` to the end."""
    first = line((20, 100), (300, 140), frames)
    return [first, first + np.interp(np.arange(frames), [0, meeting - 20, meeting], [50, 50, 8])[:, None] * (0, 1)]


def resting():
    return [
        np.vstack([line((20, 60), (160, 120), 30), line((160, 120), (160, 120), 60)]),
        line((300, 200), (20, 220), 90),
    ]


def shadowed():
    pictures, shown = map(
        np.array, zip(*stage("brick", [Actor("cat", (0.15, 0.4), (0.85, 0.4), 0.25)], 24, pan=0), strict=True)
    )
    shade = (np.roll(shown, (60, 30), (1, 2)) > 0) & (shown == 0)
    pictures[shade] = pictures[shade] * 0.55
    return pictures, shown


def relit():
    pictures, shown = arena([line((20, 60), (300, 180), 40)])
    return (pictures * np.interp(np.arange(40), [15, 25], [1, 0.65])[:, None, None, None]).astype(np.uint8), shown


def shaken():
    pictures, shown = arena([line((30, 60), (290, 180), 40), line((290, 60), (30, 90), 40)])
    scenery = cv2.resize(next(stage("brick", [], 1))[0], SIZE)
    pictures = np.where(shown[..., None] > 0, pictures, scenery)
    shifts = np.random.default_rng(0).integers(0, 7, (40, 2))
    return tuple(
        np.array([each[y : y + 232, x : x + 312] for each, (x, y) in zip(own, shifts, strict=True)])
        for own in (pictures, shown)
    )


SCENES = {
    "crossing": lambda: arena([line((20, 40), (300, 200), 48), line((20, 200), (300, 40), 48)]),
    "contact through a chunk": lambda: arena(side_by_side(120)),
    "contact just after a chunk's start": lambda: arena(side_by_side(120, meeting=63)),
    "rest": lambda: arena(resting()),
    "shadow": shadowed,
    "change of light": relit,
    "shaking camera": shaken,
    "swarm": lambda: arena(
        [
            line((15 + 26 * (n % 8), 20 + 45 * (n // 8)), (110 + 26 * (n % 8), 35 + 45 * (n // 8)), 24)
            for n in range(40)
        ],
        axes=(6, 3),
    ),
}


@pytest.fixture(scope="module")
def scenes(models, tmp_path_factory):
    made = {name: make() for name, make in SCENES.items()}
    return coseg.segment(
        {name: own[0] for name, own in made.items()}, tmp_path_factory.mktemp("scenes"), png=False
    ), made


@pytest.mark.parametrize("name", SCENES)
def test_each_individual_has_its_own_track(scenes, name):
    result, made = scenes
    assert_each_has_its_track(result, name, made[name][1])


def test_alike_things_share_a_class_across_cameras(scenes):
    classes = {name: {track.class_id for track in scenes[0].tracks_in[name]} for name in SCENES}
    assert len(classes["swarm"]) == 1 and classes["crossing"] == classes["rest"] != classes["shadow"]


def test_an_object_that_rests_most_of_the_time_is_not_in_the_background():
    pictures, _ = arena(resting())
    assert cv2.absdiff(find_background(list(pictures[::3])).picture, ground()).max() < 12


def test_a_turning_camera_has_no_background():
    assert find_background([picture for picture, _ in stage("grass", [], 12, pan=8)]) is None


def test_eight_pixels_in_4k(models, tmp_path):
    empty, path = cv2.resize(ground((960, 540)), (3840, 2160)), line((2000, 1000), (2090, 1040), 10).astype(int)
    pictures = [cv2.circle(empty.copy(), centre, 4, (30, 30, 30), -1) for centre in path.tolist()]
    video = encode(tmp_path / "far.mp4", pictures, options={"crf": "12", "preset": "ultrafast"})
    result = coseg.segment(video, tmp_path / "out", png=False)
    assert len(result.tracks) == 1
    for (box,), centre in zip(result.boxes["far"], path, strict=True):
        assert np.abs(np.subtract((box.x, box.y), centre)).max() < 1.5 and 35 < box.area < 90


def test_things_that_pass_one_after_another_are_different_tracks(models, tmp_path):
    passing = line((-20, 120), (340, 120), 24)
    pictures, _ = arena([np.vstack([passing] * 3)])
    assert len(coseg.segment(pictures, tmp_path / "out", png=False).tracks) == 3


def test_objects_keeps_an_id_through_a_long_absence(models, tmp_path):
    away = np.vstack(
        [line((20, 60), (150, 60), 12), line((-50, -50), (-50, -50), 60), line((200, 100), (300, 100), 12)]
    )
    pictures, shown = arena([away, line((20, 200), (300, 200), 84)])
    assert len(coseg.segment({"v": pictures}, tmp_path / "free", png=False, cache=tmp_path / "cache").tracks) == 3
    result = coseg.segment({"v": pictures}, tmp_path / "two", png=False, cache=tmp_path / "cache", objects=2)
    assert_each_has_its_track(result, "v", shown)


def test_a_still_instance_is_a_suggestion_and_with_still_a_track(models, tmp_path):
    pictures, shown = arena([line((20, 60), (300, 60), 24), line((160, 180), (160.01, 180), 24)])
    result = coseg.segment({"v": pictures}, tmp_path / "moving", png=False, cache=tmp_path / "cache")
    assert_each_has_its_track(result, "v", shown * (shown == 1))
    assert [(each.kind, each.class_id) for each in result.suggestions] == [("still", 1)]
    result = coseg.segment({"v": pictures}, tmp_path / "all", png=False, cache=tmp_path / "cache", still=True)
    assert_each_has_its_track(result, "v", shown)
    assert result.n_classes == 1 and not result.suggestions


@pytest.mark.parametrize("region", ["0,0,320,120", "top.png"])
def test_only_the_region_is_looked_in(models, tmp_path, region):
    pictures, shown = arena([line((20, 60), (300, 60), 16), line((20, 180), (300, 180), 16)])
    Image.fromarray(np.repeat(np.uint8([255, 0]), 60 * 160).reshape(120, 160)).save(tmp_path / "top.png")
    encode(tmp_path / "v.mp4", pictures, options={"crf": "10"})
    command("run", "v.mp4", "-o", "out", "--region", region, cwd=tmp_path)
    assert_each_has_its_track(coseg.load(tmp_path / "out"), "v", shown * (shown == 1))


@pytest.mark.parametrize("photos", [False, True])
def test_a_camera_traps_empty_pictures_stay_empty(models, tmp_path, photos):
    visit = stage("gravel", [Actor("cat", (0.3, 0.5), (0.6, 0.55), 0.35)], 3, pan=0)
    frames = [*stage("gravel", [], 3, pan=0), *visit, *stage("gravel", [], 3, pan=0)]
    (tmp_path / "card").mkdir()
    for number, (picture, _) in enumerate(frames):
        exif, time = Image.Exif(), datetime(2026, 5, 1) + timedelta(hours=number // 3, seconds=number % 3)
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = f"{time:%Y:%m:%d %H:%M:%S}"
        Image.fromarray(picture).save(tmp_path / "card" / f"IMG_{number}.JPG", exif=exif, quality=92)
    masks = coseg.segment(tmp_path / "card", tmp_path / "out", photos=photos).masks["card"]
    for mask, (_, shown) in zip(masks, frames, strict=True):
        assert iou(mask > 0, shown > 0) > 0.8 if shown.any() else not mask.any()


def test_the_dish_that_animals_walk_on_is_no_candidate():
    dish, cup = (0, 0, 320, 150), (200, 170, 290, 235)
    probabilities = np.eye(92, dtype=np.float32)[[51, 47]]
    networks = SimpleNamespace(detect=lambda *_: Detections(np.array([dish, cup], np.float32), probabilities))
    pictures = list(arena([line((20, 40), (300, 60), 24), line((300, 120), (20, 100), 24)])[0])
    context = Context(Clip(pictures, 1 / 24, shot=pack(find_background(pictures))), networks, BALANCED)
    assert [each.masks[0].box for each in detector.find(context, [])] == [cup]
