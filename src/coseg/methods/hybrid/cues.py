"""Where objects probably are in a picture, from residual optical flow and DINOv2's attention."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coseg.files import Array
from coseg.media.source import fit
from coseg.methods.attention import diffuse, saturate
from coseg.models.networks import Description
from coseg.vision.flow import camera_flow, dis_flow, grey
from coseg.vision.regions import resample

FLOW_SIDE = 428
FLOW_NOISE = 0.1  # pixels a frame at FLOW_SIDE


@dataclass(frozen=True)
class Cues:
    """Maps over one picture's patches, each in 0..1 and averaged over similar patches."""

    motion: Array
    attention: Array
    like_border: Array

    @property
    def evidence(self) -> Array:
        """The geometric mean of motion and attention. Either stands in for the other where it is strong."""
        moving = np.maximum(0.1 + 0.9 * self.motion, self.attention - 0.35)
        noticed = np.maximum(self.attention, 0.45 * self.motion**4)
        return np.asarray(np.sqrt(moving * noticed) * (1 - self.like_border))


def residual_motion(picture: Array, neighbours: Sequence[Array]) -> Array:
    """How surely each pixel moves other than with the camera, against this picture's own noise."""
    size = fit((picture.shape[1], picture.shape[0]), FLOW_SIDE)
    here = grey(picture, size)
    if not neighbours:
        return np.zeros(here.shape, np.float32)
    flows = [dis_flow(here, grey(other, size)) for other in neighbours]
    # Flow is wrong where the object is about to cover the scene, which is on one side only.
    speed = np.min([np.hypot(*(flow - camera_flow(flow)).T).T for flow in flows], axis=0)
    return saturate(speed / (FLOW_NOISE + 3 * np.median(speed[::4, ::4])))


def gather_cues(descriptions: Sequence[Description], motions: Sequence[Array]) -> list[Cues]:
    """Averaging over similar patches lets a leg that stands still gain from the body that moves."""
    values = [
        np.dstack([resample(motion, each.attention.shape), saturate(each.attention / 2)])
        for each, motion in zip(descriptions, motions, strict=True)
    ]
    return [Cues(*maps) for maps in diffuse(descriptions, values)]
