"""Step 6, with the other videos' help: parting an object from what it rides, since its kind also appears alone."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array, Arrays
from coseg.methods.base import Footage
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.packing import Found, best_view, describe, restore, shrink
from coseg.methods.hybrid.proposals import ABSENT, SMALLEST, Proposal, large_pieces
from coseg.methods.hybrid.tracking import Stream, find, follow, remember
from coseg.methods.hybrid.tracks import SAME_INDIVIDUAL, Track
from coseg.methods.hybrid.zoom import Zoom
from coseg.methods.looks import GREY, look_of
from coseg.models.networks import patch_grid
from coseg.vision.regions import depth, dilate, resample
from coseg.vision.vectors import ridge, sum_by, unit

TEACHERS = 6  # tracks of a class that show what it is made of
RIVAL_CLASSES = 6
LESSONS = 2  # classes that are tried on one object
HELD = 0.36  # the mean cosine from which a teacher's parts are all in an object
FOREIGN = 0.33  # the mean cosine under which much of an object is not in the teacher
KIN = 0.6  # the cosine of looks from which an object is of the teacher's kind as it is
PATCHES = 500
RIDGE = 3.0
MOST_SHARE = 0.72  # of the whole, for the part that is taken out
LEAST_GAIN = 0.03  # in the cosine to the teachers, from the whole to the part
PART_LIKENESS, REST_LIKENESS = 0.48, 0.33  # the cosines to the teachers that the part must pass and the rest must not


@dataclass(frozen=True)
class Faculty:
    """The most typical tracks of one class."""

    places: Array
    videos: Array
    looks: Array
    parts: Array


@dataclass(frozen=True)
class Lesson:
    """What a kind looks like, and the kinds of patch that it is made of."""

    look: Array
    parts: Array


def as_question(stream: int, lessons: Sequence[Lesson]) -> Arrays:
    return {f"{name}.{stream}.{n}": array for n, lesson in enumerate(lessons) for name, array in vars(lesson).items()}


def lessons_in(question: Arrays, stream: int) -> list[Lesson]:
    names = (f"{stream}.{n}" for n in range(LESSONS))
    return [Lesson(question[f"look.{name}"], question[f"parts.{name}"]) for name in names if f"look.{name}" in question]


def _apt_lessons(video: int, look: Array, parts: Array, faculties: Sequence[Faculty], pupils: Array) -> list[Lesson]:
    offers = []
    for faculty in faculties:
        likeness = faculty.parts @ parts.T
        held, foreign = likeness.max(2).mean(1), np.sort(likeness.max(1))[:, :5].mean(1)
        free = (faculty.videos != video) & ~pupils[faculty.places]
        apt = free & (faculty.looks @ look < KIN) & (held >= HELD) & (foreign <= FOREIGN)
        if apt.any():
            lesson = Lesson(unit(faculty.looks[free].sum(0)), np.concatenate(faculty.parts[free]))
            offers.append(((held - foreign)[apt].max() * np.sqrt(free.sum()), lesson))
    return [lesson for _, lesson in sorted(offers, key=lambda offer: -offer[0])[:LESSONS]]


def lessons(videos: Sequence[Footage], tracks: Sequence[tuple[int, Track]], groups: Array) -> dict[int, list[Lesson]]:
    """For each track that seems to hold a kind from other videos and something more, what that kind is like."""

    def parts_of(place: int) -> Array:
        video, track = tracks[place]
        chunk, stream = track.members[0]
        return restore(videos[video][chunk]["parts"][stream])

    owners, looks = np.array([video for video, _ in tracks]), np.array([track.look for _, track in tracks])
    typical = (looks * sum_by(groups, looks, groups.max() + 1)[groups]).sum(1)
    members = defaultdict(list)
    for place in np.argsort(-typical * [track.confidence for _, track in tracks], kind="stable"):
        members[groups[place]].append(place)
    chosen = [np.array(own[:TEACHERS]) for own in members.values()]
    faculties = [Faculty(own, owners[own], looks[own], np.array([parts_of(place) for place in own])) for own in chosen]
    means = np.array([faculty.looks.mean(0) for faculty in faculties])

    def ask(places: Iterable[int], pupils: Array) -> dict[int, list[Lesson]]:
        near = ((p, [faculties[n] for n in np.argsort(-(means @ looks[p]))[:RIVAL_CLASSES]]) for p in places)
        return {p: apt for p, own in near if (apt := _apt_lessons(owners[p], looks[p], parts_of(p), own, pupils))}

    # One rider is no teacher for another. Those whom only riders would teach are no pupils, and may teach again.
    found = ask(range(len(tracks)), np.zeros(len(tracks), bool))
    for _ in range(2):
        found = ask(found, np.isin(np.arange(len(tracks)), list(found)))
    return found


def precedent(whole: Found, sides: Sequence[Found]) -> Arrays:
    """A parting, for a chunk's summary."""
    looks = np.array([whole.look, *(side.look for side in sides)], np.float16)
    return {"parted_looks": looks, "parted_parts": shrink(sides[0].parts)}


