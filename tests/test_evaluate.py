import itertools
import json

import cv2
import numpy as np
import pytest
from PIL import Image
from scenes import GREEN, RED, command, track_of
from scipy.spatial.distance import cdist

from coseg import UsageError
from coseg.evaluate.davis import Individuals, boundary_f
from coseg.evaluate.overlap import pooled_ious, relaxed_ious
from coseg.evaluate.scores import evaluate
from coseg.result.png import PALETTE

COLOURS = np.uint8([(0, 0, 0), (10, 200, 30), (255, 255, 255), (0, 0, 99)])


def paletted(mask, palette=PALETTE):
    image = Image.fromarray(mask)
    image.putpalette(palette.tobytes())
    return image


def write_truth(folder, masks, make=Image.fromarray, frames=range(12), name="{:05d}.png"):
    for video, own in masks.items():
        (folder / video).mkdir(parents=True, exist_ok=True)
        for index in frames:
            make(own[index].astype(np.uint8)).save(folder / video / name.format(index))
    return folder


def test_the_scores_of_a_known_mistake(painted, tmp_path):
    write_truth(tmp_path / "truth", painted.masks)
    write_truth(tmp_path / "instances", painted.instances)
    painted.move(track_of(painted, "c", RED).id, "another")
    painted.cut(track_of(painted, "b", GREEN).id, 6)
    scores = json.loads(command("evaluate", painted.path, "--truth", tmp_path / "truth", "--json"))
    assert scores["class_iou"] == scores["matched_iou"] == pytest.approx((12 / 22 + 2) / 3)
    assert all(
        scores[name] == 1 for name in ("relaxed_iou", "linked_iou", "linked_class_iou", "foreground_j", "foreground_f")
    )
    assert scores["idf1"] == pytest.approx(39 / 45) and scores["object_j"] == pytest.approx(4.5 / 5)
    assert (scores["true_classes"], scores["found_classes"], scores["false_alarms"]) == (3, 4, [])
    assert "matched_iou" in command("evaluate", painted.path, "--truth", tmp_path / "truth")


@pytest.mark.parametrize(
    "make",
    [
        paletted,
        lambda mask: Image.fromarray(mask * 60),
        lambda mask: Image.fromarray(mask).convert("LA"),
        lambda mask: Image.fromarray(COLOURS[mask]),
        lambda mask: Image.fromarray(PALETTE[mask]),
        lambda mask: Image.fromarray(COLOURS[mask]).quantize(),
        lambda mask: Image.fromarray(mask.astype(np.uint16) * 1000),
    ],
)
def test_truth_is_scored_alike_however_it_is_saved(painted, tmp_path, make):
    scores = painted.evaluate(write_truth(tmp_path / "truth", painted.masks, make, (0, 4, 9), "{}.png"))
    assert (scores.matched_iou, scores.foreground_j, scores.true_classes) == (1, 1, 3)


@pytest.mark.parametrize("mode", ["L", "1", "RGB"])
def test_255_alone_is_an_object(painted, tmp_path, mode):
    truth = write_truth(
        tmp_path / "truth", {"c": painted.masks["c"]}, lambda mask: Image.fromarray(mask > 0).convert(mode)
    )
    assert painted.evaluate(truth).matched_iou == 1


def test_255_beside_other_ids_is_void(painted, tmp_path):
    masks = np.array(painted.masks["a"])
    masks[:, 20:] = 255
    scores = painted.evaluate(write_truth(tmp_path / "truth", {"a": masks, "c": 0 * masks}))
    assert scores.by_video["a"]["foreground_j"] == 1 and scores.true_classes == 1 and scores.false_alarms == ["c"]


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"name": "{:05d}.jpg"}, "JPEG"),
        ({"name": "frame{}.png"}, "names no frame"),
        ({"make": lambda mask: Image.fromarray(mask[1:])}, "64x47"),
        ({"make": lambda mask: Image.fromarray(mask * 80).resize((20, 15)).resize((64, 48))}, "blurred"),
    ],
)
def test_unclear_truth_is_named(painted, tmp_path, more, words):
    with pytest.raises(UsageError, match=words):
        painted.evaluate(write_truth(tmp_path / "truth", painted.masks, **more))


def test_matchings_against_brute_force():
    random = np.random.default_rng(0)
    for _ in range(30):
        counts = random.integers(1, 30, (4, 5)) ** 2

        def overlap(row, labels, counts=counts):
            hit = counts[row, labels].sum()
            return hit / (counts[row].sum() + counts[:, labels].sum() - hit)

        subsets = [list(each) for size in range(1, 6) for each in itertools.combinations(range(5), size)]
        assert relaxed_ious(counts)[1] == pytest.approx(max(overlap(1, labels) for labels in subsets))
        best = max(
            sum(overlap(row, [label]) for row, label in enumerate(order, 1))
            for order in itertools.permutations(range(1, 5), 3)
        )
        assert pooled_ious([counts], one_to_one=True).sum() == pytest.approx(best)


