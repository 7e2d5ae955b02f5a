"""Step 2: where objects probably are, from motion and DINOv2's attention."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.media.source import fit
from coseg.models.networks import Description
from coseg.vision.flow import camera_flow, dis_flow, grey
from coseg.vision.regions import resample

FLOW_SIDE = 428
FLOW_NOISE = 0.1  # pixels a frame at FLOW_SIDE
LIKENESS = 0.1  # patches whose cosine differs by this share a third as much of their evidence
UNLIKE = 0.4  # the cosine under which a patch is no match for an example
STILL_CREDIT = 0.1  # the motion granted to everything
PLAIN_MOTION = 0.45  # the attention granted to what plainly moves, since one subject may take it all
SUBJECT = 0.35  # attention over this counts as motion, so that a still subject is found


@dataclass(frozen=True)
class Cues:
    """Maps over one keyframe's patches, each in 0..1, and the patches themselves."""

    motion: Array
    evidence: Array
    patches: Array


def own_motion(pictures: Sequence[Array], index: int) -> Array:
    """How surely each pixel moves other than with the camera, against this frame's own noise."""
    size = fit((pictures[index].shape[1], pictures[index].shape[0]), FLOW_SIDE)
    here = grey(pictures[index], size)
    speeds = []
    for other in (index - 1, index + 1):
        if 0 <= other < len(pictures):
            flow = dis_flow(here, grey(pictures[other], size))
            speeds.append(np.linalg.norm(flow - camera_flow(flow), axis=-1))
    if not speeds:
        return np.zeros(here.shape, np.float32)
    # Flow is wrong where the object is about to cover the scene, which is on one side only.
    speed = np.min(speeds, axis=0)
    return _saturate(speed / (FLOW_NOISE + 3 * np.median(speed[::4, ::4])))


def _saturate(ratio: Array) -> Array:
    return np.asarray(ratio**2 / (1 + ratio**2))


def _shared(descriptions: Sequence[Description], values: Sequence[Array]) -> Iterator[Array]:
    """Average each patch's values, and whether it is on the picture's rim, over the patches like it.

    Those of the keyframes on either side count too. A leg that stands still gains from the body that moves.
    """
    shape = descriptions[0].attention.shape
    rim = np.pad(np.zeros((shape[0] - 2, shape[1] - 2), np.float32), 1, constant_values=1)
    patches = [description.patches.reshape(rim.size, -1) for description in descriptions]
    raw = [np.dstack([own, rim]).reshape(rim.size, -1) for own in values]
    for index, own in enumerate(patches):
        near = slice(max(0, index - 1), index + 2)
        weights = np.exp((own @ np.concatenate(patches[near]).T - 1) / LIKENESS)
        yield (weights @ np.concatenate(raw[near]) / weights.sum(1, keepdims=True)).T.reshape(-1, *shape)


def gather_cues(descriptions: Sequence[Description], motions: Sequence[Array]) -> list[Cues]:
    """An object moves and draws attention, and does not resemble the picture's rim."""
    values = [
        np.dstack([resample(motion, each.attention.shape), _saturate(each.attention / 2)])
        for each, motion in zip(descriptions, motions, strict=True)
    ]
    cues = []
    for each, (motion, attention, rimlike) in zip(descriptions, _shared(descriptions, values), strict=True):
        moving = np.maximum(STILL_CREDIT + (1 - STILL_CREDIT) * motion, attention - SUBJECT)
        noticed = np.maximum(attention, PLAIN_MOTION * motion**4)
        cues.append(Cues(motion, np.sqrt(moving * noticed) * (1 - rimlike), each.patches))
    return cues


def subject_cue(description: Description) -> Array:
    """Evidence where there is no motion to go by, with a peak of 1."""
    ((attention, rimlike),) = _shared([description], [_saturate(1.5 * description.attention)])
    cue = attention * (1 - rimlike) ** 2
    return np.asarray(cue / cue.max())


def likeness_cues(description: Description, inside: Array, outside: Array) -> Cues:
    """Evidence from examples of an object's patches and of other things', with none asked of motion."""
    wanted, other = ((description.patches @ examples.T).max(-1) for examples in (inside, outside))
    evidence = 0.5 + 0.5 * np.tanh((wanted - np.maximum(other, UNLIKE)) / LIKENESS)
    return Cues(np.full_like(evidence, 0.5), evidence, description.patches)
