"""Reading true masks, however they were saved."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from coseg.errors import UsageError
from coseg.files import Array
from coseg.media.images import UNREADABLE, open_image
from coseg.result.png import PALETTE
from coseg.result.record import VOID, Video
from coseg.result.runs import Runs
from coseg.result.snapshot import Snapshot, mask_names

SUFFIXES = (".png", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp")
COLOUR = 1 << 24  # added to a colour's code, to tell it from an id
MOST_COLOURS = 250
UNCLASSED = 254  # an object whose class is not labelled: its frame counts for the foreground's scores only
# changedetection.net's greys, and the id of each: static, shadow, outside the region, unknown, moving.
CHANGE_CODES = {0: 0, 50: 0, 85: VOID, 170: VOID, 255: 1}
THIN_RUNS = 0.6  # the share of one-pixel runs from which a value is a blend of two others
FEWEST_BLENDS = 3

Truth = dict[str, dict[int, Runs]]  # by video and by frame index


def _code(colours: Array) -> Array:
    return np.asarray(COLOUR + colours.astype(np.int32) @ np.array([65536, 256, 1], np.int32))


def _read(path: Path) -> tuple[Runs, Array | None]:
    """Ids or colour codes, and a palette's codes if the file has one."""
    try:
        with open_image(path) as image:
            if image.mode == "P":
                return Runs.of(np.array(image, np.int32)), _code(np.resize(image.getpalette() or 0, (256, 3)))
            if image.mode in ("1", "L", "I", "I;16", "I;16B"):
                return Runs.of(np.array(image, np.int32) * (VOID if image.mode == "1" else 1)), None
            pixels = np.array(image.convert("RGBA"))
    except UNREADABLE as error:
        raise UsageError(f"{path} cannot be read as a mask; save it as PNG") from error
    if not pixels[..., :3].any() and len(np.unique(pixels[..., 3])) > 1:
        raise UsageError(f"{path} holds its mask as transparency alone, which may mean either side; save it as grey")
    return Runs.of(_code(pixels[..., :3] * (pixels[..., 3:] > 0))), None


def _files(folder: Path, video: Video) -> dict[int, Path]:
    """The masks of the frames that the result has."""
    by_stem = {stem: index for index, stem in enumerate(mask_names(video))}
    positions = {number: index for index, number in enumerate(video.frames)}
    by_number = {} if video.files else positions
    files: dict[int, Path] = {}
    for path in sorted(p for p in folder.iterdir() if not p.name.startswith(".")):
        if path.suffix.lower() in (".jpg", ".jpeg"):
            raise UsageError(f"{path} is a JPEG, whose ids are blurred; give the masks as PNG")
        if path.suffix.lower() not in SUFFIXES:
            continue
        index = by_stem.get(path.stem, by_number.get(int(path.stem)) if path.stem.isdecimal() else None)
        if index is None and re.fullmatch(r"gt\d{6}", path.stem):  # changedetection.net's names, which count from 1
            index = positions.get(int(path.stem[2:]) - 1)
        elif index is None and not video.files and not path.stem.isdecimal():
            raise UsageError(f"{path} names no frame; call each mask by its frame's number, from 00000.png")
        if index is not None and files.setdefault(index, path) != path:
            raise UsageError(f"{path} and {files[index]} are the same frame; remove one")
    return files


def read_truth(folder: Path, result: Snapshot) -> Truth:
    """Ids that mean the same in every file: 0 is background and 255 is void."""
    if not folder.is_dir():
        raise UsageError(f"{folder}: no such folder; give one that holds <video>/<frame>.png")
    paths = {}
    for video in result.videos:
        layouts = folder / video.name.removesuffix("/input") / "groundtruth", folder / video.name
        if own := next(filter(Path.is_dir, layouts), None):
            paths[video.name] = _files(own, video)
    masks = {path: _read(path) for files in paths.values() for path in files.values()}
    if not masks:
        raise UsageError(f"{folder} has no mask for this result; lay it out as {result.videos[0].name}/00000.png")
    ids = _one_coding(masks)
    coded = {name: {index: ids[path] for index, path in files.items()} for name, files in paths.items() if files}
    return decode(coded, str(folder))


