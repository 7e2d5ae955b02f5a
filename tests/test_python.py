"""A result's frames, as Python programs take them."""

import sys

import numpy as np
import pytest
from scenes import GREEN, PAINTED, RED, colour_mask, command, lossless, paint, track_of

import coseg
from coseg import CosegError, UsageError


def test_track_masks(painted):
    masks, picture = painted.track_masks("a", 4), paint(PAINTED["a"])[4]
    assert len(masks) == 2 and painted.track_masks("nothing", -1) == {}
    for colour in (RED, GREEN):
        mask = masks[track_of(painted, "a", colour).id]
        assert mask.dtype == bool and np.array_equal(mask, colour_mask(picture, colour))


def test_an_overlay_tints_the_objects_and_leaves_the_rest(painted):
    overlay, picture = painted.overlay("c", -1), paint(PAINTED["c"])[-1]
    assert overlay.shape == picture.shape and overlay.dtype == np.uint8
    changed = (overlay != picture).any(-1)
    assert changed[colour_mask(picture, RED)].all() and not changed[38:].any()
    assert np.array_equal(painted.overlay("c", 0), paint(PAINTED["c"])[0])


def test_frames_by_their_number_in_the_source(quick, tmp_path):
    result = coseg.segment(lossless(tmp_path / "a.mkv", paint(PAINTED["a"])), tmp_path / "out", fps=2.5)
    assert [result.index_of("a", frame) for frame in (0, 4, 8)] == [0, 1, 2]
    for frame, nearest in ((5, 4), (7, 8), (99, 8), (-3, 0)):
        with pytest.raises(UsageError, match=f"no frame {frame}.*the nearest is {nearest}$"):
            result.index_of("a", frame)
    with pytest.raises(UsageError, match="give 0 to 2, or use index_of"):
        result.overlay("a", 8)


def test_detections_say_how_to_get_supervision(painted, monkeypatch):
    monkeypatch.setitem(sys.modules, "supervision", None)
    with pytest.raises(CosegError, match="pip install supervision"):
        painted.detections("a", 0)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"min_videos": 0}, "min_videos=0: input should be greater"),
        ({"quality": "good"}, "quality='good': input should be 'fast'"),
        ({"colour": "red"}, "colour='red': there is no such option"),
        ({"start": 2.5, "end": 1}, "end=1 is not after start=2.5; give"),
        ({"sweeps": 5}, "sweeps= belongs to method='ddcrp', not hybrid"),
        ({"photos": True, "fps": 2}, "fps=, start= and end= go by time, which photos=True have"),
    ],
)
def test_errors_name_the_keyword(tmp_path, options, words):
    with pytest.raises(UsageError, match=words):
        coseg.segment(tmp_path, tmp_path / "out", **options)


def test_errors_of_the_command_name_the_flag(tmp_path):
    assert "--min-videos 0: " in command("run", tmp_path, "-o", tmp_path / "out", "--min-videos", 0, status=2)
