"""The graphs against their reference implementations, the models folder, and the choice of a device."""

import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from references import References
from scenes import command, iou
from skimage import data

from coseg import CosegError, UsageError
from coseg.demo import Actor, stage
from coseg.models import cards, graphs, runtimes, session, store
from coseg.models.blocks import Affine, convolve, linear
from coseg.models.builder import Graph
from coseg.models.labels import LABELS, NO_OBJECT
from coseg.models.networks import BOTTOM_RIGHT, INSIDE, TOP_LEFT, load_networks
from coseg.models.quantise import round_statically, round_weights
from coseg.models.runtimes import choose_device
from coseg.models.samples import sample_inputs
from coseg.models.session import Session
from coseg.models.store import models_folder

pytestmark = pytest.mark.usefixtures("models")

# Of an output's norm, in int8. Rounding without calibration gives about twice as much in the networks that have it.
INT8_ERROR = {"describer": 0.15, "encoder": 0.1, "decoder": 0.05, "memoriser": 0.01, "recaller": 0.05}


@pytest.fixture(scope="module")
def networks():
    return load_networks(models_folder(), "cpu", 2)


@pytest.fixture(scope="module")
def references():
    return References(models_folder())


@pytest.fixture(scope="module")
def cases(references):
    """Inputs for each graph, from a photograph that calibration does not see. The sizes fill no whole windows."""
    cat = cv2.resize(data.chelsea(), (288, 160), interpolation=cv2.INTER_AREA)[None]
    fine, middle, coarse, placed = references.run("encoder", cat)
    mask = np.pad(np.ones((1, 1, 80, 148), np.float32), [(0, 0), (0, 0), (30, 50), (40, 100)])
    values, keys = references.run("memoriser", coarse, mask)
    places = np.mgrid[:10, :18][::-1].reshape(2, -1).T.astype(np.float32)
    points = np.array([[(0.2, 0.1), (0.8, 0.9)], [(0.4, 0.4), (0.9, 0.1)], [(0.7, 0.5), (0, 0)]], np.float32)
    return {
        "describer": [cat[:, :154, :280]],
        "detector": [cat[:, :150]],
        "encoder": [cat],
        "decoder": [fine, middle, coarse, points, np.array([(2, 3), (1, 0), (1, -1)])],
        "memoriser": [coarse, mask],
        "recaller": [placed.reshape(-1, 256), places, values, keys, places, np.arange(180) % 7],
    }


def error(found, expected):
    assert [each.shape for each in found] == [each.shape for each in expected]
    return max(np.linalg.norm(a - b) / np.linalg.norm(b) for a, b in zip(found, expected, strict=True))


@pytest.mark.parametrize("name", graphs.REQUIRED)
def test_a_graph_agrees_with_its_reference(name, cases, references, networks):
    expected = references.run(name, *cases[name])
    exact = Session(graphs.build_graph(name, models_folder(), int8=False))
    assert error(exact(*cases[name]), expected) < 1e-3
    assert all(np.isfinite(output).all() for output in exact(*sample_inputs()[name]))
    rounded = networks.runtime.run(name, *cases[name])
    if name == "detector":  # the boxes of "no object" mean nothing
        sure = expected[1][:, NO_OBJECT] < 0.1
        assert sure.any() and error([each[sure] for each in rounded], [each[sure] for each in expected]) < 0.05
    else:
        assert error(rounded, expected) < INT8_ERROR[name]


@pytest.mark.parametrize("name", ["describer", "encoder"])
def test_pictures_in_a_batch_do_not_mix(name):
    exact = Session(graphs.build_graph(name, models_folder(), int8=False))
    (pictures,) = sample_inputs()[name]
    assert error([output[1:] for output in exact(pictures)], exact(pictures[1:])) < 1e-4


@pytest.mark.parametrize("shape", [(32, 64), (32, 64, 1, 1), (32, 64, 3, 3), (32, 3, 7, 7)])
@pytest.mark.parametrize("pixels", [1, 81])
def test_the_largest_products_do_not_overflow(shape, pixels):
    weight = np.random.default_rng(0).normal(size=shape).astype(np.float32) ** 3
    layer, side = Affine(weight, np.zeros(32, np.float32)), round(pixels**0.5)
    rounded, steps = round_weights(weight)
    assert np.abs(rounded).max() > 100

    def outputs(graph, layer):
        x = graph.input("x", np.float32, 1, None, None, None)
        y = linear(x, layer) if len(shape) == 2 else round_statically(convolve(round_statically(x), layer))
        size = (side, side, 64) if len(shape) == 2 else (shape[1], side, side)
        return Session(graph.serialise(y))(np.ones((1, *size), np.float32))[0]

    expected = outputs(Graph(int8=False), Affine((rounded.T * steps).T, layer.bias))
    extremes = [] if len(shape) == 2 else [np.array([0, 1]), np.array([expected.min(), expected.max()])]
    assert np.abs(outputs(Graph(True, extremes), layer) - expected).max() <= np.ptp(expected) / 255


