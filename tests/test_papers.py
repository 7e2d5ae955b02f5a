"""The two papers' methods, from their parts to whole runs."""

import numpy as np
import pytest
from scenes import assert_same_masks, command, iou, lossless, without_workers

import coseg
from coseg import UsageError
from coseg.demo import Actor, stage
from coseg.methods.base import Clip, Summary
from coseg.methods.ddcrp import sample_prior
from coseg.methods.ddcrp.method import Ddcrp
from coseg.methods.ddcrp.prior import link_prior
from coseg.methods.ddcrp.video import temporal_neighbours
from coseg.methods.ddcrp.words import DeepWords
from coseg.methods.streams.candidates import Candidate
from coseg.methods.streams.distances import embedding_distances, mean_distances
from coseg.methods.streams.objects import count_objects
from coseg.methods.streams.saliency import cluster_saliency, co_saliency
from coseg.options import Options
from coseg.vision.descriptors import colour_bins, gradient_histograms, shape_histogram
from coseg.vision.flow import dis_flow, grey, tvl1_flow
from coseg.vision.superpixels import consistent_superpixels, means
from coseg.vision.vectors import unit

SIZE = (144, 96)
SCENES = {
    "a": ("grass", [Actor("cup", (0.3, 0.5), (0.55, 0.5), 0.5)]),
    "b": ("gravel", [Actor("cup", (0.7, 0.4), (0.5, 0.55), 0.55)]),
}


def staged(ground, actors, frames=12):
    return tuple(map(np.array, zip(*stage(ground, actors, frames, SIZE, pan=0.3), strict=True)))


@pytest.fixture(autouse=True)
def in_this_process():
    """The runs through the command line still have workers."""
    with without_workers():
        yield


@pytest.fixture
def videos():
    return {name: staged(*scene)[0] for name, scene in SCENES.items()}


def shared_overlap(result):
    """The best IoU of one class with the cup of both videos."""
    masks = np.array([list(result.masks[name]) for name in SCENES])
    cups = np.array([staged(*scene)[1] > 0 for scene in SCENES.values()])
    return max(iou(masks == entry.id, cups) for entry in result.classes)


@pytest.mark.parametrize("flow", [dis_flow, tvl1_flow])
def test_flow_is_x_then_y(flow):
    picture = grey(staged("gravel", [])[0][0])
    assert np.median(flow(picture, np.roll(picture, (1, 2), (0, 1))), axis=(0, 1)) == pytest.approx((2, 1), abs=0.2)


def test_consistent_superpixels_stay_with_the_object():
    pictures, shown = staged(*SCENES["a"])
    flows = [dis_flow(grey(a), grey(b), 0) for a, b in zip(pictures, pictures[[*range(1, 12), 11]], strict=True)]
    (labels, ids), *_, (last_labels, last_ids) = consistent_superpixels(pictures, flows, 300)
    assert 240 < len(last_ids) < 360
    assert iou(np.isin(last_ids, ids[means(labels, shown[0])[:, 0] > 0.5])[last_labels], shown[-1] > 0) > 0.8


def test_the_prior_is_a_window_times_a_decay():
    prior = link_prior(
        np.array([[n, n + 1] for n in range(5)]), np.array([[0.03 * n, 0.04 * n] for n in range(6)]), 1e-100, 3, 0.1
    )
    assert prior.targets[: prior.starts[1]].tolist() == [0, 1, 2, 3]
    assert prior.log_weights[:4] == pytest.approx([np.log(1e-100), -0.5, -1, -1.5])


def test_temporal_neighbours_follow_the_flow():
    stripes = np.repeat(np.arange(3), 4)[None].repeat(5, 0)
    assert temporal_neighbours(stripes, np.full((5, 12, 2), (4, 0)), stripes).tolist() == [[0, 1], [1, 2], [2, 2]]


def test_samples_of_the_prior_respect_motion():
    pictures, shown = staged(*SCENES["a"], 8)
    tables, loners = (sample_prior(pictures, superpixels=60, alpha=alpha) for alpha in (1e-100, 1e9))
    assert tables.max() < loners.max() / 3
    assert iou(means(tables, shown)[tables, 0] > 0.5, shown > 0) > 0.7


def test_the_descriptors_have_the_papers_sizes():
    white = np.full((9, 9, 3), 255, np.uint8)
    assert colour_bins(white).max() == 116
    stripes = np.tile(np.uint8([0, 0, 255, 255]), (24, 6))
    assert shape_histogram(stripes, stripes >= 0).reshape(9, 9)[:, 0].sum() > 0.99


