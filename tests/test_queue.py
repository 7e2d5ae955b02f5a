"""The queue finds each kind of fault, and one answer puts it right."""

import numpy as np
import pytest
from scenes import BLUE, GREEN, RED, lossless, track_of

import coseg
from coseg.result.queue import Queue
from coseg.review.answers import QUESTIONS, answer

FRAMES = 40


@pytest.fixture
def crossing(stand_ins, tmp_path):
    """Two squares of one class pass each other at frame 20, and a third keeps away."""
    video = np.full((FRAMES, 80, 120, 3), 90, np.uint8)
    for index, picture in enumerate(video):
        for colour, left, top in ((RED, 14 + 2 * index, 10), (GREEN, 94 - 2 * index, 17), (BLUE, 14 + index, 60)):
            picture[top : top + 6, left : left + 12] = 255 * np.eye(3)[colour]
    result = coseg.segment(lossless(tmp_path / "v.mkv", video), tmp_path / "out", png=False)
    result.merge(1, 2, 3)
    return result


def about(result, kind):
    (doubt,) = (each for each in Queue().doubts(result) if each.kind == kind)
    return doubt


def remove(result, track, first, last):
    """As if the run had missed these frames."""
    result.delete_frames(track, first, last)
    with result.editing("forget it") as record:
        record.tracks[track] = record.tracks[track].model_copy(update={"deleted": ()})


def shrink(result, track, first, last):
    for frame in range(first, last + 1):
        mask = result.instances["v"][frame] == track
        result.mend(track, frame, mask=mask & (np.arange(80) < 62)[:, None], first=frame, last=frame)
    with result.editing("forget it") as record:
        record.tracks[track] = record.tracks[track].model_copy(update={"drawn": ()})


FAULTS = {
    "swap": (lambda result, red, green, blue: result.swap(red, green, 20), 20),
    "break": (lambda result, red, green, blue: result.cut(blue, 25), 24),
    "lost": (lambda result, red, green, blue: remove(result, blue, 30, 39), 29),
    "late": (lambda result, red, green, blue: remove(result, blue, 0, 9), 10),
    "gap": (lambda result, red, green, blue: remove(result, blue, 10, 19), 9),
    "size": (lambda result, red, green, blue: shrink(result, blue, 10, 12), 10),
}


@pytest.mark.parametrize("kind", FAULTS)
def test_one_answer_puts_a_fault_right(crossing, kind):
    right, (spoil, frame) = np.array(crossing.instances["v"]), FAULTS[kind]
    spoil(crossing, *(track_of(crossing, "v", colour).id for colour in (RED, GREEN, BLUE)))
    doubt = about(crossing, kind)
    assert doubt.index == frame and not np.array_equal(crossing.instances["v"], right)
    answer(crossing, doubt, QUESTIONS[kind].acts_on)
    assert np.array_equal(crossing.instances["v"], right)
    assert kind not in [each.kind for each in Queue().doubts(coseg.load(crossing.path))]


def test_a_jump_is_cut(crossing):
    red, blue = track_of(crossing, "v", RED).id, track_of(crossing, "v", BLUE).id
    crossing.swap(red, blue, 30)
    doubt = next(each for each in Queue().doubts(crossing) if each.kind == "jump" and each.tracks == (red,))
    answer(crossing, doubt, False)
    assert crossing.record.tracks[red].last == 29 and len(crossing.tracks) == 4


def test_the_worst_comes_first_and_a_kept_queue_follows_every_edit(crossing):
    queue, blue = Queue(), track_of(crossing, "v", BLUE).id
    assert (queue.doubts(crossing)[0].kind, queue.doubts(crossing)[0].tracks) == ("track", (blue,))
    edits = [
        lambda: crossing.cut(blue, 15),
        lambda: answer(crossing, about(crossing, "swap"), True),
        lambda: crossing.move(blue, "other"),
        lambda: crossing.mark_reviewed(track_of(crossing, "v", GREEN).id),
        lambda: crossing.drop("other"),
        *[crossing.undo] * 5,
    ]
    for edit in edits:
        before = queue.doubts(crossing)
        edit()
        assert before != queue.doubts(crossing) == Queue().doubts(crossing)