def test_the_detector_names_and_places_what_it_sees(networks):
    picture = np.full((400, 900, 3), 200, np.uint8)
    picture[60:360, 420:810] = data.chelsea()[:, :390]  # the part that the cat fills
    found = networks.detect(picture, short_side=256)
    assert found.boxes.shape == (100, 4) and found.boxes.dtype == np.float32
    assert found.probabilities.sum(1) == pytest.approx(np.ones(100), abs=1e-4)
    best = found.probabilities[:, NO_OBJECT].argmin()
    assert LABELS[found.probabilities[best].argmax()] == "cat"
    assert found.boxes[best] == pytest.approx([420, 60, 810, 360], abs=20)


@pytest.mark.parametrize("shape", [(1, 1), (2, 4000), (4000, 3)])
def test_the_detector_takes_any_shape(networks, shape):
    boxes = networks.detect(np.zeros((*shape, 3), np.uint8), short_side=64).boxes
    assert (boxes >= 0).all() and (boxes[:, :2] <= boxes[:, 2:]).all() and (boxes[:, 2:] <= shape[::-1]).all()


def test_many_prompts_get_their_own_answers(networks):
    picture = np.full((224, 224, 3), 30, np.uint8)
    squares = [(left, top) for left in range(16, 200, 52) for top in range(16, 200, 52)]
    prompts = []
    for number, (left, top) in enumerate(squares):
        picture[top : top + 32, left : left + 32] = 250, 60 + 10 * number, 90
        box = [(left / 224, top / 224, TOP_LEFT), ((left + 32) / 224, (top + 32) / 224, BOTTOM_RIGHT)]
        prompts.append(box if number % 3 else [*box, ((left + 16) / 224, (top + 16) / 224, INSIDE)])
    (embedding,) = networks.embed([picture], (224, 224))
    for (left, top), answer in zip(squares, networks.segment_many(embedding, prompts), strict=True):
        square = np.zeros((56, 56), bool)
        square[top // 4 : top // 4 + 8, left // 4 : left // 4 + 8] = True
        assert iou(answer.logits[0] > 0, square) > 0.75
    assert networks.segment_many(embedding, []) == []


def test_a_remembered_object_is_found_again(networks):
    pictures, shown = zip(*stage("grass", [Actor("cat", (0.25, 0.4), (0.6, 0.5), 0.45)], 2), strict=True)
    first, second = networks.embed([pictures[0]] * 2, (448, 448))
    answer = networks.segment(first, [(0.25, 0.4, INSIDE)])
    memory = networks.memorise(first, max(answer.logits, key=lambda logits: (logits > 0).sum()), first.whole)
    recalled = networks.recall(second, second.whole, [(memory, 0)]).logits[1]
    assert iou(cv2.resize(recalled, (480, 320)) > 0, shown[0] > 0) > 0.85


@pytest.fixture
def copy(tmp_path):
    """A models folder of links, which may be taken away but not written through."""
    return Path(shutil.copytree(models_folder(), tmp_path / "copy", copy_function=os.symlink))


def forbid(folder, *packages):
    for package in packages:
        (folder / f"{package}.py").write_text("raise ImportError")
    return str(folder)


def test_a_copied_models_folder_is_complete(copy, tmp_path):
    path = forbid(tmp_path, "huggingface_hub", "onnx")
    assert str(copy) in command("models", "download", "--models", copy, PYTHONPATH=path)


def test_graphs_are_built_without_torch_or_a_network(copy, tmp_path):
    (built := graphs.graph_path("decoder", copy)).unlink()
    path = forbid(tmp_path, "huggingface_hub", "torch", "transformers")
    command("models", "--models", copy, "download", PYTHONPATH=path)
    assert built.read_bytes() == graphs.graph_path("decoder", models_folder()).read_bytes()


def test_a_worker_builds_the_graph_that_it_lacks_where_it_can_write(copy, tmp_path, monkeypatch):
    graphs.graph_path("memoriser", copy).unlink()
    monkeypatch.setattr(os, "access", lambda path, mode: False)
    monkeypatch.setattr("platformdirs.user_cache_path", lambda name: tmp_path / "cache")
    values, _ = runtimes.Runtime(copy, "cpu", 1, int8=True).run("memoriser", *sample_inputs()["memoriser"])
    assert values.shape == (48, 64) and len(list(tmp_path.glob("cache/graphs/memoriser-*"))) == 1


@pytest.mark.parametrize("content", ["cut off", "another model's"])
def test_damaged_weights_get_one_line(copy, content):
    (weights := store.DINO.folder(copy) / store.WEIGHTS).unlink()
    if content == "cut off":
        with (store.DINO.folder(models_folder()) / store.WEIGHTS).open("rb") as file:
            weights.write_bytes(file.read(100_000))
    else:
        weights.symlink_to(store.SAM.folder(copy) / store.WEIGHTS)
    said = command("models", "download", "--models", copy, status=1).splitlines()[-1]
    assert said == f"coseg: the weights in {weights.parent} are damaged; delete that folder to download them again"


def test_a_damaged_graph_is_named(tmp_path):
    (path := tmp_path / "decoder.onnx").write_text("no graph")
    with pytest.raises(CosegError, match=r"decoder\.onnx cannot be loaded; delete it"):
        Session(path)


@pytest.mark.parametrize(
    ("fault", "words"), [(ConnectionError, "coseg models download"), (PermissionError, "read-only")]
)
def test_models_that_cannot_be_had_say_what_to_do(tmp_path, monkeypatch, fault, words):
    def refuse(*_, **__):
        raise fault

    monkeypatch.setattr("huggingface_hub.hf_hub_download", refuse)
    with pytest.raises(CosegError, match=words):
        store.download(tmp_path)
    session.onnx_runtime()
    assert os.environ["HF_HUB_DISABLE_TELEMETRY"] == os.environ["ORT_DISABLE_TELEMETRY"] == "1"


def test_an_optional_model_is_not_fetched_with_the_others(monkeypatch):
    extra = store.Checkpoint("someone/extra", "0" * 40, 1500, "MIT", optional=True)
    monkeypatch.setattr(store, "CHECKPOINTS", (*store.CHECKPOINTS, extra))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda *_, **__: pytest.fail("it was fetched"))
    store.download(models_folder())
    assert store.is_complete(models_folder()) and not extra.is_in(models_folder())


