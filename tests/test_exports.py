"""Each format, read back by a reader that shares no code with its writer."""

import json
import shutil
import subprocess
import sys
from itertools import product
from xml.etree import ElementTree

import av
import cv2
import numpy as np
import pandas
import pytest
import yaml
from labelformat.formats import (
    YOLOv8InstanceSegmentationInput,
    YOLOv8ObjectDetectionInput,
    YouTubeVISInstanceSegmentationTrackInput,
)
from PIL import Image
from pycocotools.coco import COCO
from scenes import BLUE, GREEN, PAINTED, RED, command, iou, lossless, paint, paint_videos, save_frames, track_of

import coseg
from coseg import CosegError, UsageError
from coseg.export.yolo import one_polygon

NAMES = ["<script>", "=1+1", "../犬"]


@pytest.fixture
def named(painted):
    with painted.editing():
        for class_id, name in enumerate(NAMES, 1):
            painted.rename(class_id, name)
    return painted


def objects(result, video, index):
    """Each object's class name and mask, by track."""
    tracks = result.instances[video][index]
    return {
        box.track: (result.record.classes[box.class_id].name, tracks == box.track) for box in result.boxes[video][index]
    }


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    assert all(found[key][0] == expected[key][0] and np.array_equal(found[key][1], expected[key][1]) for key in found)


def filled(points, shape):
    return cv2.fillPoly(np.zeros(shape, np.uint8), [np.array(points).astype(np.int32)], 1) > 0


def test_coco(named, tmp_path):
    command("export", named.path, "--format", "coco", "--images", "png", "-o", tmp_path / "set")
    coco = COCO(tmp_path / "set" / "annotations.json")
    assert len(coco.imgs) == 48 and min(coco.anns) == 1
    for image in coco.imgs.values():
        _, video, name = image["file_name"].split("/")
        annotations = coco.imgToAnns[image["id"]]
        found = {
            each["track_id"]: (coco.cats[each["category_id"]]["name"], coco.annToMask(each)) for each in annotations
        }
        assert_same(found, objects(named, video, int(name[:5])))
        assert all(
            each["bbox"] == list(cv2.boundingRect(coco.annToMask(each))) and each["area"] == 256 for each in annotations
        )
        assert np.array_equal(Image.open(tmp_path / "set" / image["file_name"]), paint(PAINTED[video])[int(name[:5])])


def test_coco_masks_at_the_edges(painter, tmp_path):
    video = np.where(np.random.default_rng(0).random((6, 9, 11, 1)) < 0.5, np.uint8([255, 0, 0]), np.uint8(90))
    video[0], video[1, :, 5:] = (255, 0, 0), 90
    coseg.segment(video, tmp_path / "out").export("coco", tmp_path / "set")
    coco = COCO(tmp_path / "set" / "annotations.json")
    assert np.array_equal([coco.annToMask(each) for each in coco.anns.values()], video[..., 0] == 255)


def test_ytvis(named, tmp_path):
    named.export("ytvis", tmp_path / "set")
    labels = list(YouTubeVISInstanceSegmentationTrackInput(tmp_path / "set" / "annotations.json").get_labels())
    assert sum(len(label.objects) for label in labels) == 5
    for label in labels:
        for index in range(12):
            shown = [
                (each.category.name, each.segmentations[index]) for each in label.objects if each.segmentations[index]
            ]
            found = {name: (name, mask.get_binary_mask()) for name, mask in shown}
            assert_same(
                found, {name: (name, mask) for name, mask in objects(named, label.video.filename, index).values()}
            )
    assert len(list((tmp_path / "set" / "JPEGImages").glob("*/*.jpg"))) == 48


