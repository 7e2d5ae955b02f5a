"""Sources of candidates. Each module has `find`, which yields tracklets for what `found` leaves unexplained.

The caller scores each tracklet as it comes, and adds it to `found` if it is an object.
"""

from collections.abc import Callable, Iterator, Sequence

from coseg.methods.hybrid.context import Context
from coseg.methods.hybrid.tracklets import Tracklet

Find = Callable[[Context, Sequence[Tracklet]], Iterator[Tracklet]]
