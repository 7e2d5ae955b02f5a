"""What adding an object does around the search, which a stand-in does here: it finds one colour."""

from types import SimpleNamespace

import numpy as np
import pytest
from scenes import GREEN, PAINTED, RED, Painter, colour_mask, track_of

import coseg
from coseg import CosegError, InputError
from coseg.pipeline import pointing, preflight


class ColourSearch(Painter):
    colour = RED
    fails_on = None  # a first picture

    def __init__(self, options, picture, pointer):
        super().__init__(options)
        self.seed = SimpleNamespace(logits=colour_mask(picture, self.colour).astype(np.float32) - 0.5)

    def learn(self, picture, chunk, place):
        pass

    def class_among(self, known):
        return 0

    def analyse(self, clip):
        if np.array_equal(clip.pictures[0], self.fails_on):
            raise InputError("frame 0 no longer decodes")
        analysis = super().analyse(clip)
        return type(analysis)({"colours": np.intersect1d(analysis.summary["colours"], [self.colour])}, {})

    def questions(self, videos, known, turn):
        assert len(videos[0][0]["colours"]), "the first video must be the example's"
        return {}


@pytest.fixture
def devices(quick, monkeypatch):
    """The device of each search."""
    used = []
    monkeypatch.setattr(pointing, "outline", ColourSearch)
    monkeypatch.setattr(preflight, "prepare_models", lambda models, device, progress: used.append(device))
    return used


def test_it_uses_the_device_and_the_cache_of_the_run(painted, devices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = coseg.segment(painted.video("c").source, tmp_path / "out", device="cpu", cache="my cache")
    cached = set((tmp_path / "my cache").iterdir())
    monkeypatch.chdir(result.path)
    result.add_object("c", 2, [(7, 21)])
    assert devices == ["cpu"] and set((tmp_path / "my cache").iterdir()) > cached
    assert not (result.path / ".coseg" / "cache").exists()


def test_a_clicked_video_that_fails_is_named(painted, devices, monkeypatch):
    painted.remove_video("c")
    monkeypatch.setattr(ColourSearch, "fails_on", next(painted.pictures("a")))
    with pytest.raises(CosegError, match=r"a\.mkv: frame 0 no longer decodes"):
        painted.add_object("a", 2, [(7, 5)])
    assert len(coseg.load(painted.path).record.history) == 1


def test_an_added_object_settles_the_suggestion_under_it(suggesting, devices, monkeypatch):
    monkeypatch.setattr(ColourSearch, "colour", GREEN)
    suggesting.add_object("a", 4, [(11, 27)], everywhere=False)
    assert [each.video for each in suggesting.suggestions] == ["b"]


def test_a_redrawn_object_makes_its_frames_complete_again(painted, devices, tmp_path):
    painted.delete_frames(track_of(painted, "a", RED).id, 2, 3)
    added = painted.add_object("a", 6, [(15, 5)], everywhere=False)
    assert [box.confidence for box in painted.boxes["a"][2] if box.track == added] == [0.9]
    painted.export("yolo", tmp_path / "set")
    assert len(list((tmp_path / "set").glob("labels/train/*"))) == 12 * len(PAINTED)