def test_yolo_polygons_hold_holes_and_split_objects(painter, tmp_path):
    videos = {name: paint(own).repeat(3, 1).repeat(3, 2) for name, own in PAINTED.items()}
    result = coseg.segment(videos, tmp_path / "out")
    result.export("yolo", tmp_path / "set")
    labels = list(YOLOv8InstanceSegmentationInput(tmp_path / "set" / "data.yaml", "train").get_labels())
    assert len(labels) == 48
    for label in labels:
        video, number = label.image.filename[:-4].split("_")
        expected = dict(objects(result, video, int(number)).values())
        assert len(label.objects) == len(expected)
        for each in label.objects:
            assert iou(filled(each.segmentation.polygons[0], (144, 192)), expected[each.category.name]) >= 0.97


def test_random_shapes_survive_as_one_polygon():
    random = np.random.default_rng(0)
    for _ in range(20):
        mask = cv2.resize(random.random((6, 6)), (240, 240), interpolation=cv2.INTER_CUBIC) > 0.5
        assert iou(filled(one_polygon(mask), mask.shape), mask) >= 0.97


def test_yolo_boxes_and_a_split(named, tmp_path):
    notes = named.export("yolo", tmp_path / "set", boxes=True, val=0.25, every=3)
    splits = [
        list(YOLOv8ObjectDetectionInput(tmp_path / "set" / "data.yaml", name).get_labels()) for name in ("train", "val")
    ]
    assert [len(labels) for labels in splits] == [12, 4]
    assert {label.image.filename[0] for label in splits[1]} == {"a"}  # b alone has the third class, so it is trained on
    (box,) = (each.box for label in splits[0] if label.image.filename == "c_00003.jpg" for each in label.objects)
    assert (box.xmin, box.ymin, box.xmax, box.ymax) == pytest.approx((8, 20, 32, 36), abs=0.01)
    assert "the val split has no example of: ../犬" in notes
    assert list(yaml.safe_load((tmp_path / "set" / "data.yaml").read_bytes())["names"].values()) == NAMES


def test_a_split_by_folder(painter, tmp_path):
    for place, name in enumerate(("x/1", "x/2", "y/3", "y/4")):
        lossless(tmp_path / "in" / f"{name}.mkv", paint([(RED, place, range(12))]))
    coseg.segment(tmp_path / "in", tmp_path / "out").export("coco", tmp_path / "set", val=0.3, split_by="folder")
    videos = [
        {image["file_name"][7] for image in COCO(tmp_path / "set" / f"{name}.json").imgs.values()}
        for name in ("train", "val")
    ]
    assert sorted(videos, key=min) == [{"1", "2"}, {"3", "4"}]


def test_cvat(named, tmp_path):
    named.export("cvat", tmp_path / "set")
    root = ElementTree.parse(tmp_path / "set" / "videos" / "b" / "annotations.xml").getroot()
    assert [name.text for name in root.findall("meta/task/labels/label/name")] == NAMES
    assert len(root.findall("image")) == 12
    for image in root.findall("image"):
        found = {}
        for shape in image:
            left, top, width, height = (int(shape.get(name)) for name in ("left", "top", "width", "height"))
            runs = [int(run) for run in shape.get("rle").split(",")]
            mask = np.zeros((48, 64), bool)
            mask[top : top + height, left : left + width] = np.repeat(np.arange(len(runs)) % 2, runs).reshape(
                height, width
            )
            found[int(shape.get("group_id"))] = shape.get("label"), mask
        assert_same(found, objects(named, "b", int(image.get("id"))))
        assert (tmp_path / "set" / "videos" / "b" / "images" / image.get("name")).is_file()


def test_davis(named, tmp_path):
    notes = named.export("davis", tmp_path / "set")
    listed = json.loads((tmp_path / "set" / "objects.json").read_text())
    for video in (tmp_path / "set" / "ImageSets" / "2017" / "train.txt").read_text().split():
        for index in range(12):
            image = Image.open(tmp_path / "set" / "Annotations" / "480p" / video / f"{index:05d}.png")
            masks = {
                each["track"]: (each["class"], np.array(image) == int(number)) for number, each in listed[video].items()
            }
            assert_same({track: pair for track, pair in masks.items() if pair[1].any()}, objects(named, video, index))
    assert image.getpalette()[3:9] == [128, 0, 0, 0, 128, 0] and list(listed["a"]) == ["1", "2"]
    assert any("after the first frame: a, c" in note for note in notes)