def test_the_list_of_models(copy):
    shutil.rmtree(store.DETR.folder(copy))
    rows = {line.split()[0]: line.split()[2:] for line in command("models", "--models", copy).splitlines()}
    assert rows[store.SAM.repository] == ["156", "MB", "Apache-2.0", "yes"] and rows[store.DETR.repository][-1] == "no"
    for each in store.CHECKPOINTS:
        if each.is_in(models_folder()):
            sizes = [(each.folder(models_folder()) / file).stat().st_size for file in each.files]
            assert round(sum(sizes) / 1e6) == each.megabytes


class Card:
    """Stands in for ONNX Runtime's session on a GPU: it runs on the CPU, and goes wrong as `fault` says."""

    fault = None
    real = session.onnx_runtime().InferenceSession

    def __init__(self, graph, options, providers, **more):
        self.provider = providers[0][0]
        self.fault = None if self.provider == "CPUExecutionProvider" else self.fault
        self.cpu = Card.real(graph, options, providers=["CPUExecutionProvider"], **more)
        self.get_inputs = self.cpu.get_inputs

    def get_providers(self):
        return ["CPUExecutionProvider" if self.fault == "libraries" else self.provider]

    def run(self, *arguments):
        if self.fault == "memory":
            raise RuntimeError("out of\nmemory")
        gain = {"wrong": 1.2, "nan": np.nan}.get(self.fault, 1.001)
        return [output * gain for output in self.cpu.run(*arguments)]


@pytest.fixture
def card(copy, monkeypatch):
    runtime = session.onnx_runtime()
    monkeypatch.setattr(cards, "has_driver", lambda: True)
    monkeypatch.setattr(runtime, "get_available_providers", lambda: ["CUDAExecutionProvider", "CPUExecutionProvider"])
    monkeypatch.setattr(runtime, "InferenceSession", Card)
    monkeypatch.setattr(runtimes, "sample_inputs", lambda: {"memoriser": sample_inputs()["memoriser"]})
    return copy


def test_a_gpu_that_agrees_is_taken(card, caplog):
    assert choose_device("auto", card) == choose_device("cuda", card) == "cuda" and not caplog.text
    assert set(sample_inputs()) == set(graphs.REQUIRED)


@pytest.mark.parametrize(
    ("fault", "words"),
    [("wrong", "disagrees"), ("nan", "disagrees"), ("memory", "out of memory"), ("libraries", "cannot be loaded")],
)
def test_a_gpu_that_fails_its_trial_is_left_with_the_reason(card, monkeypatch, caplog, fault, words):
    monkeypatch.setattr(Card, "fault", fault)
    assert choose_device("auto", card) == "cpu" and words in caplog.text
    with pytest.raises(UsageError, match=f"--device cuda: .*{words}.*--device cpu"):
        choose_device("cuda", card)


def test_a_missing_provider_is_told_before_any_download(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(session.onnx_runtime(), "get_available_providers", lambda: ["CPUExecutionProvider"])
    monkeypatch.setattr(cards, "has_driver", lambda: True)
    assert choose_device("auto", tmp_path) == "cpu" and "onnxruntime-gpu" in caplog.text
    with pytest.raises(UsageError, match="--device mps"):
        choose_device("mps", tmp_path)
    assert not list(tmp_path.iterdir())
