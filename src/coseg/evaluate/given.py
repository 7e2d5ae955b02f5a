"""Truth as the caller gives it: a folder of masks, another result, or arrays."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from coseg.errors import UsageError
from coseg.evaluate.truth import UNCLASSED, Truth, decode, read_truth
from coseg.files import Array
from coseg.result.record import RECORD, Video, read_record
from coseg.result.runs import Runs
from coseg.result.snapshot import Snapshot

Masks = Array | Sequence[Array] | Mapping[int, Array]  # of one video: every frame, or some by their source number
Given = Path | Snapshot | Mapping[str, Masks] | Array | Sequence[Array]
RESERVED = 2  # ids from UNCLASSED up that have a meaning in truth, and none in a result


def opened(given: Given | None) -> Given | None:
    """`given`, or the result that it is the folder of."""
    return Snapshot(given, read_record(given)) if isinstance(given, Path) and (given / RECORD).is_file() else given


def truth_of(given: Given, result: Snapshot, keyword: str) -> Truth:
    """`keyword` is "truth" for classes, or "instances" for individuals."""
    if isinstance(given, Path):
        return read_truth(given, result)
    if isinstance(given, Snapshot):
        truth = _of_result(given, result, keyword)
    else:
        if not isinstance(given, Mapping):
            if len(result.videos) > 1:
                raise UsageError(f"{keyword} names no video; give a dictionary from each video's name to its masks")
            given = {result.videos[0].name: given}
        videos = [video for video in result.videos if video.name in given]
        truth = {video.name: _of_arrays(given[video.name], video, f"{keyword}[{video.name!r}]") for video in videos}
    truth = {name: frames for name, frames in truth.items() if frames}
    if not truth:
        raise UsageError(f"{keyword} shares no frame with this result; give it a video such as {result.videos[0].name}")
    return truth if isinstance(given, Snapshot) else decode(truth, keyword)


def _of_result(other: Snapshot, result: Snapshot, keyword: str) -> Truth:
    ids = (other.class_of if keyword == "truth" else np.arange(len(other.class_of))).astype(np.int32)
    ids[ids >= UNCLASSED] += RESERVED
    truth = {}
    for name in sorted(result.record.videos.keys() & other.record.videos.keys()):
        _, own, theirs = np.intersect1d(result.video(name).frames, other.video(name).frames, return_indices=True)
        truth[name] = {int(i): other.runs(name, int(j)).through(ids) for i, j in zip(own, theirs, strict=True)}
    return truth


def _of_arrays(masks: Masks, video: Video, where: str) -> dict[int, Runs]:
    if isinstance(masks, Mapping):
        keys = {index: number for index, number in enumerate(video.frames) if number in masks}
    elif len(masks) == len(video.frames):
        keys = {index: index for index in range(len(masks))}
    elif len(masks) > video.frames[-1]:
        keys = dict(enumerate(video.frames))
    else:
        raise UsageError(
            f"{where} has {len(masks)} masks for {len(video.frames)} frames; give one each, or a dictionary by frame"
        )
    frames = {}
    for index, key in keys.items():
        mask = np.asarray(masks[key])
        if mask.ndim != 2 or not mask.size or mask.dtype.kind not in "biu" or not 0 <= mask.min() <= mask.max() < 2**16:
            raise UsageError(f"{where}[{key}] is {mask.dtype} {mask.shape}; give (H, W) booleans or ids of 0 to 65535")
        frames[index] = Runs.of(mask.astype(np.int32))
    return frames
