"""Every setting of `hybrid`, in one frozen object whose repr is part of the cache key."""

from dataclasses import dataclass, replace


@dataclass(frozen=True, kw_only=True)
class Settings:
    # The parts, which the ablation switches off one by one.
    detector: bool = True
    change: bool = True
    saliency: bool = True
    exemplars: bool = True
    splitting: bool = True  # of blobs that hold several individuals
    following: bool = True  # with SAM's memory, where a source has lost an object
    votes: float = 0.15  # what the detector's label adds to or takes from the cosine of two embeddings
    colour_weight: float = 1.0  # of a pixel's colour against the propagated logits
    change_weight: float = 3.0  # of its difference from the background

    # What the networks are given.
    keyframe_seconds: float = 0.29
    longest_stride: int = 16  # pictures between keyframes
    detector_sides: tuple[int, int] = (480, 576)  # within which the shorter side is the picture's own
    patches: int = 700  # of DINOv2 on a whole picture
    canvas: int = 448  # SAM's input for a whole picture
    zoom: int = 288  # for a small object that is followed
    still_zoom: int = 224  # the same before a still camera, where change corrects its edges
    magnification: float = 1.1  # of a crop in a mosaic, at least
    views: int = 4  # in which an object is embedded
    gliding: bool = False  # before a still camera, masks move straight between keyframes, without optical flow
    flow_side: int = 192  # of the window in which a mask is propagated

    # Candidates and tracklets.
    least_detection: float = 0.5  # the probability from which a box may continue a tracklet
    sure_detection: float = 0.85  # and from which a tracklet's best box is outlined
    least_evidence: float = 0.25  # of saliency, from which SAM is prompted
    thinnest: float = 3.0  # the mean depth in pixels under which a blob is its own best outline
    patience: float = 1.0  # seconds for which a hidden object is waited for
    steadiness: float = 0.6  # the IoU of shapes in two keyframes under which one is added between them

    # Scores, which are probabilities.
    sure: float = 0.8  # from which a track may open a class
    accepted: float = 0.5
    suggested: float = 0.2
    doubtful: float = 0.05  # from which a tracklet is embedded, so that its class may speak for it

    # Cosines of embeddings.
    same_class: float = 0.44  # under which a track opens a class
    resemblance: float = 0.3  # to a class, which an accepted track needs unless it is sure
    instance: float = 0.5  # to a class, from which a rejected track is an instance of it
    same_individual: float = 0.7


BALANCED = Settings()
QUALITIES = {
    "fast": replace(
        BALANCED,
        keyframe_seconds=0.42,
        detector_sides=(384, 480),
        patches=448,
        canvas=320,
        zoom=224,
        views=2,
        gliding=True,
        flow_side=128,
    ),
    "balanced": BALANCED,
    "best": replace(BALANCED, keyframe_seconds=0.15, magnification=2.0, views=8, flow_side=320),
}
