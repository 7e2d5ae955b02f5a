"""Distances, speeds and axes of known movements, and the tables that hold them."""

import cv2
import numpy as np
import pandas
import pytest
from readers import needs_readers, read_with
from scenes import BLUE, GREEN, RED, command, lossless, paint, track_of

import coseg
from coseg import UsageError
from coseg.export.trajectories import Clock, Trajectory, axes
from coseg.result.runs import Runs

TRACKEVAL = """
import json, sys, trackeval
data = trackeval.datasets.MotChallenge2DBox({
    "GT_FOLDER": "truth", "GT_LOC_FORMAT": "{gt_folder}/{seq}.txt", "TRACKERS_FOLDER": ".", "TRACKERS_TO_EVAL": ["set"],
    "TRACKER_SUB_FOLDER": "", "SKIP_SPLIT_FOL": True, "SEQ_INFO": {"b": 12}, "PRINT_CONFIG": False,
})
sequence = data.get_preprocessed_seq_data(data.get_raw_seq_data("set", "b"), "pedestrian")
scores = trackeval.metrics.HOTA().eval_sequence(sequence)
print(json.dumps([scores["HOTA"].min(), scores["LocA"].min(), sequence["num_tracker_dets"]]))
"""
MOVEMENT = """
import json
from movement.io import load_poses
poses = load_poses.from_dlc_file("set/b.csv", fps=10)
position = poses.position.squeeze().transpose("individual", "time", "space")
print(json.dumps(dict(zip(poses.individual.values.tolist(), position.values.tolist()))))
"""


def follow(points, indices=None, rate=25):
    indices = np.arange(len(points)) if indices is None else np.array(indices)
    return Trajectory.of(indices, np.array(points, float)[indices], Clock(np.arange(len(points)) / rate), 0.1)


def line(frames):
    return np.arange(frames)[:, None] * (3, 4)


def test_jitter_adds_no_distance_at_rest_and_little_on_a_circle():
    jitter = np.random.default_rng(0).normal(0, 0.7, (1000, 2))
    turn = np.linspace(0, 2 * np.pi, 1000)
    circle = 100 * np.column_stack([np.cos(turn), np.sin(turn)])
    assert np.linalg.norm(np.diff(jitter, axis=0), axis=1).sum() > 1000
    assert follow(jitter).distance < 5
    assert follow(circle + jitter).distance == pytest.approx(200 * np.pi, rel=0.02)


def test_a_short_gap_is_bridged_and_a_long_one_is_not():
    short, long = (follow(line(100), [*range(40), *range(back, 100)]) for back in (45, 80))
    assert (short.distance, short.in_view, short.gaps) == pytest.approx((5 * 99, 95 / 25, 0))
    assert (long.distance, long.in_view, long.gaps) == pytest.approx((5 * (39 + 19), 60 / 25, 1))
    for each in (short, long):
        assert np.allclose([*each.speeds, each.distance / each.followed], 125)


def test_a_time_lapse_is_followed_and_a_pause_between_bursts_is_not():
    assert follow(line(10), rate=1 / 60).distance == pytest.approx(45)
    bursts = Trajectory.of(np.arange(6), line(6).astype(float), Clock([0, 1, 2, 9000, 9001, 9002]), 0.1)
    assert (bursts.distance, bursts.in_view, bursts.gaps) == pytest.approx((20, 6, 1))


def test_one_frame_has_no_speed():
    alone = follow(line(1))
    assert np.isnan(alone.speeds).all() and alone.distance == alone.followed == 0


def test_axes():
    image, angles = np.zeros((100, 500), np.uint8), {1: 0, 2: 30, 3: 90, 4: 160}
    for label, angle in angles.items():
        cv2.ellipse(image, (100 * label - 50, 50), (40, 12), angle, 0, 360, label, -1)
    found = axes(Runs.of(cv2.circle(image, (450, 50), 30, 5, -1)))
    assert np.isnan(found.pop(5)) and found == pytest.approx(angles, abs=1)
    assert axes(Runs.empty((4, 4))) == {}


