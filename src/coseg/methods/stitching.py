"""Stitching tracklets or streams into chains, as across the frame that two chunks share."""

from collections.abc import Hashable, Iterable, Sequence


def stitch[T: Hashable](members: Sequence[T], links: Iterable[tuple[float, T, T]]) -> list[list[T]]:
    """Each member goes on as one other at most. A link is a cost, a member and a later one; the cheapest go first."""
    following: dict[T, T] = {}
    continued: set[T] = set()
    for _, before, after in sorted(links, key=lambda link: link[0]):
        if before not in following and after not in continued:
            following[before] = after
            continued.add(after)
    chains = [[member] for member in members if member not in continued]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return chains