def own_lessons(footage: Footage) -> Iterator[tuple[int, int, Lesson]]:
    """By chunk and stream, what is still whole of an object that was parted elsewhere in its video."""
    parted = [summary for summary in footage if "parted_looks" in summary.arrays]
    if not parted:
        return
    looks = np.array([summary["parted_looks"] for summary in parted], np.float32)
    for chunk, summary in enumerate(footage):
        for stream, look in enumerate(summary["looks"]):
            likeness = looks @ look
            best, side = np.unravel_index(likeness.argmax(), likeness.shape)
            if side == 0 and likeness.max() >= SAME_INDIVIDUAL:
                yield chunk, stream, Lesson(looks[best, 1], restore(parted[best]["parted_parts"]))


def _taught_side(patches: Array, inside: Array, lesson: Lesson) -> Array:
    """A map that is over 0 for the lesson's kind: a ridge classifier of the likest patches against the least like."""
    own = patches[inside]
    likeness = np.sort(own @ lesson.parts.T)[:, -2:].mean(1)
    low, high = np.percentile(likeness, (25, 95))
    signs = 1.0 * (likeness >= (low + 2 * high) / 3) - (likeness < (2 * low + high) / 3)
    weights = np.count_nonzero(signs) / 2 * np.abs(signs) / np.equal.outer(signs, signs).sum(1)
    return np.asarray(patches @ ridge(own, signs, weights, RIDGE))


def _find_part(zoom: Zoom, key: int, lesson: Lesson) -> tuple[float, Proposal] | None:
    """The piece of one view that is like the lesson, and by how much more so than the rest."""
    keyframes, networks = zoom.keyframes, zoom.keyframes.networks
    crop, whole = keyframes.pictures[key], zoom.masks[key]
    (description,) = networks.describe([np.where(whole[..., None], crop, GREY)], patch_grid(crop.shape, PATCHES))
    shares, inside = resample(whole, description.attention.shape), resample(whole, keyframes.cells) > 0.5
    side = _taught_side(description.patches, shares >= 0.3 * shares.max(), lesson)
    blobs = large_pieces(inside & (resample(side, keyframes.cells) > 0))
    if not blobs:
        return None
    # Recalling a rough mask in its own picture snaps it to the edges.
    memory = remember(networks, keyframes[key], np.where(blobs[0], 4, -4).astype(np.float32))
    proposal = find(networks, keyframes[key], blobs[0], 3, [(memory, 0)])
    if proposal is None or proposal.mask[inside].mean() > MOST_SHARE:
        return None
    taken = resample(_with_rim(proposal.logits, inside), whole.shape) > 0
    if not ((whole & taken).any() and (whole & ~taken).any()):
        return None
    own, rest = (float(look_of(networks, crop, whole & side)[0] @ lesson.look) for side in (taken, ~taken))
    return (own - rest, proposal) if own >= PART_LIKENESS and rest <= REST_LIKENESS else None


def _with_rim(logits: Array, whole: Array) -> Array:
    """A part's logits, with the slivers of the whole that run along its outline."""
    rest = whole & (logits <= 0)
    solid = dilate(depth(rest) > 1.5, 1)
    return np.where(dilate(logits > 0, 1) & ~solid, np.maximum(logits, -ABSENT), logits)


def part(keyframes: Keyframes, whole: Found, lesson: Lesson) -> list[Found]:
    """`whole` as the lesson's kind and the rest, or as it is if they cannot be told apart."""
    zoom = Zoom(keyframes, whole.stream)
    keys = zoom.keyframes.keys
    views = [best_view(whole.stream, half.tolist()) for half in np.array_split(keys, 2) if len(half)]
    seeds = [(*each, key) for key in views if (each := _find_part(zoom, key, lesson))]
    if not seeds:
        return [whole]
    _, seed, start = max(seeds, key=lambda each: each[0])
    taken = {key: zoom.put_back(key, proposal) for key, proposal in follow(zoom.keyframes, start, seed).items()}
    sides: tuple[Stream, Stream] = {}, {}
    for key, proposal in whole.stream.items():
        logits = _with_rim(taken[key], proposal.mask) if key in taken else np.float32(-np.inf)
        for side, own in zip(sides, (logits, -logits), strict=True):
            if np.count_nonzero((clipped := np.minimum(proposal.logits, own)) > 0) >= SMALLEST:
                side[key] = Proposal(clipped, proposal.quality)
    if not all(sides):
        return [whole]
    found = [describe(keyframes, side, whole.confidence) for side in sides]
    needed = max(PART_LIKENESS, float(whole.look @ lesson.look) + LEAST_GAIN)
    return found if found[0].look @ lesson.look >= needed else [whole]
