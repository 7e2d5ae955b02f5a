"""Random runs, changed inputs, changed options, edits, undos and redos, against a plain model of what is expected."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scenes import assert_files_follow, colour_mask, lossless, paint

import coseg
from coseg import UsageError

LENGTH = 4


@dataclass(frozen=True)
class Expected:
    """One video: what a fresh run of its clip gives, and the edits since."""

    clip: int
    step: int  # between the frames that are used
    deleted: frozenset = frozenset()  # of colours with frame numbers
    edited: bool = False


def clip_of(number):
    """Two of the three colours, at rows that no other clip has."""
    return paint(
        [(number % 3, number // 15, range(LENGTH)), ((number + 1) % 3, 17 + number % 15, range(LENGTH))], LENGTH
    )


def colour_of(track):
    return round((0.9 - track.confidence) / 0.2)


class History:
    def __init__(self, folder, seed):
        self.folder, self.out, self.random = folder, folder / "out", np.random.default_rng(seed)
        self.files = {}  # the clip that each file holds now
        self.clips = 0
        self.videos, self.names = {}, {}  # `Expected` by video; the name of a class by its id
        self.past, self.future = [], []  # the states before each undoable step, and after each undone one

    def pick(self, choices):
        return list(choices)[self.random.integers(len(choices))]

    def new_clip(self):
        self.clips += 1
        return self.clips

    def write(self):
        path = self.folder / f"{self.pick('abc')}.mkv"
        self.files[path] = self.new_clip()
        lossless(path, clip_of(self.clips), stamps=[round(1000 * index / 24) for index in range(LENGTH)])

    def move(self):
        path = self.pick(self.files)
        self.files[path.rename(self.folder / f"moved-{self.new_clip()}.mkv")] = self.files.pop(path)

    def run(self):
        step = self.pick([1, 1, 2])
        options = {"fps": 12 if step == 2 else None, "png": self.pick([True, False])}
        if self.random.random() < 0.3:
            self.videos["named"] = Expected(self.new_clip(), step)
            coseg.segment({"named": clip_of(self.clips)}, self.out, **options)
            return
        given = {self.pick(self.files), self.pick(self.files)}
        result = coseg.segment(list(given), self.out, **options)
        for path in given:
            name = next((name for name, video in self.videos.items() if video.clip == self.files[path]), None)
            if name is None:
                (name,) = (name for name in result.changes.added if result.video(name).source == str(path))
                assert name not in self.videos
            if name not in self.videos or not self.videos[name].edited:
                self.videos[name] = Expected(self.files[path], step)

    def delete(self):
        result = coseg.load(self.out)
        track = self.pick(result.tracks)
        frame, video = result.video(track.video).frames[track.first], self.videos[track.video]
        if track.length > 1:
            result.delete_frames(track.id, frame, frame)
            self.videos[track.video] = replace(video, deleted=video.deleted | {(colour_of(track), frame)}, edited=True)

    def rename(self):
        result = coseg.load(self.out)
        class_id = self.pick(result.classes).id
        self.names[class_id] = f"name {self.new_clip()}"
        result.rename(class_id, self.names[class_id])

    def remove(self):
        if len(self.videos) > 1:
            name = self.pick(self.videos)
            coseg.load(self.out).remove_video(name)
            del self.videos[name]

    def state(self):
        result = coseg.load(self.out)
        return dict(self.videos), dict(self.names), (result.videos, result.classes, result.tracks)

    def change(self, action):
        before = self.state()
        action()
        if self.state() != before:
            self.past.append(before)
            self.future.clear()

    def travel(self, method, source, target):
        if not source:
            with pytest.raises(UsageError):
                method(coseg.load(self.out))
            return
        target.append(self.state())
        method(coseg.load(self.out))
        self.videos, self.names, stored = source.pop()
        assert self.state()[2] == stored

    def undo(self):
        self.travel(coseg.Result.undo, self.past, self.future)

    def redo(self):
        self.travel(coseg.Result.redo, self.future, self.past)

    def check(self):
        result = coseg.load(self.out)
        class_of = {colour_of(track): track.class_id for track in result.tracks}
        assert sorted(class_of.values()) == [entry.id for entry in result.classes]
        assert all(result.record.classes[class_id].name == name for class_id, name in self.names.items())
        assert result.masks.keys() == self.videos.keys()
        for name, video in self.videos.items():
            frames, clip = range(0, LENGTH, video.step), clip_of(video.clip)
            assert result.video(name).frames == tuple(frames)
            for frame, mask in zip(frames, result.masks[name], strict=True):
                shown = [colour for colour in range(3) if (colour, frame) not in video.deleted]
                assert np.array_equal(mask, sum(class_of.get(c, -1) * colour_mask(clip[frame], c) for c in shown))
        assert_files_follow(result)


@pytest.mark.parametrize("seed", range(4))
def test_the_result_is_a_fresh_run_plus_the_edits_and_nothing_is_lost(quick, tmp_path, seed):
    history = History(tmp_path, seed)
    history.write()
    history.run()
    changes = [history.run] * 5 + [history.delete, history.rename, history.remove]
    for _ in range(40):
        action = history.pick([*changes, history.write, history.write, history.move, *[history.undo, history.redo] * 2])
        history.change(action) if action in changes else action()
        history.check()
    assert len(history.past) > 5
    while history.past:
        history.undo()
        history.check()
