"""A user who knows the truth. It answers each question from the frames that it is about, and never tries an answer."""

import csv
from collections import Counter, defaultdict

import numpy as np
from PIL import Image
from scipy.ndimage import distance_transform_edt, label
from scipy.optimize import linear_sum_assignment

from coseg.result.layers import stored_runs
from coseg.result.record import VOID
from coseg.result.trails import AREA, INDEX, X, Y, trail_of
from coseg.review.answers import QUESTIONS
from coseg.vision.regions import grow, within

WELL_DRAWN = 0.8  # the IoU with the truth from which a mask is left alone
GLANCE = 10  # frames that are looked at on either side of a doubt


def rows_of(result, number):
    entry = result.record.tracks.get(number) or result.record.suggestions[number]
    return trail_of(result.path, result.video(entry.video), entry.spans)


def _mostly(answers):
    return 2 * sum(answers) > len(answers)


def _after_or_before(doubt):
    frames = range(doubt.start, doubt.stop)
    return frames[-GLANCE:] if doubt.kind == "late" else frames[:GLANCE]


class TruePoints:
    """Each individual's place in each frame. The score is IDF1."""

    def __init__(self, path):
        self.frames = defaultdict(list)
        for row in csv.DictReader(path.read_text().splitlines()):
            self.frames[int(row["frame"])].append([float(row[name]) for name in ("id", "x", "y", "reach")])

    def near(self, row):
        """The individuals within reach of a row of a trail, the nearest first."""
        ids, x, y, reach = np.reshape(self.frames[row[INDEX]], (-1, 4)).T
        distances = np.hypot(x - row[X], y - row[Y])
        return [int(ids[place]) for place in distances.argsort() if distances[place] <= reach[place]]

    def score(self, result, name):
        boxes = [(index, box) for index, own in enumerate(result.boxes[name]) for box in own]
        pairs = Counter((who, b.track) for i, b in boxes for who in self.near({INDEX: i, X: b.x, Y: b.y}))
        together = np.zeros(np.max([(0, 0), *pairs], axis=0) + 1)
        for pair, count in pairs.items():
            together[pair] = count
        matched = together[linear_sum_assignment(together, maximize=True)].sum()
        return 2 * matched / (len(boxes) + sum(map(len, self.frames.values())))

    def who(self, rows):
        """The individual that some rows of a trail mostly show."""
        seen = Counter(near[0] for near in map(self.near, rows) if near)
        return seen.most_common(1)[0][0] if seen else None

    def is_object(self, result, doubt):
        """A part of an individual that a larger track has is none."""

        def is_main(row):
            who = self.near(row)[:1]
            rivals = [b for b in result.boxes[doubt.video][row[INDEX]] if b.track != doubt.tracks[0]]
            same = [b.area for b in rivals if self.near({INDEX: row[INDEX], X: b.x, Y: b.y})[:1] == who]
            return bool(who) and max(same, default=0) < row[AREA]

        return _mostly([is_main(row) for row in rows_of(result, doubt.tracks[0])])

    def _sides(self, result, number, doubt):
        rows = np.array([row for row in rows_of(result, number) if self.near(row)]).reshape(-1, Y + 1)
        before, after = rows[rows[:, INDEX] <= doubt.start], rows[rows[:, INDEX] >= doubt.stop - 1]
        return self.who(before[-GLANCE:]), self.who(after[:GLANCE])

    def says_yes(self, result, doubt):
        if doubt.kind in ("track", "suggestion"):
            return self.is_object(result, doubt)
        (before, after), *others = (self._sides(result, number, doubt) for number in doubt.tracks)
        if doubt.kind == "break":
            return before is not None and before == others[0][1]
        if doubt.kind == "jump":
            return before == after
        if doubt.kind == "swap":
            is_exchanged = (before and before == others[0][1]) or (after and after == others[0][0])
            return before == after or others[0][0] == others[0][1] or not is_exchanged
        if doubt.kind == "size":
            rows = [row for row in rows_of(result, doubt.tracks[0]) if doubt.start < row[INDEX] < doubt.stop]
            return _mostly([before in self.near(row) or not self._shows(before, row[INDEX]) for row in rows])
        rows = rows_of(result, doubt.tracks[0])
        who = self.who(rows[np.abs(rows[:, INDEX] - doubt.index) < GLANCE])
        return _mostly([self._shows(who, index) for index in _after_or_before(doubt)])

    def drawing(self, result, doubt):
        return None

    def _shows(self, who, index):
        return any(row[0] == who for row in self.frames[index])


class TrueMasks:
    """Which pixels are objects. The score is their F-measure. It has no identities, so they are left as they are."""

    def __init__(self, folder):
        self.frames = [np.array(Image.open(path)) for path in sorted(folder.iterdir())]

    def score(self, result, name):
        hits = total = 0
        for values, labels in zip(self.frames, result.instances[name], strict=True):
            true, found = (values > 0) & (values != VOID), (labels > 0) & (values != VOID)
            hits, total = hits + np.count_nonzero(true & found), total + np.count_nonzero([true, found])
        return 2 * hits / total

    def _right_and_wrong(self, result, number, frames):
        entry = result.record.tracks.get(number) or result.record.suggestions[number]
        right = wrong = 0
        for piece, start, stop in entry.spans:
            layer = result.video(entry.video).layer_of(piece)
            for index in (each for each in range(start, stop) if each in frames):
                values = self.frames[index][stored_runs(result.path, layer, index).image() == piece - layer.first_piece]
                right, wrong = right + np.sum((values > 0) & (values != VOID)), wrong + np.sum(values == 0)
        return right, wrong

    def _unlabelled(self, result, doubt, index):
        """True pixels around the doubt's box that no track has."""
        window = within(grow(doubt.box, 2, 2, self.frames[index].shape))
        values = self.frames[index][window]
        return np.sum((values > 0) & (values != VOID) & (result.instances[doubt.video][index][window] == 0))

    def drawing(self, result, doubt):
        """The true mask of the doubt's track in the doubt's frame, if the track is an object and is clearly off."""
        labels, values = result.instances[doubt.video][doubt.index], self.frames[doubt.index]
        own, true = labels == doubt.tracks[0], (values > 0) & (values != VOID)
        if doubt.kind == "suggestion" or (own & true).sum() < own.sum() / 4:
            return None
        parts = label(true)[0]
        nearest = labels[tuple(distance_transform_edt(labels == 0, return_distances=False, return_indices=True))]
        drawn = np.isin(parts, parts[own & true]) & (nearest == doubt.tracks[0]) | own & (values == VOID)
        return drawn if (drawn & own).sum() < WELL_DRAWN * (drawn | own).sum() else None

    def says_yes(self, result, doubt):
        number = doubt.tracks[0]
        if doubt.kind in ("track", "suggestion"):
            right, wrong = self._right_and_wrong(result, number, range(len(self.frames)))
            return right > wrong
        if doubt.kind == "size":
            right, wrong = self._right_and_wrong(result, number, range(doubt.index, doubt.index + 1))
            return wrong + self._unlabelled(result, doubt, doubt.index) < right / 2
        if QUESTIONS[doubt.kind].follows:
            area = np.sum(result.instances[doubt.video][doubt.index] == number)
            return _mostly([self._unlabelled(result, doubt, i) > area / 4 for i in _after_or_before(doubt)])
        return not QUESTIONS[doubt.kind].acts_on


def truth_of(data, name):
    path = data / "tracks" / f"{name}.csv"
    return TruePoints(path) if path.exists() else TrueMasks(data / "truth" / name)
