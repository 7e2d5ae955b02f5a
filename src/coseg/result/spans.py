"""Stretches of frames in which a stored piece shows, and sums over them."""

from collections.abc import Iterable
from math import inf
from typing import NamedTuple


class Span(NamedTuple):
    """A stretch of a video's frames, by position in `Video.frames`, in which one stored piece shows."""

    piece: int
    start: int
    stop: int


def clipped(spans: Iterable[Span], start: float, stop: float) -> tuple[Span, ...]:
    cut = (Span(span.piece, int(max(span.start, start)), int(min(span.stop, stop))) for span in spans)
    return tuple(span for span in cut if span.start < span.stop)


def joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """`spans` in order, with those of one piece that touch made one."""
    whole: list[Span] = []
    for span in sorted(spans):
        if whole and whole[-1].piece == span.piece and whole[-1].stop >= span.start:
            whole[-1] = whole[-1]._replace(stop=max(span.stop, whole[-1].stop))
        else:
            whole.append(span)
    return tuple(whole)


def stretches(spans: Iterable[Span]) -> list[tuple[int, int]]:
    """The start and stop of each unbroken run of frames, whatever its pieces."""
    return [span[1:] for span in joined(Span(0, start, stop) for _, start, stop in spans)]


def spans_of(piece: int, indices: Iterable[int]) -> tuple[Span, ...]:
    return joined(Span(piece, index, index + 1) for index in indices)


def without(spans: Iterable[Span], ranges: Iterable[tuple[int, int]]) -> tuple[Span, ...]:
    """`spans` less the frames of each (start, stop) in `ranges`."""
    left = tuple(spans)
    for start, stop in ranges:
        left = clipped(left, 0, start) + clipped(left, stop, inf)
    return joined(left)


def middle(spans: Iterable[Span]) -> tuple[int, int]:
    """A piece and a frame that stand for `spans`: the middle of the longest."""
    longest = max(spans, key=lambda span: span.stop - span.start)
    return longest.piece, (longest.start + longest.stop) // 2
