"""Mending one track from a user's mask in one of its frames."""

from coseg.errors import UsageError
from coseg.files import Array
from coseg.methods import make_method
from coseg.options import Options
from coseg.pipeline import pointing, preflight
from coseg.pipeline.overpainting import overpaint
from coseg.pipeline.pointing import Pointer
from coseg.pipeline.spreading import Shot, Spread
from coseg.pipeline.steps import Progress
from coseg.result.embeddings import embeddings_of
from coseg.result.record import Track, Video
from coseg.result.snapshot import Snapshot, position
from coseg.result.spans import stretches
from coseg.vision.masks import Mask


def prepare(options: Options, progress: Progress) -> None:
    preflight.prepare_models(make_method(options).models, options.device, progress)


def seed_of(shot: Shot, options: Options, pixels: Array | None, track: int = 0) -> Mask:
    """The user's mask. For a track that is given no prompt, it is the one that the track has."""
    pointer = shot.pointer
    if pixels is not None:
        return pointing.given_mask(pointer, pixels)
    if track and not (pointer.points or pointer.box or pointer.without):
        own = Mask.of(shot.result.instances[pointer.video][pointer.index] == track)
        if own.area:
            return own
    outliner = pointing.make_outliner(options, shot.picture(pointer.index), pointer.shape)
    return pointing.outlined(shot.result, outliner, pointer, track)


def frame_range(video: Video, pointer: Pointer, first: int | None, last: int | None) -> tuple[int | None, int | None]:
    """The start and stop, by position, of a range that is given in the source's numbers."""
    frame = video.frames[pointer.index]
    if (first is not None and first > frame) or (last is not None and last < frame):
        raise UsageError(f"frame {frame} is outside the range that may change; widen it, or draw within it")
    return None if first is None else position(video, first), None if last is None else position(video, last + 1)


def mend(
    shot: Shot,
    options: Options,
    track: Track,
    seed: Mask,
    progress: Progress,
    start: int | None = None,
    stop: int | None = None,
) -> None:
    """Change `shot.result.record`. Without a bound, the change goes on until it agrees with the old masks."""
    result: Snapshot = shot.result
    index, length = shot.pointer.index, len(result.video(track.video).frames)
    if (other := pointing.same_object(result.instances[track.video][index], seed)) not in (0, track.id):
        raise UsageError(f"that object is track {other}; swap or join the two tracks, or drop that one first")
    spread = Spread(shot, options, track.id, seed, progress)
    # What an earlier prompt has put right stays, so towards one the change ends as soon as it can.
    earlier = max((each for each in track.drawn if (start or 0) <= each < index), default=None)
    later = min((each for each in track.drawn if index < each < (stop or length)), default=None)
    before = range(index - 1, (start or 0) - 1 if earlier is None else earlier, -1)
    spread.over(range(index + 1, later or stop or length), until_agreed=stop is None or later is not None)
    spread.over(before, until_agreed=start is None or earlier is not None)
    kept_out = [range(*each) for each in stretches(track.deleted) if index not in range(*each)]
    masks = {each: mask for each, mask in spread.masks.items() if not any(each in frames for frames in kept_out)}
    track = track.model_copy(update={"drawn": tuple(sorted({*track.drawn, index}))})
    overpaint(result, track, masks, embeddings_of(result, [track])[0], shot.picture)