def test_boundary_f_against_its_definition():
    def boundary(mask):
        near = [(y, x, mask[y : y + 2, x : x + 2]) for y in range(mask.shape[0]) for x in range(mask.shape[1])]
        return [(y, x) for y, x, block in near if block.any() != block.all()]

    random = np.random.default_rng(0)
    for _ in range(4):
        true, found = np.zeros((2, 120, 160), bool)
        for mask in (true, found):
            top, left = random.integers(0, 6, 2)
            mask[top : 117 + random.integers(5), left : 60 + random.integers(6)] = True
        distances = cdist(boundary(true), boundary(found))
        recall, precision = ((distances.min(axis) <= 2).mean() for axis in (1, 0))
        assert boundary_f(true, found) == pytest.approx(2 * recall * precision / (recall + precision))
    assert (boundary_f(true & False, found & False), boundary_f(true, found & False)) == (1, 0)


def test_a_swap_of_identities_halves_idf1():
    individuals = Individuals()
    for found in ([[5, 6]], [[6, 5]]):
        individuals.add(np.array([[1, 2]]), np.array(found))
    assert individuals.identity_counts() == (4, 8)


def test_soft_edges_of_few_greys_are_named(painted, tmp_path):
    def soften(mask):
        return Image.fromarray(cv2.GaussianBlur(np.uint8(mask > 0) * 255, (3, 3), 0))

    with pytest.raises(UsageError, match="soft"):
        painted.evaluate(write_truth(tmp_path / "truth", painted.masks, soften))


@pytest.mark.parametrize("shadow", [0, 50])
def test_changedetections_greys_and_layout(painted, tmp_path, shadow):
    found = np.array(painted.masks["c"]) > 0
    moving = np.roll(found, 3, axis=1)
    greys = np.array([170 * cv2.dilate(np.uint8(mask), np.ones((3, 3))) for mask in moving])
    greys[found & (greys == 0)], greys[moving] = shadow, 255
    greys[:4], greys[:, :, :12] = 85, 85
    (folder := tmp_path / "truth" / "c" / "groundtruth").mkdir(parents=True)
    for number, grey in enumerate(greys, 1):
        Image.fromarray(grey).save(folder / f"gt{number:06d}.png")
    hits = np.sum(found & (greys == 255))
    precision, recall = hits / (hits + np.sum(found & (greys <= 50))), hits / np.sum(greys == 255)
    scores = painted.evaluate(tmp_path / "truth")
    assert scores.f_measure == pytest.approx(2 * precision * recall / (precision + recall))
    assert scores.true_classes == 1 and scores.foreground_j < scores.f_measure < 0.9


def test_even_steps_of_grey_are_classes(painted, tmp_path):
    truth = write_truth(tmp_path / "truth", painted.masks, lambda mask: Image.fromarray(mask * 85))
    assert list(painted.evaluate(truth).by_class) == [85, 170]


def test_another_result_as_truth(painted, painted_original):
    painted.move(track_of(painted, "c", RED).id, "another")
    painted.cut(track_of(painted, "b", GREEN).id, 6)
    scores = evaluate(painted, painted_original)
    assert scores.matched_iou == pytest.approx((12 / 22 + 2) / 3) and scores.idf1 == pytest.approx(39 / 45)
    assert scores == evaluate(painted, painted_original.masks, painted_original.instances)
    assert scores == evaluate(painted, painted_original.path)


def test_arrays_as_truth(painted):
    masks = np.array(painted.masks["c"]) > 0
    assert evaluate(painted, {"c": masks}).matched_iou == 1
    assert evaluate(painted, {"c": {5: masks[5], 6: masks[0]}}).foreground_j == 0.5


@pytest.mark.parametrize(
    ("truth", "words"),
    [
        (None, "nothing to score against"),
        (np.zeros((12, 48, 64), int), "truth names no video"),
        ({"z": np.zeros((12, 48, 64), int)}, "shares no frame"),
        ({"a": np.zeros((5, 48, 64), int)}, "5 masks for 12 frames"),
        ({"a": np.zeros((12, 48, 64))}, r"truth\['a'\]\[0\] is float64"),
    ],
)
def test_unclear_arrays_are_named(painted_original, truth, words):
    with pytest.raises(UsageError, match=words):
        evaluate(painted_original, truth)