def decode(coded: Truth, where: str) -> Truth:
    """Masks of greys or colour codes as masks of ids. Frames that are void all over are left out."""
    masks = [runs for frames in coded.values() for runs in frames.values()]
    codes = np.unique(np.concatenate([runs.values for runs in masks]))
    ids = _ids_of(codes, masks, where)
    truth: Truth = {}
    for name, frames in coded.items():
        for index, runs in frames.items():
            values = ids[np.searchsorted(codes, runs.values)]
            if (values != VOID).any():
                truth.setdefault(name, {})[index] = Runs(values, runs.lengths, runs.shape)
    if not truth:
        raise UsageError(f"the masks in {where} are void in every frame of this result; give some that are labelled")
    return truth


def _one_coding(masks: dict[Path, tuple[Runs, Array | None]]) -> dict[Path, Runs]:
    """A palette's indices are ids, unless palettes differ or other files hold colours: then colours are."""
    pairs = {(i, p[i]) for runs, p in masks.values() if p is not None for i in np.unique(runs.values).tolist()}
    coloured = any(runs.values[0] >= COLOUR for runs, _ in masks.values())
    by_colour = (
        coloured
        or len(pairs) > len(dict(pairs))
        or (dict(pairs).get(0, COLOUR) != COLOUR and COLOUR in dict(pairs).values())
    )
    if not by_colour:
        return {path: runs for path, (runs, _) in masks.items()}
    greys = _code(np.repeat(np.arange(256)[:, None], 3, axis=1))
    coded = {}
    for path, (runs, palette) in masks.items():
        if 255 < runs.values.max() < COLOUR:
            raise UsageError(f"{path} has 16-bit ids and other masks have colours; save them all alike")
        coded[path] = runs if runs.values[0] >= COLOUR else runs.through(greys if palette is None else palette)
    return coded


def _is_soft(codes: Array, values: Array, lengths: Array) -> bool:
    """Whether most values show only as lines of one pixel, as the blends along a smoothed edge do."""
    places = np.searchsorted(codes, values)
    blends = np.count_nonzero(np.bincount(places, lengths == 1) > THIN_RUNS * np.bincount(places))
    return bool(blends >= max(FEWEST_BLENDS, len(codes) / 2))


def _is_change_coded(greys: Array, values: Array) -> bool:
    """Whether masks whose runs have these `values` are in changedetection.net's greys."""
    present = set(greys.tolist())
    if not (VOID in present and present <= CHANGE_CODES.keys() and present - {0, VOID}):
        return False
    if 50 in present or 170 not in present:
        return True
    # 85, 170 and 255 may be three classes in even steps. As "unknown", 170 rims what moves.
    moving = np.flatnonzero(values[1:] == VOID)
    return bool(np.count_nonzero(values[moving] == 170) > len(moving) / 2)


def _ids_of(codes: Array, masks: Sequence[Runs], where: str) -> Array:
    """The id that each of the rising `codes` stands for."""
    values = np.concatenate([runs.values for runs in masks])
    if _is_soft(codes, values, np.concatenate([runs.lengths for runs in masks])):
        raise UsageError(
            f"the masks in {where} have soft, blurred edges with {len(codes)} values; "
            "threshold them, or save them without smoothing or lossy compression"
        )
    ids = codes
    if codes[0] >= COLOUR:
        standard = {code: index for index, code in enumerate(_code(PALETTE).tolist())}
        if ((codes - COLOUR) % 0x010101 == 0).all():
            ids = codes & 255
        elif set(codes.tolist()) <= set(standard):
            ids = np.array([standard[code] for code in codes.tolist()])
        elif len(codes) > MOST_COLOURS:
            raise UsageError(f"the masks in {where} have {len(codes)} colours; give each class one, on black")
        else:
            ids = np.arange(len(codes)) + (codes[0] != COLOUR)
    if _is_change_coded(ids, ids[np.searchsorted(codes, values)]):
        return np.array([CHANGE_CODES[grey] for grey in ids.tolist()])
    return np.minimum(ids, 1) if set(ids.tolist()) <= {0, VOID} else ids  # void only beside other ids
