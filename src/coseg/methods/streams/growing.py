"""Sections 3.1 and 3.2: expanding the proposals through time, and following them as streams."""

from collections.abc import Sequence
from itertools import pairwise

from coseg.methods.streams.proposals import Ranked

Stream = dict[int, int]  # for each frame, a place among its proposals


def expand(frames: Sequence[Ranked], overlap: float, most: int) -> None:
    """Eq. 3: warp each proposal to the next frame, and add it where none overlaps it; forwards, then backwards."""
    for here, there in (*pairwise(frames), *pairwise(frames[::-1])):
        there.add(there.frame.refine(here.frame.warp(here.regions, there.frame)), most, overlap)


def grow_streams(frames: Sequence[Ranked], overlap: float, first: int, later: int) -> list[Stream]:
    """A stream goes on in the proposal that overlaps its warp most. The best proposals that are left start new ones."""
    streams: list[Stream] = []
    for index, ranked in enumerate(frames):
        going = [stream for stream in streams if index - 1 in stream]
        if going and len(ranked.regions):
            before = frames[index - 1]
            warped = before.frame.warp(before.regions[[stream[index - 1] for stream in going]], ranked.frame)
            for stream, overlaps in zip(going, ranked.frame.overlaps(warped, ranked.regions), strict=True):
                if overlaps.max() > overlap:
                    stream[index] = int(overlaps.argmax())
        taken = {stream.get(index) for stream in going}
        streams += [
            {index: place} for place in range(len(ranked.regions))[: later if index else first] if place not in taken
        ]
    return streams
