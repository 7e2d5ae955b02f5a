"""Every option of a run, declared once. The command's flags and help are made from this."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from unicodedata import normalize

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from coseg.errors import UsageError


@dataclass(frozen=True)
class Only:
    """Marks an option that some methods alone take."""

    methods: tuple[str, ...]


class Step(Enum):
    """The first step whose outcome an option changes. Each option declares one, and the keys follow from that."""

    FRAMES = auto()  # which frames are used; the key of a chunk holds its frames
    ANALYSIS = auto()
    LINK = auto()
    RENDER = auto()
    CLASSES = auto()  # what is done with the tracks of the whole result
    JOB = auto()  # where and how the work is done


FRAMES, ANALYSIS, LINK, RENDER, CLASSES, JOB = Step
OF_THE_FOOTAGE = {"photos", "objects", "still", "region"}  # `apply` takes these, and does not inherit them
BUILT_IN = ("hybrid", "ddcrp", "streams")
MOST_STREAMS_OBJECTS = 20
HYBRID, DDCRP, STREAMS, PAPERS = Only(("hybrid",)), Only(("ddcrp",)), Only(("streams",)), Only(("ddcrp", "streams"))


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def split_names(text: str) -> tuple[str, ...]:
    """The names between commas, semicolons, tabs and line ends. Chinese, Japanese and Arabic marks count too."""
    return distinct_names(re.split("[,;\t\r\n\uff0c\uff1b\u3001\u060c]", text))


def distinct_names(names: Iterable[str]) -> tuple[str, ...]:
    """Without stray spaces or empty names. Of spellings that differ only in case, the first stays."""
    spellings: dict[str, str] = {}
    for name in names:
        if words := normalize("NFC", name).split():
            spellings.setdefault(" ".join(words).casefold(), " ".join(words))
    return tuple(spellings.values())


def option(default: Any, text: str, **limits: Any) -> Any:
    return Field(default, description=text, **limits)


class Choices(BaseModel):
    """Keyword options whose faults are told as a user of the command would want them."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def given(cls, **values: Any) -> Self:
        try:
            return cls(**{name: value for name, value in values.items() if value is not None})
        except ValidationError as error:
            fault = error.errors()[0]
            advice = "there is no such option" if fault["type"] == "extra_forbidden" else fault["msg"].lower()
            raise UsageError(f"{flag(str(fault['loc'][0]))} {fault['input']}: {advice}") from None


