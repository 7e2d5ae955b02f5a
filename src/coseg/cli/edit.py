"""`coseg edit`."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import typer

import coseg
from coseg.cli.arguments import PARTLY_DONE, Existing
from coseg.errors import UsageError

if TYPE_CHECKING:
    from coseg.result.record import Suggestion, Track

NUMBERS = r"\s*\d+\s*(?:,\s*\d+\s*)*"
FORMS = {
    "--rename": ("CLASS=NAME", r"([^=]+)=(.*)"),
    "--merge": ("CLASS,CLASS", r"(.+)"),
    "--drop": ("CLASS", r"(.+)"),
    "--split": ("CLASS=N", r"([^=]+)=\s*(\d+)\s*"),
    "--split-by": ("CLASS=TRACK,TRACK", rf"([^=]+)=({NUMBERS})"),
    "--move": ("TRACK,TRACK=CLASS", rf"({NUMBERS})=(.+)"),
    "--drop-track": ("TRACK,TRACK", rf"({NUMBERS})"),
    "--cut": ("TRACK@FRAME", r"(\d+)@(\d+)"),
    "--join": ("TRACK,TRACK", rf"({NUMBERS})"),
    "--swap": ("TRACK,TRACK@FRAME", r"(\d+)\s*,\s*(\d+)@(\d+)"),
    "--accept": ("ID,ID|all", rf"({NUMBERS}|all)"),
    "--dismiss": ("ID,ID|all", rf"({NUMBERS}|all)"),
    "--reviewed-video": ("NAME|all", r"(.+)"),
    "--unreviewed-video": ("NAME|all", r"(.+)"),
    "--remove-video": ("NAME", r"(.+)"),
    "--delete-frames": ("TRACK@FIRST-LAST", r"(\d+)@(\d+)-(\d+)"),
    "--reviewed": ("TRACK,TRACK|all", rf"({NUMBERS}|all)"),
    "--unreviewed": ("TRACK,TRACK|all", rf"({NUMBERS}|all)"),
}
Edits = list[str] | None


def _option(name: str, text: str) -> Any:
    return typer.Option(name, metavar=FORMS[name][0], help=text)


def _parsed(name: str, values: Edits) -> list[tuple[str, ...]]:
    form, pattern = FORMS[name]
    matches = {value: re.fullmatch(pattern, value, re.DOTALL) for value in values or ()}
    for value, match in matches.items():
        if not match:
            raise UsageError(f"{name} {value}: write it as {name} {form}")
    return [match.groups() for match in matches.values() if match]


def edit(
    out: Existing,
    rename: Annotated[Edits, _option("--rename", "Name a class.")] = None,
    accept: Annotated[Edits, _option("--accept", "Make suggestions tracks.")] = None,
    dismiss: Annotated[Edits, _option("--dismiss", "Say that suggestions are no objects.")] = None,
    split: Annotated[Edits, _option("--split", "Split a class into N by appearance.")] = None,
    split_by: Annotated[Edits, _option("--split-by", "Split a class around example tracks.")] = None,
    delete_frames: Annotated[Edits, _option("--delete-frames", "Take frames out of a track.")] = None,
    swap: Annotated[Edits, _option("--swap", "Exchange two tracks from a frame on.")] = None,
    cut: Annotated[Edits, _option("--cut", "Start a new track at a frame.")] = None,
    join: Annotated[Edits, _option("--join", "Make tracks of one video one.")] = None,
    move: Annotated[Edits, _option("--move", "Give tracks another class; a new name makes one.")] = None,
    reviewed_video: Annotated[Edits, _option("--reviewed-video", "Mark a whole video, even an empty one.")] = None,
    unreviewed_video: Annotated[Edits, _option("--unreviewed-video", "Take that mark away.")] = None,
    reviewed: Annotated[Edits, _option("--reviewed", "Mark tracks as reviewed.")] = None,
    unreviewed: Annotated[Edits, _option("--unreviewed", "Take that mark away.")] = None,
    drop_track: Annotated[Edits, _option("--drop-track", "Make tracks background.")] = None,
    merge: Annotated[Edits, _option("--merge", "The first class takes the others' tracks.")] = None,
    drop: Annotated[Edits, _option("--drop", "Make classes background.")] = None,
    remove_video: Annotated[Edits, _option("--remove-video", "Take a video out of the result.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last edit or rerun.")] = False,
    redo: Annotated[bool, typer.Option("--redo", help="Make the last undone edit again.")] = False,
) -> None:
    """Correct classes and tracks. The options are applied in the order below, all of them or none."""
    arguments = dict(locals())
    given = {name: _parsed(name, arguments[name[2:].replace("-", "_")]) for name in FORMS}
    if any(given.values()) + undo + redo != 1:
        raise UsageError("give edits such as --rename 1=duck, or --undo or --redo by itself; see `coseg edit --help`")
    from coseg.cli import display
    from coseg.result.changes import told

    result = coseg.load(out)
    if undo or redo:
        display.say(f"Undid: {result.undo()}" if undo else f"Redid: {result.redo()}")
    else:
        before = result.record.history
        with result.editing():
            new_tracks = _apply(result, given)
        for track, new in new_tracks:
            display.say(f"Track {track} goes on as track {new}.")
        for line in told(result.last_changes() if result.record.history != before else []):
            display.say(line)
    display.show_classes(result)
    if result.is_behind:
        raise typer.Exit(PARTLY_DONE)


def _apply(result: coseg.Result, given: dict[str, list[tuple[str, ...]]]) -> list[tuple[str, int]]:
    """Returns the tracks that were cut, each with its new part."""

    def ids(text: str, every: Iterable[Track | Suggestion]) -> list[int]:
        return [entry.id for entry in every] if text == "all" else [int(part) for part in text.split(",")]

    def tracks(text: str) -> list[int]:
        return ids(text, result.tracks)

    def classes(text: str) -> list[str]:
        return [text] if any(entry.name == text for entry in result.classes) else text.split(",")

    def videos(text: str) -> list[str]:
        return list(result.masks) if text == "all" and text not in result.masks else [text]

    for which, name in given["--rename"]:
        result.rename(which, name)
    # `all` goes last, so that it means those that the other option does not name.
    judged = [(text, result.accept) for (text,) in given["--accept"]]
    judged += [(text, result.dismiss) for (text,) in given["--dismiss"]]
    for text, judge in sorted(judged, key=lambda pair: pair[0] == "all"):
        judge(*ids(text, result.suggestions))
    for which, count in given["--split"]:
        result.split(which, int(count))
    for which, examples in given["--split-by"]:
        result.split(which, examples=tracks(examples))
    for numbers in given["--delete-frames"]:
        result.delete_frames(*map(int, numbers))
    for numbers in given["--swap"]:
        result.swap(*map(int, numbers))
    new_tracks = [(track, result.cut(int(track), int(frame))) for track, frame in given["--cut"]]
    for (text,) in given["--join"]:
        result.join(*tracks(text))
    for text, to in given["--move"]:
        result.move(tracks(text), to)
    for name in ("--reviewed-video", "--unreviewed-video"):
        for (text,) in given[name]:
            result.mark_video_reviewed(*videos(text), reviewed=name == "--reviewed-video")
    for name in ("--reviewed", "--unreviewed"):
        for (text,) in given[name]:
            result.mark_reviewed(*tracks(text), reviewed=name == "--reviewed")
    for (text,) in given["--drop-track"]:
        result.drop_tracks(*tracks(text))
    for (text,) in given["--merge"]:
        result.merge(*classes(text))
    for (text,) in given["--drop"]:
        result.drop(*classes(text))
    for (name,) in given["--remove-video"]:
        result.remove_video(name)
    return new_tracks
