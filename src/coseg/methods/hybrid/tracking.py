"""Step 4: following one proposal through the keyframes with SAM's memory."""

from collections.abc import Callable, Sequence

import numpy as np

from coseg.files import Array
from coseg.methods.hybrid.keyframes import Keyframes
from coseg.methods.hybrid.proposals import ABSENT, SMALLEST, Proposal, in_one_place
from coseg.models.networks import PROMPTED_AGE, Embedding, Memory, Networks, Window
from coseg.vision.regions import box_of, grow, within

MOST_GROWTH = 4.0  # in area from one keyframe to the next; more is a leap to whatever covers the object
PATIENCE = 3  # keyframes for which a hidden object is looked for

Stream = dict[int, Proposal]  # by keyframe


def window_around(mask: Array, margin: float) -> Window:
    """The tokens that cover `mask`, and `margin` more on each side."""
    left, top, right, bottom = box_of(mask)
    box = left // 4, top // 4, -(-right // 4), -(-bottom // 4)
    return grow(box, margin, margin, (mask.shape[0] // 4, mask.shape[1] // 4))


def remember(networks: Networks, embedding: Embedding, logits: Array) -> Memory:
    return networks.memorise(embedding, logits, window_around(logits > 0, 3))


def _recall(
    networks: Networks, embedding: Embedding, window: Window, expected: Array, memories: Sequence[tuple[Memory, int]]
) -> Proposal | None:
    answer = networks.recall(embedding, window, memories)
    best = 1 + int(answer.quality[1:].argmax())
    if answer.presence <= 0 or np.count_nonzero(answer.logits[best] > 0) < SMALLEST:
        return None
    logits = np.full(embedding.fine.shape[2:], ABSENT, np.float32)
    logits[within(_cells(window))] = in_one_place(answer.logits[best], expected[within(_cells(window))])
    return Proposal(logits, float(answer.quality[best]))


def find(
    networks: Networks, embedding: Embedding, expected: Array, margin: int, memories: Sequence[tuple[Memory, int]]
) -> Proposal | None:
    """The remembered object: within `margin` tokens of where it is `expected`, or else anywhere."""
    window = window_around(expected, margin)
    found = _recall(networks, embedding, window, expected, memories)
    # A search of the whole picture for what has just left it would find a look-alike.
    if _spills(found.mask, window) if found else not at_edge(expected):
        return _recall(networks, embedding, embedding.whole, expected, memories)
    return found


def _cells(window: Window) -> Window:
    return 4 * window[0], 4 * window[1], 4 * window[2], 4 * window[3]


def _spills(mask: Array, window: Window) -> bool:
    """Whether `mask` reaches a side of `window` that is not the picture's edge."""
    wider = grow(box_of(mask), 1, 1, mask.shape)
    limits = _cells(window)
    return wider[0] < limits[0] or wider[1] < limits[1] or wider[2] > limits[2] or wider[3] > limits[3]


def at_edge(mask: Array) -> bool:
    return bool(mask[0].any() or mask[-1].any() or mask[:, 0].any() or mask[:, -1].any())


def follow(
    keyframes: Keyframes,
    start: int,
    seed: Proposal,
    is_taken: Callable[[int, Array], bool] = lambda key, mask: False,
    is_hopeless: Callable[[Stream], bool] = lambda stream: False,
) -> Stream:
    """Track `seed` forwards and backwards from keyframe `start`, until it is lost, taken or hopeless."""
    networks, stream = keyframes.networks, {start: seed}
    if len(keyframes.keys) == 1:
        return stream
    certain = np.where(seed.mask, -ABSENT, ABSENT).astype(np.float32)
    anchor = (remember(networks, keyframes[start], certain), PROMPTED_AGE)
    place = keyframes.keys.index(start)
    for keys in (keyframes.keys[place + 1 :], keyframes.keys[:place][::-1]):
        last, memories, missed = seed, [anchor], 0
        for key in keys:
            if missed == PATIENCE or is_hopeless(stream):
                break
            embedding = keyframes[key]
            found = find(networks, embedding, last.mask, 3 + 2 * missed, memories)
            if found is None or is_taken(key, found.mask) or found.area > MOST_GROWTH * max(seed.area, last.area):
                missed += 1
                continue
            stream[key] = last = found
            memories, missed = [anchor, (remember(networks, embedding, found.logits), 0)], 0
    return dict(sorted(stream.items()))


def mean_quality(stream: Stream) -> float:
    return float(np.mean([proposal.quality for proposal in stream.values()]))


def united(first: Stream, second: Stream) -> Stream:
    both = first.keys() & second.keys()
    unions = {key: Proposal(np.maximum(first[key].logits, second[key].logits), first[key].quality) for key in both}
    return dict(sorted((first | second | unions).items()))