class Options(Choices):
    """A method from another package declares its own options in a subclass."""

    method: Annotated[str, ANALYSIS] = option(
        "hybrid", "How objects and classes are found: hybrid, ddcrp, streams, or one that a package has added."
    )
    min_videos: Annotated[int, CLASSES] = option(1, "Keep only the classes that this many videos share.", ge=1)
    fps: Annotated[float | None, FRAMES] = option(None, "Use at most this many frames a second.", gt=0)
    start: Annotated[float, FRAMES] = option(0.0, "Begin at this second of each video.", ge=0)
    end: Annotated[float | None, FRAMES] = option(None, "Stop before this second of each video.", gt=0)
    png: Annotated[bool, JOB] = option(True, "Write masks/ as PNG files.")
    seed: Annotated[int, ANALYSIS] = option(0, "Seed of every random choice.", ge=0, lt=2**32)
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], JOB] = option("auto", "Where the networks run.")
    models: Annotated[Path | None, JOB] = option(None, "Folder of the model weights.")
    cache: Annotated[Path | None, JOB] = option(None, "Folder for cached analysis, in place of one in OUT.")
    cache_gb: Annotated[float, JOB] = option(10.0, "Size that the cache is cut back to.", ge=0)
    workers: Annotated[int | None, JOB] = option(None, "Local processes; by default one a core.", ge=1)

    quality: Annotated[Literal["fast", "balanced", "best"], HYBRID, ANALYSIS] = option(
        "balanced", "Speed against accuracy."
    )
    classes: Annotated[int | None, HYBRID, CLASSES] = option(None, "Fix the number of object classes.", ge=1)
    photos: Annotated[bool, HYBRID, ANALYSIS] = option(False, "Take a folder's images as unrelated stills.")
    scene: Annotated[bool, HYBRID, ANALYSIS] = option(False, "Give the background classes too.")
    objects: Annotated[int | None, Only(("hybrid", "streams")), LINK] = option(
        None, "Individuals in each video, at most; they keep their ids.", ge=1, le=10000
    )
    still: Annotated[bool, HYBRID, LINK] = option(
        False, "Also label the instances of each class that neither move nor are the subject."
    )
    find: Annotated[str | None, HYBRID, LINK] = option(
        None, 'Only these kinds, such as "dog, ball": every instance of them, under these names.'
    )
    region: Annotated[str | None, HYBRID, ANALYSIS] = option(
        None, "Look only in this box (L,T,R,B in pixels), or where this picture is not black."
    )
    hints: Annotated[Path | None, HYBRID, CLASSES] = option(None, "CSV or JSON file of named points and boxes.")
    relink: Annotated[bool, HYBRID, CLASSES] = option(False, "Find the classes of all videos in OUT anew.")

    features: Annotated[Literal["classic", "deep"], PAPERS, ANALYSIS] = option(
        "classic", "The paper's, or DINOv2 and SAM."
    )
    size: Annotated[int, PAPERS, ANALYSIS] = option(320, "Longer side that frames are reduced to.", ge=32, le=1920)
    superpixels: Annotated[int | None, PAPERS, ANALYSIS] = option(
        None, "Superpixels a frame; by default 200 for ddcrp and 1500 for streams.", ge=2, le=10000
    )

    alpha: Annotated[float, DDCRP, LINK] = option(1e-100, "Weight of a link to oneself (eq. 2).", gt=0)
    hops: Annotated[int, DDCRP, LINK] = option(3, "A, the most hops that a link spans (eq. 2).", ge=1, le=5)
    decay: Annotated[float, DDCRP, LINK] = option(0.1, "B, the width of the motion decay (eq. 2).", gt=0)
    gamma: Annotated[float, DDCRP, LINK] = option(1.0, "Weight of a new class (eq. 6).", gt=0)
    dirichlet: Annotated[float, DDCRP, LINK] = option(12.0, "Prior count of each word in a class.", gt=0)
    words: Annotated[int, DDCRP, ANALYSIS] = option(64, "Words in the codebook.", ge=2, le=1024)
    sweeps: Annotated[int, DDCRP, LINK] = option(100, "Gibbs sweeps.", ge=1)

    overlap: Annotated[float, STREAMS, ANALYSIS] = option(
        0.6, "Overlap at which two proposals are one (eq. 3).", gt=0, le=1
    )
    first_streams: Annotated[int, STREAMS, ANALYSIS] = option(
        40, "Streams that start in the first frame.", ge=1, le=200
    )
    later_streams: Annotated[int, STREAMS, ANALYSIS] = option(
        10, "Proposals that may start one in a later frame.", ge=0, le=200
    )
    groups: Annotated[int | None, STREAMS, LINK] = option(
        None, "Groups of incomplete streams; by default 20 or 5, by their number.", ge=1
    )
    colour_weight: Annotated[float, STREAMS, LINK] = option(2.0, "Weight of colour against shape (eq. 7).", ge=0)
    intra_weight: Annotated[float, STREAMS, LINK] = option(0.3, "Alpha 1, within a video (eq. 4).", ge=0)
    inter_weight: Annotated[float | None, STREAMS, LINK] = option(
        None, "Alpha 2, between videos (eq. 4); by default 0.8 over the number of objects in other videos.", ge=0
    )
    expand: Annotated[bool, STREAMS, ANALYSIS] = option(True, "Warp proposals into neighbouring frames.")
    refine: Annotated[bool, STREAMS, RENDER] = option(True, "Refine the masks by a pixel-level graph cut.")

    @field_validator("models", "cache")
    @classmethod
    def _absolute(cls, folder: Path | None) -> Path | None:
        """A result remembers these, and is later opened from elsewhere."""
        return folder and folder.expanduser().absolute()

    @field_validator("region", mode="before")
    @classmethod
    def _as_text(cls, region: object) -> object:
        if isinstance(region, tuple | list):
            return ",".join(map(str, region))
        return str(region) if isinstance(region, Path) else region

    @field_validator("find", mode="before")
    @classmethod
    def _as_names(cls, kinds: object) -> object:
        text = ",".join(map(str, kinds)) if isinstance(kinds, tuple | list) else kinds
        return ", ".join(split_names(text)) if isinstance(text, str) else text

    @property
    def kinds(self) -> tuple[str, ...]:
        """The words of `find`, in the user's spelling."""
        return split_names(self.find or "")

    @classmethod
    def given(cls, **values: Any) -> Self:
        options = super().given(**values)
        for name in sorted(options.model_fields_set):
            if not options.takes(name):
                methods = " or ".join(cls.methods_of(name))
                raise UsageError(f"{flag(name)} belongs to --method {methods}, not {options.method}; leave it out")
        if options.end is not None and options.end <= options.start:
            raise UsageError(f"--end {options.end:g} is not after --start {options.start:g}; give a later end")
        if options.find == "":
            raise UsageError('--find names no kind; give some, such as "dog, ball"')
        if options.find and options.classes:
            raise UsageError("--find makes a class of each kind, so --classes has no meaning; leave it out")
        if options.photos and options.model_fields_set & {"fps", "start", "end"}:
            raise UsageError("--fps, --start and --end go by time, which --photos have none of; leave them out")
        if options.method == "streams" and (options.objects or 0) > MOST_STREAMS_OBJECTS:
            raise UsageError(
                f"--objects {options.objects}: streams takes at most {MOST_STREAMS_OBJECTS}; use --method hybrid"
            )
        options.for_analysis()  # reads --region, so that a bad one is told before any work
        return options

    @classmethod
    def methods_of(cls, name: str) -> tuple[str, ...]:
        """The methods that alone take an option; none if all do."""
        marks = [mark for mark in cls.model_fields[name].metadata if isinstance(mark, Only)]
        return marks[0].methods if marks else ()

    def takes(self, name: str) -> bool:
        return self.method in (self.methods_of(name) or [self.method])

    def own(self) -> dict[str, Any]:
        """The options that this method takes, as JSON values."""
        return {k: v for k, v in self.model_dump(mode="json").items() if self.takes(k)}

    @classmethod
    def step_of(cls, name: str) -> Step:
        """One that declares no step is taken to change them all."""
        return next((mark for mark in cls.model_fields[name].metadata if isinstance(mark, Step)), ANALYSIS)

    def for_steps(self, *steps: Step) -> dict[str, Any]:
        """The options of some steps, as keys take them: `region` by its content, and not by its path."""
        values = {name: value for name, value in self.own().items() if self.step_of(name) in steps}
        if values.get("region") is not None:
            from coseg.vision.roi import Region  # its libraries take longer to import than `--help` may

            values["region"] = Region.parse(values["region"]).key
        return values

    def for_analysis(self) -> dict[str, Any]:
        return self.for_steps(ANALYSIS)

    def for_masks(self) -> dict[str, Any]:
        """What a video's masks depend on. Defaults are left out, so that a new option outdates no video."""
        values = self.for_steps(FRAMES, ANALYSIS, LINK, RENDER)
        return {k: v for k, v in values.items() if k == "method" or v != type(self).model_fields[k].default}


