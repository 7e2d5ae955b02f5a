"""The tracker: joint assignment of each picture's candidates to the objects that are in view."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.contact import Ellipse, split
from coseg.methods.hybrid.tracklets import Candidate, size_of
from coseg.vision.masks import Mask, box_overlaps

GATE = 6.0  # the cost, in nats, over which a candidate starts a tracklet of its own
COLOUR_COST = 10.0  # for each unit of Bhattacharyya coefficient that two colour histograms lack
LABEL_COST = 1.5
CLEAR_PICTURES = 3  # in which an object must be a blob of its own, to be looked for within another
SHARED_AREA = 0.55  # a blob holds several individuals if it has this share of their areas together
SMALLEST_PARTNER = 0.2  # of the largest of them


@dataclass(eq=False)
class Course:
    """One object's motion so far."""

    candidates: dict[int, Candidate]
    index: int  # the picture in which it was last seen
    step: int  # and that picture's place among those with candidates
    centre: Array
    alone: Mask  # as it was when it last touched nothing
    velocity: Array = field(default_factory=lambda: np.zeros(2))
    covariance: Array | None = None  # of its pixels, while it is in contact
    clear: int = 0

    @property
    def latest(self) -> Candidate:
        return self.candidates[self.index]

    def expected(self, index: int) -> Array:
        return np.asarray(self.centre + self.velocity * (index - self.index))

    def add(self, index: int, step: int, candidate: Candidate, ellipse: Ellipse | None = None) -> None:
        centre = ellipse.centre if ellipse else candidate.mask.centre
        gain = 1.0 if len(self.candidates) == 1 else 0.25 if ellipse else 0.5
        self.velocity = self.velocity + gain * ((centre - self.centre) / (index - self.index) - self.velocity)
        self.index, self.step, self.centre = index, step, centre
        self.covariance = ellipse.covariance if ellipse else None
        self.alone = self.alone if ellipse else candidate.mask
        self.candidates[index] = candidate
        self.clear += CLEAR_PICTURES * candidate.individual + (ellipse is None and not candidate.at_edge)


def motion_costs(miss: Any, size: Any, steps: Any, travel: Any, area: Any, usual_area: Any, spread: Any = 0.1) -> Any:
    """The negative log-likelihood of an `area` that is `miss` pixels from where it was expected, on Student's t.

    The deviation grows with the object's size, with the `steps` since it was seen, and with how far it has travelled.
    """
    deviation = 1 + size * (0.12 + spread * np.sqrt(steps)) + 0.25 * travel
    growth = np.log((area + 8.0) / (usual_area + 8.0))
    return 2 * np.log1p((miss / deviation) ** 2 / 2) + np.log(steps) / 2 + 1.5 * growth**2


def _costs(courses: Sequence[Course], candidates: Sequence[Candidate], index: int, step: int) -> Array:
    """Of each course and candidate, from position, area, colour and label."""
    expected = np.array([[course.expected(index)] for course in courses])
    costs = motion_costs(
        miss=np.linalg.norm(expected - [each.mask.centre for each in candidates], axis=-1),
        size=np.array([[size_of(course.alone.box)] for course in courses]),
        steps=np.array([[step - course.step] for course in courses]),
        travel=np.linalg.norm(expected - [[course.centre] for course in courses], axis=-1),
        area=np.array([each.mask.area for each in candidates]),
        usual_area=np.array([[course.alone.area] for course in courses]),
        spread=np.array([[0.1 if len(course.candidates) > 1 else 0.5] for course in courses]),  # its speed is unknown
    )
    if candidates[0].colours is not None:
        before = [np.array([each.colours for each in list(own.candidates.values())[-4:]]).mean(0) for own in courses]
        likeness = np.array(before) @ np.array([each.colours for each in candidates]).T
        costs += COLOUR_COST * (1 - likeness / np.linalg.norm(before, axis=1, keepdims=True))
    costs += LABEL_COST * np.not_equal.outer([c.latest.label for c in courses], [each.label for each in candidates])
    return np.asarray(costs)


def cheapest_pairs(costs: Array) -> tuple[Array, Array]:
    """The rows and columns of the Hungarian method."""
    from scipy.optimize import linear_sum_assignment  # a third of a second, which only workers need spend

    rows, columns = linear_sum_assignment(costs)
    return rows, columns


