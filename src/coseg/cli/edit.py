"""`coseg edit`."""

import re
from pathlib import Path
from typing import Annotated, Any

import typer

import coseg
from coseg.errors import UsageError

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
    out: Annotated[Path, typer.Argument(help="The result folder.")],
    rename: Annotated[Edits, _option("--rename", "Name a class.")] = None,
    split: Annotated[Edits, _option("--split", "Part a class into N by appearance.")] = None,
    split_by: Annotated[Edits, _option("--split-by", "Part a class around example tracks.")] = None,
    delete_frames: Annotated[Edits, _option("--delete-frames", "Take frames out of a track.")] = None,
    cut: Annotated[Edits, _option("--cut", "Start a new track at a frame.")] = None,
    join: Annotated[Edits, _option("--join", "Make tracks of one video one.")] = None,
    move: Annotated[Edits, _option("--move", "Give tracks another class; a new name makes one.")] = None,
    reviewed: Annotated[Edits, _option("--reviewed", "Mark tracks as reviewed.")] = None,
    unreviewed: Annotated[Edits, _option("--unreviewed", "Take that mark away.")] = None,
    drop_track: Annotated[Edits, _option("--drop-track", "Make tracks background.")] = None,
    merge: Annotated[Edits, _option("--merge", "The first class takes the others' tracks.")] = None,
    drop: Annotated[Edits, _option("--drop", "Make classes background.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last edit.")] = False,
) -> None:
    """Correct classes and tracks. The options are applied in the order below, all of them or none."""
    from coseg.cli import display

    wanted = any(
        (rename, split, split_by, delete_frames, cut, join, move, reviewed, unreviewed, drop_track, merge, drop)
    )
    if wanted == undo:
        raise UsageError("give edits such as --rename 1=duck, or --undo by itself; see `coseg edit --help`")
    result = coseg.load(out)

    def tracks(text: str) -> list[int]:
        return [track.id for track in result.tracks] if text == "all" else [int(part) for part in text.split(",")]

    def classes(text: str) -> list[str]:
        return [text] if any(entry.name == text for entry in result.classes) else text.split(",")

    if undo:
        display.say(f"Undid: {result.undo()}")
    else:
        with result.editing():
            for which, name in _parsed("--rename", rename):
                result.rename(which, name)
            for which, count in _parsed("--split", split):
                result.split(which, int(count))
            for which, examples in _parsed("--split-by", split_by):
                result.split(which, examples=tracks(examples))
            for numbers in _parsed("--delete-frames", delete_frames):
                result.delete_frames(*map(int, numbers))
            new_tracks = [(track, result.cut(int(track), int(frame))) for track, frame in _parsed("--cut", cut)]
            for (text,) in _parsed("--join", join):
                result.join(*tracks(text))
            for text, to in _parsed("--move", move):
                result.move(tracks(text), to)
            for (text,) in _parsed("--reviewed", reviewed):
                result.mark_reviewed(*tracks(text))
            for (text,) in _parsed("--unreviewed", unreviewed):
                result.mark_reviewed(*tracks(text), reviewed=False)
            for (text,) in _parsed("--drop-track", drop_track):
                result.drop_tracks(*tracks(text))
            for (text,) in _parsed("--merge", merge):
                result.merge(*classes(text))
            for (text,) in _parsed("--drop", drop):
                result.drop(*classes(text))
        for track, new in new_tracks:
            display.say(f"Track {track} goes on as track {new}.")
    display.show_classes(result)
