"""What `hybrid` asks of each way of finding objects: in video, in photos, or from a user's example."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from coseg.files import Arrays
from coseg.methods.base import Analysis, Footage, Known
from coseg.methods.hybrid.context import Context

Request = tuple[int, int, Arrays]  # a video, a chunk, and what it is asked for


class Finder(Protocol):
    def analyse(self, context: Context) -> Analysis: ...

    def requests(self, videos: Sequence[Footage], known: Known, turn: int) -> Iterator[Request]: ...

    def revise(self, context: Context, analysis: Analysis, request: Arrays) -> Analysis: ...