def test_tracks_and_counts(painted, tmp_path):
    """The painted objects move 2 pixels a frame, at 10 frames a second."""
    painted.rename(track_of(painted, "b", BLUE).class_id, "=1+1")
    painted.delete_frames(track_of(painted, "a", RED).id, 10, 11)
    command("export", painted.path, "--format", "tracks", "--scale", 4, "-o", tmp_path / "set")
    tracks = pandas.read_csv(tmp_path / "set" / "tracks.csv", index_col="track")
    assert len(tracks) == 5 and np.allclose(tracks.mean_speed, 5)
    expected = {("a", RED): (1.0, 4.5, 0), ("a", GREEN): (0.6, 2.5, 0), ("b", BLUE): (0.5, 1.5, 1)}
    for key, figures in expected.items():
        row = tracks.loc[track_of(painted, *key).id]
        assert (row.time_in_view, row.distance, row.gaps) == pytest.approx(figures)
    counts = pandas.read_csv(tmp_path / "set" / "counts.csv").query("video == 'b'")
    assert counts[counts["class"] == "'=1+1"]["count"].tolist() == [1, 1, 1, 0, 0, 0, 0, 0, 1, 1, 0, 0]


def test_csv_has_speed_and_axis_from_every_frame(painted, tmp_path):
    painted.export("csv", tmp_path / "set", every=7, scale=2)
    objects = pandas.read_csv(tmp_path / "set" / "objects.csv")
    assert set(objects.frame) == {0, 7} and np.allclose(objects.speed, 10)
    y, x = np.nonzero(painted.masks["c"][7])
    major = np.linalg.eigh(np.cov(x, y))[1][:, -1]
    assert np.allclose(objects.axis, np.degrees(np.arctan2(major[1], major[0])) % 180, atol=0.1)


@pytest.mark.parametrize("options", [{"format": "dlc", "scale": 2}, {"format": "tracks", "scale": 0}])
def test_a_scale_that_cannot_be_used_is_refused(painted, tmp_path, options):
    with pytest.raises(UsageError, match="scale"):
        painted.export(out=tmp_path / "set", **options)


def test_mot_and_dlc_keep_the_sources_frame_numbers(quick, tmp_path):
    clip = lossless(tmp_path / "clip.mkv", paint([(RED, 4, range(12))]))
    result = coseg.segment(clip, tmp_path / "out", start=0.2, fps=5)
    for kind in ("mot", "dlc"):
        result.export(kind, tmp_path / kind)
    boxes = np.loadtxt(tmp_path / "mot" / "clip.txt", delimiter=",")
    assert boxes[:, :6].tolist() == [[frame + 1, 1, 3 + 2 * frame, 5, 24, 16] for frame in (2, 4, 6, 8, 10)]
    x = np.genfromtxt(tmp_path / "dlc" / "clip.csv", delimiter=",", skip_header=4)[:, 1]
    assert np.flatnonzero(np.isfinite(x)).tolist() == [2, 4, 6, 8, 10]


@needs_readers
def test_trackeval_reads_mot(painted, tmp_path):
    command("export", painted.path, "--format", "mot", "-o", tmp_path / "set")
    objects = [(7, 4, range(12)), (8, 26, [0, 1, 2, 8, 9])]
    lines = [f"{i + 1},{number},{3 + 2 * i},{row + 1},24,16,1,1,1\n" for number, row, shown in objects for i in shown]
    (tmp_path / "truth").mkdir()
    (tmp_path / "truth" / "b.txt").write_text("".join(lines))
    assert read_with(TRACKEVAL, tmp_path) == pytest.approx([1, 1, 17])


@needs_readers
def test_movement_reads_dlc(painted, tmp_path):
    green, blue = (track_of(painted, "b", colour) for colour in (GREEN, BLUE))
    painted.rename(blue.class_id, "héron, grey")
    said = command("export", painted.path, "--format", "dlc", "-o", tmp_path / "set")
    assert "1 of the videos have no file" in said
    found = read_with(MOVEMENT, tmp_path)
    names = {f"class {green.class_id}_{green.id}": green, f"héron, grey_{blue.id}": blue}
    assert found.keys() == names.keys()
    for name, track in names.items():
        places = [{box.track: (box.x, box.y) for box in boxes} for boxes in painted.boxes["b"]]
        expected = [own.get(track.id, (np.nan, np.nan)) for own in places]
        assert np.allclose(found[name], expected, atol=0.01, equal_nan=True)
