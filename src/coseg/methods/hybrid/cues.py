"""Step 2: where objects probably are, from motion and DINOv2's attention."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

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


def gather_cues(descriptions: Sequence[Description], motions: Sequence[Array]) -> list[Cues]:
    """Share each patch's cues with the patches like it, in its own keyframe and the next on either side.

    A leg that stands still gains from the body that moves; whatever resembles the picture's rim loses.
    """
    shape = descriptions[0].attention.shape
    rim = np.pad(np.zeros((shape[0] - 2, shape[1] - 2), np.float32), 1, constant_values=1)
    patches = [description.patches.reshape(rim.size, -1) for description in descriptions]
    raw = [
        np.stack([resample(motion, shape), _saturate(description.attention / 2), rim], -1).reshape(-1, 3)
        for description, motion in zip(descriptions, motions, strict=True)
    ]
    cues = []
    for index, own in enumerate(patches):
        near = slice(max(0, index - 1), index + 2)
        weights = np.exp((own @ np.concatenate(patches[near]).T - 1) / LIKENESS)
        shared = weights @ np.concatenate(raw[near]) / weights.sum(1, keepdims=True)
        motion, attention, rimlike = shared.T.reshape(3, *shape)
        moving = np.maximum(STILL_CREDIT + (1 - STILL_CREDIT) * motion, attention - SUBJECT)
        cues.append(Cues(motion, np.sqrt(moving * attention) * (1 - rimlike), descriptions[index].patches))
    return cues


def subject_cue(description: Description) -> Array:
    """Evidence where there is no motion to go by, with a peak of 1."""
    (cues,) = gather_cues([replace(description, attention=3 * description.attention)], [np.ones((1, 1))])
    return np.asarray((cues.evidence / cues.evidence.max()) ** 2)


def likeness_cues(description: Description, inside: Array, outside: Array) -> Cues:
    """Evidence from examples of an object's patches and of other things', with none asked of motion."""
    wanted, other = ((description.patches @ examples.T).max(-1) for examples in (inside, outside))
    evidence = 0.5 + 0.5 * np.tanh((wanted - np.maximum(other, UNLIKE)) / LIKENESS)
    return Cues(np.full_like(evidence, 0.5), evidence, description.patches)