def test_davis_as_its_evaluator_finds_files(painter, tmp_path):
    """It goes by glob patterns and text order, and takes the dots out of a frame's name."""
    video = paint([(RED, 4, range(12))])
    inputs = [save_frames(tmp_path / "clip [id]", video), save_frames(tmp_path / "t", video[:3], "t_{}.5.png")]
    result = coseg.segment(inputs, tmp_path / "out")
    result.export("davis", root := tmp_path / "set", images="png")
    names = json.loads((root / "names.json").read_text())
    sequences = (root / "ImageSets" / "2017" / "val.txt").read_text().splitlines()
    assert [names[sequence]["video"] for sequence in sequences] == ["clip [id]", "t"]
    for sequence, folder in product(sequences, ("Annotations", "Annotations_unsupervised")):
        pictures = sorted(root.glob(f"JPEGImages/480p/{sequence}/*.jpg"))
        masks = sorted(root.glob(f"{folder}/480p/{sequence}/*.png"))
        assert [path.stem for path in pictures] == [path.stem.replace(".", "") for path in masks]
        expected = [mask > 0 for mask in result.masks[names[sequence]["video"]]]
        assert np.array_equal([Image.open(path) for path in masks], expected)
    assert np.array_equal(Image.open(root / "PNGImages" / "480p" / "t" / "00001.png"), video[1])


def test_tables(named, tmp_path):
    named.mark_reviewed(track_of(named, "c", RED).id)
    named.export("csv", tmp_path / "csv")
    rows = pandas.read_csv(tmp_path / "csv" / "objects.csv")
    assert len(rows) == 12 + 6 + 12 + 5 + 10 and set(rows["class"]) == {"<script>", "'=1+1", "../犬"}
    row = rows[rows.video == "c"].iloc[0]
    assert row[["frame", "time", "left", "top", "right", "bottom", "area", "confidence"]].tolist() == [
        2,
        0.2,
        6,
        20,
        30,
        36,
        256,
        0.9,
    ]
    assert (row.y, row.x) == pytest.approx(np.argwhere(named.masks["c"][2]).mean(0) + 0.5, abs=0.01)
    named.export("summary", tmp_path / "summary")
    rows = pandas.read_csv(tmp_path / "summary" / "summary.csv").set_index("video")
    assert list(rows.index) == ["a", "a", "b", "b", "c", "nothing"] and rows.loc["nothing", "most_at_once"] == 0
    assert rows.loc["c", ["first_seen", "last_seen", "most_at_once", "reviewed"]].tolist() == [0.2, 1.1, 1, True]


def test_video_keeps_the_timing_and_the_summary_the_capture_time(painter, tmp_path):
    stamps = [0, 40, 500, 540, 1200]
    source = lossless(
        tmp_path / "a.mkv",
        paint([(RED, 20, range(5))], 5, (65, 49)),
        stamps=stamps,
        metadata={"creation_time": "2020-05-06T07:08:09Z"},
    )
    result = coseg.segment(source, tmp_path / "out")
    result.export("video", tmp_path / "set")
    with av.open(tmp_path / "set" / "a.mp4") as container:
        assert container.streams.video[0].codec_context.name == "h264"
        frames = list(container.decode())
    assert [round(1000 * frame.time) for frame in frames] == stamps
    assert frames[0].to_ndarray(format="rgb24")[33, 6, 2] > 60  # pure red has been tinted
    result.export("summary", tmp_path / "summary")
    assert "2020-05-06T07:08:09" in (tmp_path / "summary" / "summary.csv").read_text()