def test_dense_sift_has_a_bin_for_each_direction_of_each_cell():
    ramp = np.dstack([np.tile(np.arange(0, 240, 5, dtype=np.uint8), (48, 1))] * 3)
    for turns, direction in ((0, 0), (-1, 2), (2, 4)):
        cells = gradient_histograms(np.rot90(ramp, turns).copy(), (4, 4))[1, 2].reshape(16, 8) ** 2
        assert cells[:, direction] == pytest.approx([0.05] * 16, abs=1e-3) and cells.sum() < 0.81


def test_deep_words_are_shared_by_one_kind_and_by_no_other():
    # Two individuals at a cosine of 0.6, and scenery that resembles neither.
    features = unit(np.float32([[1, 0.8, 0, 0], [1, 0, 0.8, 0], [0, 0, 0, 1]]))
    words, random = DeepWords(lambda picture: features[picture[::30, ::30, 0] // 100]), np.random.default_rng(0)
    codebook, labels = words.fit(features, 3, 0), np.repeat([0, 1, 1, 1], 30)[None].repeat(120, 0)
    pictures = (np.dstack([np.where(labels, 200, grey)] * 3).astype(np.uint8) for grey in (0, 100))
    (first, scenery), (second, _) = (words.count(picture, labels, codebook, random) for picture in pictures)
    assert first.sum() == 175 and np.minimum(first, second).sum() > 160 and np.minimum(first, scenery).sum() < 5


def test_a_codebook_of_format_1_gives_the_words_that_it_gave():
    method = Ddcrp(Options.given(method="ddcrp", words=2, superpixels=4))
    method.vocabulary = np.float32([[0, 0, 0, 0, 0, 0], [40, 0, 0, 0, 0, 0]])  # black and white
    picture = np.zeros((30, 60, 3), np.uint8)
    picture[:, 45:] = 255
    assert method.analyse(Clip([picture], 0.1)).summary["counts"].sum(0).tolist() == [150, 50]


def test_co_saliency_favours_the_colour_that_every_frame_has():
    colours = np.array([[50.0, 0, 0], [50, 40, 0], [50, -40, 0]])
    areas = np.array([[90.0] * 40, [5] * 40, [20] * 10 + [0] * 30])
    _, steady, passing = cluster_saliency(colours, areas, areas.sum(1) * (0.2, 1, 1), 3, 0)
    assert steady == pytest.approx(1) and passing == pytest.approx(0.25)


def test_co_saliency_does_not_depend_on_the_chunks():
    cells = np.random.default_rng(0).random((9, 512, 6)) * (100, 1, 50, 900, 900, 900) + (1, 0, 0, 0, 0, 0)
    chunks = [Summary({"cells": cells[:5]}, False, 5), Summary({"cells": cells[4:]}, True, 5)]
    assert co_saliency(chunks, 0) == pytest.approx(co_saliency([Summary({"cells": cells}, False, 9)], 0))
    assert co_saliency(chunks, 0) != pytest.approx(co_saliency(chunks[:1], 0))


def test_stream_distances_average_all_pairs_of_regions():
    streams, weights = np.split(np.random.default_rng(0).random((5, 4)), [2]), np.array([2, 2, 1, 1])
    expected = np.mean([(weights * (a - b) ** 2 / (a + b)).sum() / 2 for a in streams[0] for b in streams[1]])
    assert mean_distances(streams, weights)[0, 1] == pytest.approx(expected, rel=1e-4)


def test_a_stream_that_varies_is_no_further_from_its_kind_for_that():
    steady, varying, other = np.float32([[[0.5, 0.5]] * 2, [[1, 0], [0, 1]], [[0.7, 0.3]] * 2])
    by_regions = mean_distances([steady, varying, other], np.ones(2))[0]
    by_means = embedding_distances(np.mean([steady, varying, other], axis=1), np.ones(2))[0]
    assert by_regions[1] > by_regions[2] and by_means[1] == 0 < by_means[2]


def test_a_faint_stream_counts_as_an_object_if_it_is_striking_in_another_video():
    box = np.array([[[0, 0], [9, 9]]])
    streams = [Candidate([], score, 0, np.zeros(0), box + 20 * n) for n, score in enumerate((0.9, 0.6, 0.6, 0.9, 0.6))]
    videos, kinds = np.array([0, 0, 0, 1, 1]), np.array(["dog", "cat", "lawn", "cat", "lawn"])
    assert count_objects(streams, videos, np.where(kinds[:, None] == kinds, 0.2, 2.0)) == [2, 1]


def test_streams_jointly_picks_the_common_object_and_alone_the_striking_one(tmp_path):
    common = Actor("cat", (0.14, 0.25), (0.17, 0.25), 0.3)
    scenes = {
        "a": staged("grass", [common, Actor("cup", (0.5, 0.6), (0.7, 0.6), 0.5)], 6),
        "b": staged("gravel", [common, Actor("horse", (0.7, 0.6), (0.5, 0.6), 0.65)], 6),
    }

    def found(names, **options):
        videos, out = {name: scenes[name][0] for name in names}, tmp_path / f"{names}{len(options)}"
        masks = coseg.segment(videos, out, method="streams", superpixels=300, cache=tmp_path / "cache", **options).masks
        overlaps = [[iou(np.array(masks[name]) > 0, scenes[name][1] == actor) for actor in (1, 2)] for name in names]
        assert np.max(overlaps, axis=1).min() > 0.5
        return [("common", "striking")[np.argmax(each)] for each in overlaps]

    assert found("a", objects=1) + found("b", objects=1) == ["striking"] * 2
    assert found("ab", objects=1, inter_weight=0) == ["striking"] * 2
    assert found("ab", objects=1) == ["common"] * 2


@pytest.mark.parametrize(("method", "least"), [("ddcrp", 0.5), ("streams", 0.75)])
def test_classic_features_need_no_torch_and_no_models(videos, tmp_path, method, least):
    for name in ("torch", "onnxruntime", "huggingface_hub"):
        (tmp_path / f"{name}.py").write_text("raise ImportError")
    paths = [lossless(tmp_path / f"{name}.mkv", video) for name, video in videos.items()]
    arguments = "--method", method, "--superpixels", 150, "--models", tmp_path / "none"
    command("run", *paths, "-o", tmp_path / "out", *arguments, PYTHONPATH=str(tmp_path))
    result = coseg.load(tmp_path / "out")
    assert shared_overlap(result) > least
    assert_same_masks(coseg.segment(paths[::-1], tmp_path / "again", method=method, superpixels=150).path, result.path)
    applied = coseg.apply(result, paths[0], tmp_path / "applied")
    assert np.mean(np.array(applied.masks["a"]) == np.array(result.masks["a"])) > 0.85
    if method == "ddcrp":
        assert np.all(result.masks["a"]) and len(result.record.trace["Classes"]) == 101


@pytest.mark.parametrize("method", ["ddcrp", "streams"])
def test_deep_features(models, tmp_path, method):
    videos = {name: staged(*scene)[0][:5] for name, scene in SCENES.items()}
    result = coseg.segment(videos, tmp_path / "out", method=method, features="deep", superpixels=150)
    cups = np.array([staged(*scene)[1][:5] > 0 for scene in SCENES.values()])
    masks = np.array([list(result.masks[name]) for name in SCENES])
    assert max(iou(masks == entry.id, cups) for entry in result.classes) > 0.5


@pytest.mark.parametrize("method", ["ddcrp", "streams"])
def test_odd_videos_and_several_chunks(tmp_path, method):
    long, _ = staged("grass", [Actor("cup", (0.2, 0.5), (0.8, 0.5), 0.5)], 100)
    videos = {
        "long": long[:, ::2, ::2],
        "one": long[:1],
        "plain": np.zeros((3, 32, 32, 3), np.uint8),
        "dot": long[:2, :2, :3],
    }
    result = coseg.segment(videos, tmp_path / "out", method=method, superpixels=60)
    assert not result.failed and all(result.masks[name][0].shape == video.shape[1:3] for name, video in videos.items())
    assert any(track.first < 45 and track.last > 55 for track in result.tracks_in["long"])


def test_two_objects_a_video(tmp_path):
    pictures, shown = staged(
        "gravel", [Actor("cup", (0.2, 0.3), (0.45, 0.3), 0.4), Actor("horse", (0.8, 0.7), (0.55, 0.7), 0.45)]
    )
    result = coseg.segment({"v": pictures}, tmp_path / "out", method="streams", objects=2, superpixels=400)
    tracks = np.array(result.instances["v"])
    assert all(max(iou(tracks == track, shown == number) for track in (1, 2)) > 0.5 for number in (1, 2))


def test_a_job_that_is_too_big_is_refused_with_the_remedy(tmp_path):
    with pytest.raises(UsageError, match=r"at most 40 frames.*fps="):
        coseg.segment(np.zeros((50, 8, 8, 3), np.uint8), tmp_path / "out", method="ddcrp", superpixels=10000)
