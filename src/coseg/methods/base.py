"""What the pipeline asks of a method."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from coseg.files import Array, Arrays
from coseg.models.networks import Networks, load_networks
from coseg.models.store import models_folder
from coseg.options import Options


@dataclass(frozen=True)
class Originals:
    """A chunk's pictures at the source's resolution, which are decoded again each time that they are asked for."""

    shape: tuple[int, int]
    read: Callable[[Sequence[int]], Iterator[Array]]  # the pictures at rising places in the chunk


@dataclass(frozen=True)
class Clip:
    """The pictures of one chunk: (H, W, 3) uint8 RGB, all of one size and one shot."""

    pictures: Sequence[Array]
    interval: float  # the usual seconds between two of them
    continues: bool = False  # the first picture is the last of the chunk before
    holds: Sequence[int] = ()  # the frames that each picture but the last stands for
    times: Sequence[float] = ()  # of the pictures, in seconds
    shot: Arrays = field(default_factory=dict)  # what `Method.survey` made of the shot around it
    originals: Originals | None = None  # where `pictures` are smaller than the source's
    source_size: tuple[int, int] | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.pictures[0].shape[0], self.pictures[0].shape[1]


@dataclass(frozen=True)
class Analysis:
    summary: Arrays  # small, for `link`
    detail: Arrays  # for `render`

    def adding(self, summary: Arrays, detail: Arrays | None = None) -> Analysis:
        return Analysis(self.summary | summary, self.detail | (detail or {}))


@dataclass(frozen=True)
class Summary:
    """One chunk as `link` sees it."""

    arrays: Arrays
    continues: bool
    length: int  # pictures

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]


Footage = Sequence[Summary]  # one video's chunks, in order


@dataclass(frozen=True)
class Known:
    """Classes from before, as groups of alike tracks. A class that a user merged has several groups."""

    class_ids: Array = field(default_factory=lambda: np.zeros(0, np.int64))
    sums: Array = field(default_factory=lambda: np.zeros((0, 0)))  # of the embeddings of each group's tracks
    counts: Array = field(default_factory=lambda: np.zeros(0))

    def __len__(self) -> int:
        return len(self.class_ids)


@dataclass(frozen=True)
class Linked:
    """One video's pieces, numbered from 1. Each becomes a track."""

    groups: Array  # (pieces,) below len(known) a known group, from there up a new class
    confidence: Array  # (pieces,) in 0..1
    embeddings: Array  # (pieces, D) the method's descriptors
    plans: Sequence[Arrays]  # for each chunk; "pieces" gives the piece of each thing in its analysis, or 0
    # The pieces that are suggestions and not tracks. Their group is a track's, a known one, or -1 for none.
    suggestions: Mapping[int, Literal["still", "movement"]] = field(default_factory=dict)
    still_camera: bool | None = None  # whether the video is one shot of one, where the method can tell


@dataclass(frozen=True)
class Linking:
    videos: Sequence[Linked]
    trace: dict[str, list[float]] = field(default_factory=dict)  # curves for the report


class Method(ABC):
    version: int  # raised whenever analysis or rendering changes, which outdates the cache
    longest: int  # the longer side of the pictures that it is given
    most_frames: int | None = None  # in one job
    most_videos: int | None = None
    skips_still = False  # frames in which nothing changes take the mask of the frame before
    vocabulary_frames = 0  # frames of each video that `sample` is given
    surveys_shots = False  # `survey` is given pictures of each shot
    key = ""  # of whatever the analysis depends on besides the options and `version`

    def __init__(self, options: Options) -> None:
        self.options = options
        self.models = models_folder(options.models)
        self.needs_networks = options.method == "hybrid" or options.features == "deep"
        self.vocabulary: Array = np.zeros(0)

    @property
    def networks(self) -> Networks:
        # A worker tells OpenCV how many cores are its own.
        return load_networks(self.models, self.options.device, cv2.getNumThreads())

    def sample(self, clip: Clip) -> Array:
        """Descriptors to fit a vocabulary on."""
        raise NotImplementedError

    def fit(self, samples: Array) -> Array:
        """The vocabulary."""
        raise NotImplementedError

    def survey(self, pictures: Sequence[Array]) -> Arrays:
        """What all chunks of a shot should know of it, from pictures at the source's resolution."""
        raise NotImplementedError

    @abstractmethod
    def analyse(self, clip: Clip) -> Analysis: ...

    def requests(self, videos: Sequence[Footage], known: Known, turn: int) -> dict[tuple[int, int], Arrays]:
        """What the collection wants looked for again, by video and chunk. Turns go on until a later one has none."""
        return {}

    def revise(self, clip: Clip, analysis: Analysis, request: Arrays) -> Analysis:
        raise NotImplementedError

    @abstractmethod
    def link(self, videos: Sequence[Footage], known: Known) -> Linking: ...

    @abstractmethod
    def render(self, clip: Clip, analysis: Analysis, plan: Arrays) -> Iterator[Array]:
        """For each picture, an integer image of pieces, of the size of the pictures or of the originals."""
