"""Turning the paths that a user gives into sources with distinct names."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from natsort import natsorted, ns

from coseg.errors import UsageError
from coseg.files import safe_name
from coseg.media.images import count_pages
from coseg.media.source import Source

PAGED_SUFFIXES = {".tif", ".tiff", ".webp", ".avif"}  # one picture or many
IMAGE_SUFFIXES = {
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".bmp", ".ppm", ".pgm", ".pbm", ".pnm", ".jp2", ".j2k", ".tga"),
    *PAGED_SUFFIXES,
}
VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".qt", ".3gp", ".3g2", ".mj2", ".f4v", ".mkv", ".webm", ".avi", ".divx", ".nut", ".ivf"),
    *(".ts", ".mts", ".m2ts", ".m2t", ".mpg", ".mpeg", ".m1v", ".m2v", ".vob", ".tod", ".wtv", ".mxf", ".dv", ".dav"),
    *(".gif", ".apng", ".flv", ".wmv", ".asf", ".ogv", ".rm", ".rmvb", ".cine", ".ser", ".y4m"),
    *(".h264", ".264", ".h265", ".265", ".hevc", ".mjpeg", ".mjpg", ".obu"),
}
# These hold no pictures, so they alone are passed over without a word.
PLAIN_SUFFIXES = {".txt", ".md", ".csv", ".tsv", ".json", ".xml", ".yaml", ".yml", ".log", ".srt", ".ini", ".db"}
SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information"}
# A date (2024.5.6), a counter (take1.10, frame.9), or fractions of one width, which either reading orders alike.
NO_DECIMAL = r"\d\.\d+\.\d|\.\d+0(?!\d)|(?<!\d)\.\d"
RESULT_MARK = ".coseg"  # in every folder that coseg wrote, so that none is taken for input


@dataclass
class Discovery:
    """The sources under some paths, and what was left out."""

    photos: bool
    sources: list[Source] = field(default_factory=list)
    passed_over: list[str] = field(default_factory=list)
    unknown: list[Path] = field(default_factory=list)  # files whose suffix says nothing
    unreadable: dict[Path, str] = field(default_factory=dict)
    seen: set[tuple[int, int]] = field(default_factory=set)

    def is_new(self, path: Path) -> bool:
        status = path.stat()
        identity = (status.st_dev, status.st_ino)
        new = identity not in self.seen
        self.seen.add(identity)
        return new

    def add_file(self, path: Path) -> None:
        if self.is_new(path):
            self.sources.append(Source("pages" if path.suffix.lower() in IMAGE_SUFFIXES else "video", path))

    def add_images(self, folder: Path, images: Iterable[Path]) -> None:
        self.sources.append(Source("images", folder, in_order({image.name for image in images})))

    def add_folder(self, folder: Path) -> None:
        if not self.is_new(folder):
            return
        try:
            if (folder / RESULT_MARK).exists():
                return
            entries = sorted(p for p in folder.iterdir() if p.name[0] != "." and p.name not in SYSTEM_FOLDERS)
            files, folders = [p for p in entries if p.is_file()], [p for p in entries if p.is_dir()]
        except OSError as error:
            self.unreadable[folder] = f"cannot be listed ({error.strerror}); check its permissions"
            return
        stills, clips = [], []
        for path in files:
            if _is_still(path):
                stills.append(path)
            elif path.suffix.lower() in VIDEO_SUFFIXES | PAGED_SUFFIXES:
                clips.append(path)
            elif path.suffix.lower() not in PLAIN_SUFFIXES:
                self.unknown.append(path)
        for clip in clips:
            self.add_file(clip)
        if stills and clips and not self.photos:
            self.passed_over.append(f"{folder}: passed over {len(stills)} stills beside its videos; see --photos")
        elif stills:
            self.add_images(folder, stills)
        for child in folders:
            self.add_folder(child)


def in_order(files: Collection[str]) -> tuple[str, ...]:
    """Natural order. Digits on both sides of a dot are one number, unless some name shows that they are not."""
    paths = [Path(file) for file in sorted(files)]
    stems = "/".join(path.stem for path in paths)
    has_decimals = re.search(r"\d\.\d", stems) and not re.search(NO_DECIMAL, stems)
    rule = ns.IGNORECASE | (ns.FLOAT | ns.NOEXP if has_decimals else 0)
    return tuple(path.name for path in natsorted(paths, key=lambda path: (path.stem, path.suffix), alg=rule))


def _is_still(path: Path) -> bool:
    suffix = path.suffix.lower()
    return suffix in IMAGE_SUFFIXES and (suffix not in PAGED_SUFFIXES or count_pages(path) == 1)


def discover(inputs: Iterable[str | os.PathLike[str]], photos: bool = False) -> Discovery:
    """Find every source in `inputs`. The outcome does not depend on their order."""
    found = Discovery(photos)
    loose: dict[Path, list[Path]] = defaultdict(list)
    for path in sorted({_local_path(given) for given in inputs}):
        if path.is_dir():
            found.add_folder(path)
        elif _is_still(path):
            loose[path.parent].append(path)
        else:
            found.add_file(path)
    for folder, images in loose.items():
        if not any(source.path == folder for source in found.sources):
            found.add_images(folder, images)
    kinds = defaultdict(list)
    for path in sorted(set(found.unknown) - {source.path for source in found.sources}):
        kinds[path.suffix.lower()].append(path)
    for first, *others in kinds.values():
        more = f" and {len(others)} more like it" if others else ""
        found.passed_over.append(
            f"passed over {first}{more}, of a type that is not known; give a video by its own path, or convert it"
        )
    return found


def _local_path(given: str | os.PathLike[str]) -> Path:
    path = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100 (a link keeps its own name)
    if os.fspath(given) and (path.is_dir() or path.is_file()):
        return path
    if re.match(r"[A-Za-z][\w+.-]+:/", os.fspath(given)):
        raise UsageError(f"{given}: only local files are read; download it and give its path")
    raise UsageError(f"{given}: no such file or folder; check the path")


def _longer_names(source: Source) -> list[str]:
    path = source.path
    stem = path.name if source.kind == "images" else path.stem
    parents = path.parts[1:-1]
    return [safe_name("_".join([*parents[len(parents) - depth :], stem])) for depth in range(len(parents) + 1)]


def name_sources(sources: Sequence[Source], taken: Collection[str] = ()) -> list[str]:
    """Each source's stem, lengthened with parent folders, then its suffix, until no two clash."""
    options = [_longer_names(source) for source in sources]
    used = {name.casefold() for name in taken}
    places: dict[str, set[Path]] = defaultdict(set)
    for source, names in zip(sources, options, strict=True):
        for name in names:
            places[name.casefold()].add(source.path.parent)
    # Parent folders cannot tell apart the files of one folder.
    stems = [
        next((name for name in names if len(places[name.casefold()]) == 1 and name.casefold() not in used), names[0])
        for names in options
    ]
    return distinct(stems, [source.path.suffix for source in sources], used)


def distinct(stems: Sequence[str], suffixes: Sequence[str], taken: Collection[str] = ()) -> list[str]:
    """`stems`, with the suffix and then a number added to those that clash, whatever their case."""
    used = set(taken)
    counts = Counter(stem.casefold() for stem in stems)
    names = []
    for stem, suffix in zip(stems, suffixes, strict=True):
        clashes = counts[stem.casefold()] > 1 or stem.casefold() in used
        name = base = stem + suffix.replace(".", "_") if clashes else stem
        number = 1
        while name.casefold() in used:
            number += 1
            name = f"{base}_{number}"
        used.add(name.casefold())
        names.append(name)
    return names


def frame_names(files: Sequence[str]) -> list[str]:
    """The names of a folder's masks: its images' stems."""
    paths = [Path(file) for file in files]
    return distinct([safe_name(path.stem) for path in paths], [path.suffix for path in paths])
