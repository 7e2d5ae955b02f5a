"""Paths, speeds and distances from the centroids of masks. docs/trajectories.md states the method."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.result.record import Track, Video
from coseg.result.runs import Runs

LONGEST_BRIDGE = 0.5  # seconds; nothing is assumed of where an object went in a longer gap
SHORTEST_STEP = 2.0  # pixels; what is left of the jitter after smoothing stays under this
REACH = 3  # standard deviations of the smoothing window
ROUND = 1.1  # the ratio of length to width under which a body has no axis


class Clock:
    """The times of a video's frames."""

    def __init__(self, times: Iterable[float]) -> None:
        self.times = np.array(list(times), float)
        steps = np.diff(self.times)
        usual = float(np.median(steps)) if len(steps) else 0.0
        self.longest_bridge = max(LONGEST_BRIDGE, 1.5 * usual)  # so that a time lapse is not all gaps
        # The pause between two bursts of a camera trap is not time in view.
        self.durations = np.append(np.where(steps > self.longest_bridge, usual, steps), usual)


@dataclass(frozen=True)
class Trajectory:
    """One track's movement, in pixels and seconds."""

    indices: Array  # (N,) the frames in which it shows
    speeds: Array  # (N,) NaN in a frame that stands alone
    distance: float
    followed: float  # the seconds over which `distance` is measured
    in_view: float
    gaps: int  # that are too long to bridge

    @classmethod
    def of(cls, indices: Array, points: Array, clock: Clock, smoothing: float) -> Trajectory:
        """`points` are (N, 2), one for each of the rising frame `indices`."""
        times = clock.times[indices]
        breaks = np.flatnonzero(np.diff(times) > clock.longest_bridge) + 1
        speeds, distance, followed = [], 0.0, 0.0
        for own_times, own_points in zip(np.split(times, breaks), np.split(points, breaks), strict=True):
            path = smoothed(own_times, own_points, smoothing)
            speeds.append(_speeds(own_times, path))
            distance += path_length(path)
            followed += float(own_times[-1] - own_times[0])
        in_view = float(clock.durations[indices].sum())
        return cls(indices, np.concatenate(speeds), distance, followed, in_view, len(breaks))


def smoothed(times: Array, points: Array, sigma: float) -> Array:
    """Local linear regression with Gaussian weights. Unlike a moving mean, it does not shorten a path at its ends."""
    if not sigma:
        return points
    places = np.arange(len(times))
    widest = int((np.searchsorted(times, times + REACH * sigma, "right") - places).max())
    moments, sums = np.zeros((3, len(times), 1)), np.zeros((2, *points.shape))
    for shift in range(1 - widest, widest):
        others = (places + shift).clip(0, len(times) - 1)
        lags = (times[others] - times) / sigma
        weights = np.exp(-(lags**2) / 2) * (others == places + shift) * (np.abs(lags) <= REACH)
        terms = np.array([weights, weights * lags, weights * lags**2])[..., None]
        moments += terms
        sums += terms[:2] * points[others]
    spread = moments[2] + 1e-12  # a point with no neighbour stays where it is
    return np.asarray((spread * sums[0] - moments[1] * sums[1]) / (spread * moments[0] - moments[1] ** 2))


def _speeds(times: Array, path: Array) -> Array:
    """Central differences, and one-sided ones at the ends."""
    places = np.arange(len(times))
    before, after = np.maximum(places - 1, 0), np.minimum(places + 1, len(times) - 1)
    seconds = times[after] - times[before]
    return np.asarray(np.linalg.norm(path[after] - path[before], axis=1) / np.where(seconds > 0, seconds, np.nan))


def path_length(path: Array) -> float:
    """A step counts once it leads SHORTEST_STEP from the last point that counted, so that resting adds nothing."""
    places = (path[:, 0] + 1j * path[:, 1]).tolist()
    length, anchor = 0.0, places[0]
    for place in places:
        if abs(place - anchor) >= SHORTEST_STEP:
            length += abs(place - anchor)
            anchor = place
    return float(length + abs(places[-1] - anchor))


def axes(runs: Runs) -> dict[int, float]:
    """Each label's major axis, in degrees from 0 to 180, clockwise from the horizontal. NaN for a round one."""
    own = runs.values > 0
    lengths = runs.lengths.astype(np.int64)
    y, left = np.divmod((np.cumsum(lengths) - lengths)[own], runs.shape[1])
    lengths = lengths[own]
    x = left + lengths / 2
    labels, members = np.unique(runs.values[own], return_inverse=True)

    def mean(values: Array) -> Array:
        return np.asarray(np.bincount(members, lengths * values) / np.bincount(members, lengths))

    x, y = x - mean(x)[members], y - mean(y)[members]
    xx, yy, xy = mean(x**2 + lengths**2 / 12), mean(y**2) + 1 / 12, mean(x * y)  # each run is a rectangle
    difference = np.hypot(xx - yy, 2 * xy)
    is_long = xx + yy + difference >= ROUND**2 * (xx + yy - difference)
    degrees = np.degrees(np.arctan2(2 * xy, xx - yy) / 2).round(1) % 180
    return dict(zip(labels.tolist(), np.where(is_long, degrees, np.nan).tolist(), strict=True))


def count_by_frame(video: Video, tracks: Iterable[Track]) -> Array:
    """(frames,): how many of `tracks` show."""
    counts = np.zeros(len(video.frames), int)
    for track in tracks:
        counts[np.concatenate([np.arange(span.start, span.stop) for span in track.spans])] += 1
    return counts