Format = Literal["coco", "ytvis", "yolo", "cvat", "davis", "csv", "tracks", "mot", "dlc", "summary", "video"]


class ExportOptions(Choices):
    format: Format = option(..., "What to write.")
    classes: list[str] | list[int] | list[int | str] = option([], "A class to export, by id or name; by default all.")
    min_confidence: float = option(0.0, "Leave out unreviewed tracks that are less sure than this.", ge=0, le=1)
    reviewed: bool = option(False, "Leave out tracks and frames that are not marked as reviewed.")
    keep_incomplete: bool = option(False, "Keep the frames that hold an object without a label.")
    drop_duplicates: bool = option(False, "Leave out frames that are nearly the same as the one before.")
    every: int = option(1, "Use every Nth frame.", ge=1)
    val: float = option(0.0, "Share of the frames that go to the validation split.", ge=0, lt=1)
    split_by: Literal["video", "folder"] = option("video", "What is kept together in one split.")
    boxes: bool = option(False, "For yolo: boxes in place of polygons.")
    scale: float = option(1.0, "Pixels in one unit of length, for distances and speeds.", gt=0)
    smooth: float = option(0.1, "Seconds over which paths are smoothed (a Gaussian's sigma); 0 for none.", ge=0, le=60)
    images: Literal["jpg", "png"] = option("jpg", "Format of the frames; png is lossless.")
    videos: list[Path] = option([], "A file or folder in which to find source videos that have moved.")
