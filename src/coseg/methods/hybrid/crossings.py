"""Step 4, for look-alikes that cross: SAM cannot tell which comes out where, but their courses can."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, permutations

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.packing import Found
from coseg.methods.hybrid.tracking import PATIENCE, Stream
from coseg.methods.hybrid.tracks import SAME_INDIVIDUAL
from coseg.methods.stitching import best_pairs

STEPS = 4  # keyframes that a course is fitted to
AS_FOUND = 0.2  # the head start of what SAM chose
FARTHEST = 2.0  # how far off its course an object may come out, in its own widths


def _stretches(found: Found, keys: Sequence[int]) -> Iterator[Found]:
    """An object from each time that it shows until it is next hidden."""
    for shows, own in groupby(keys, lambda key: key in found.stream):
        if shows:
            yield replace(found, stream={key: found.stream[key] for key in own})


def _course(stream: Stream, keys: Sequence[int], times: Sequence[int]) -> Array:
    """Where an object would be at `times`, if it kept the speed that it has in `keys`."""
    centres = np.array([np.argwhere(stream[key].mask).mean(0) for key in keys])
    fit = np.polyfit(keys, centres, min(1, len(keys) - 1))
    return np.asarray(np.polyval(fit, np.array(times)[:, None]))


def _fit(before: Found, after: Found, keys: Sequence[int]) -> float:
    """Up to 1 as one stretch lies on the course of an earlier one, and 0 if it cannot be the same object."""
    last, first = sorted(before.stream)[-STEPS:], sorted(after.stream)[:STEPS]
    if (
        not 0 < keys.index(first[0]) - keys.index(last[-1]) <= PATIENCE + 1
        or before.look @ after.look < SAME_INDIVIDUAL
    ):
        return 0.0
    times = last[-1], first[0]
    miss = np.linalg.norm(_course(before.stream, last, times) - _course(after.stream, first, times), axis=1).mean()
    return float(max(0, 1 - miss / FARTHEST / max(before.stream[last[0]].area, after.stream[first[-1]].area) ** 0.5))


def uncrossed(objects: Sequence[Found], keys: Sequence[int]) -> list[Found]:
    """`objects`, with what follows each gap given to the one whose course leads there."""
    stretches = [(owner, stretch) for owner, found in enumerate(objects) for stretch in _stretches(found, keys)]
    fits = np.zeros((len(stretches),) * 2)
    for (row, (owner, before)), (column, (other, after)) in permutations(enumerate(stretches), 2):
        as_found = owner == other and column == row + 1
        fits[row, column] = _fit(before, after, keys) + AS_FOUND * as_found
    following = dict(best_pairs(fits, AS_FOUND / 2))
    joined = []
    for place in sorted(set(range(len(stretches))) - set(following.values())):
        chain = [stretches[place][1]]
        while place in following:
            chain.append(stretches[place := following[place]][1])
        stream = {key: proposal for stretch in chain for key, proposal in stretch.stream.items()}
        joined.append(replace(max(chain, key=lambda stretch: len(stretch.stream)), stream=stream))
    return joined