def test_frames_with_a_doubtful_track_are_left_out(painted, tmp_path):
    def frames(folder, **options):
        painted.export("coco", tmp_path / folder, **options)
        names = [image["file_name"].split("/") for image in COCO(tmp_path / folder / "annotations.json").imgs.values()]
        return [int(name[:5]) for _, video, name in names if video == "b"]

    assert frames("sure", min_confidence=0.6) == [3, 4, 5, 6, 7, 10, 11]
    assert frames("one class", min_confidence=0.6, classes=[track_of(painted, "b", GREEN).class_id]) == list(range(12))
    painted.mark_reviewed(track_of(painted, "b", BLUE).id, track_of(painted, "c", RED).id)
    assert frames("reviewed", reviewed=True) == []


def test_a_source_that_has_moved_or_changed_is_named(painter, tmp_path):
    source = lossless(tmp_path / "a.mkv", paint(PAINTED["a"]))
    result = coseg.segment(source, tmp_path / "out")
    (tmp_path / "elsewhere").mkdir()
    shutil.move(source, tmp_path / "elsewhere" / "renamed.mkv")
    assert "a.mkv has moved" in command("export", result.path, "--format", "yolo", "-o", tmp_path / "set", status=1)
    lossless(source, paint(PAINTED["b"]))
    with pytest.raises(CosegError, match="has changed"):
        result.export("yolo", tmp_path / "set")
    assert not (tmp_path / "set").exists()
    command("export", result.path, "--format", "yolo", "-o", tmp_path / "set", "--videos", tmp_path / "elsewhere")
    assert len(list((tmp_path / "set").glob("images/train/*"))) == 12


@pytest.mark.parametrize("renamed", [False, True])
def test_moved_images_are_found_under_new_names_or_among_others(quick, tmp_path, renamed):
    video = paint(PAINTED["a"])
    result = coseg.segment(save_frames(tmp_path / "v", video[:4]), tmp_path / "out")
    shutil.rmtree(tmp_path / "v")
    save_frames(tmp_path / "new", *((video[:4], "shot_{}.png") if renamed else (video,)))
    result.export("coco", tmp_path / "set", images="png", videos=[tmp_path / "new"])
    assert np.array_equal(Image.open(tmp_path / "set" / "images" / "v" / "4.png"), video[3])


def test_one_missing_source_does_not_block_the_others(painter, tmp_path):
    sources = paint_videos(tmp_path / "in", PAINTED)
    result = coseg.segment(sources, tmp_path / "out")
    sources[1].unlink()
    said = command("export", result.path, "--format", "coco", "-o", tmp_path / "set", status=3)
    assert "b.mkv has moved" in said and "--remove-video" in said
    assert sorted(path.name for path in (tmp_path / "set" / "images").iterdir()) == ["a", "c", "nothing"]
    result.remove_video("b")
    assert not result.export("video", tmp_path / "videos").missing


@pytest.mark.parametrize("exists", [False, True])
def test_a_killed_export_does_not_block_its_retry(painted, tmp_path, exists):
    out = tmp_path / "sets" / "set"
    (out if exists else out.parent).mkdir(parents=True)
    die = "progress=lambda step, done, total: done and os._exit(9)"
    program = f"import coseg, os, sys; coseg.load(sys.argv[1]).export('yolo', sys.argv[2], {die})"
    assert subprocess.run([sys.executable, "-c", program, painted.path, out]).returncode == 9
    assert list(out.parent.rglob("*.jpg"))
    painted.export("coco", out)
    assert sorted(path.name for path in out.iterdir()) == [".coseg", "annotations.json", "images"]
    assert list(out.parent.iterdir()) == [out]


@pytest.mark.parametrize("kind", ["video", "yolo"])
def test_a_full_disk_gets_one_line_and_leaves_nothing(painted, tmp_path, kind):
    said = command("export", painted.path, "--format", kind, "-o", tmp_path / "set", status=1, largest_file=500)
    assert "File too large" in said and [path.name for path in tmp_path.iterdir()] == ["result"]


def test_refusals(painted, tmp_path):
    with pytest.raises(UsageError, match="holds other files"):
        painted.export("csv", tmp_path)
    with pytest.raises(UsageError, match="boxes=True has no meaning"):
        painted.export("coco", tmp_path / "set", boxes=True)