def _assign(courses: Sequence[Course], candidates: Sequence[Candidate], index: int, step: int) -> dict[int, Course]:
    if not courses or not candidates:
        return {}
    costs = _costs(courses, candidates, index, step)
    # A speck that was seen once must not take an individual's candidate.
    costs += np.array([0.0 if course.clear >= CLEAR_PICTURES else 0.5 for course in courses])[:, None]
    rows, columns = cheapest_pairs(np.minimum(costs, GATE))
    return {int(c): courses[r] for r, c in zip(rows, columns, strict=True) if costs[r, c] < GATE}


def _contacts(
    courses: Sequence[Course], candidates: Sequence[Candidate], owners: Mapping[int, Course], index: int, step: int
) -> dict[int, list[Course]]:
    """The blobs that hold more than one individual: one that has found no blob of its own runs into another's."""
    groups = {place: [course] for place, course in owners.items()}
    placed, boxes = set(owners.values()), np.array([each.mask.box for each in candidates]).reshape(-1, 4)
    for course in courses:
        if course in placed or course.clear < CLEAR_PICTURES or step - course.step > 2:
            continue
        mask = course.latest.mask
        mask = mask.shifted(course.expected(index) - course.centre)
        near = np.flatnonzero(box_overlaps(np.array([mask.box]), boxes)[0]).tolist()
        overlaps = {place: mask.overlap(candidates[place].mask) for place in near}
        if overlaps and max(overlaps.values()) >= 0.15 * mask.area:
            groups.setdefault(max(overlaps, key=overlaps.__getitem__), []).append(course)
    contacts = {}
    for place, group in groups.items():
        group = sorted(group, key=lambda course: -course.alone.area)
        areas = np.array([course.alone.area for course in group])
        fits = (areas >= SMALLEST_PARTNER * areas[0]) & (SHARED_AREA * areas.cumsum() <= candidates[place].mask.area)
        if fits.sum() > 1:
            contacts[place] = [course for course, fit in zip(group, fits, strict=True) if fit]
    return contacts


def track(
    pictures: Mapping[int, Sequence[Candidate]], bursts: Array, patience: float, splitting: bool = False
) -> list[dict[int, Candidate]]:
    """Chains of candidates, in the order of `pictures`, which may run backwards.

    An object is waited for through `patience` pictures. With `splitting`, a candidate may hold several.
    """
    courses: list[Course] = []
    live: list[Course] = []
    for step, (index, candidates) in enumerate(pictures.items()):
        live = [
            course
            for course in live
            if bursts[course.index] == bursts[index]
            and (step - course.step <= 2 or (abs(index - course.index) <= patience and len(course.candidates) > 2))
        ]
        owners = _assign(live, candidates, index, step)
        contacts = _contacts(live, candidates, owners, index, step) if splitting else {}
        for place, candidate in enumerate(candidates):
            if place in contacts:
                _share(contacts[place], candidate, index, step)
            elif place in owners:
                owners[place].add(index, step, candidate)
            else:
                clear = CLEAR_PICTURES * candidate.individual
                live.append(Course({index: candidate}, index, step, candidate.mask.centre, candidate.mask, clear=clear))
                courses.append(live[-1])
    return [
        {index: replace(each, individual=course.clear >= CLEAR_PICTURES) for index, each in course.candidates.items()}
        for course in courses
    ]


def _share(courses: Sequence[Course], blob: Candidate, index: int, step: int) -> None:
    shapes = [Ellipse.of(course.alone) for course in courses]
    guesses = [
        Ellipse(course.expected(index), shape.covariance if course.covariance is None else course.covariance)
        for course, shape in zip(courses, shapes, strict=True)
    ]
    for course, (mask, ellipse) in zip(courses, split(blob.mask, guesses, shapes), strict=True):
        if mask.area >= 0.15 * course.alone.area:
            course.add(index, step, replace(blob, mask=mask), ellipse)


def split_off(
    host: dict[int, Candidate], start: int, parts: Sequence[Mask], indices: Sequence[int], bursts: Array
) -> dict[int, Candidate]:
    """Take an individual out of the `host`'s blobs in `indices`, for as long as they are large enough for two.

    `parts` are that individual and the host as they are in the picture `start`, from which `indices` lead away.
    """
    least = 0.7 * sum(part.area for part in parts)
    pictures = {start: [Candidate(part, individual=True) for part in parts]}
    pictures |= {
        index: [host[index]] for index in takewhile(lambda i: i in host and host[i].mask.area >= least, indices)
    }
    own, rest, *_ = track(pictures, bursts, 0, splitting=True)
    shared = own.keys() & rest.keys() - {start}
    host |= {index: rest[index] for index in shared}
    return {index: own[index] for index in shared}
