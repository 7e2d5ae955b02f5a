"""`coseg name`."""

import shlex
from typing import Annotated

import typer

import coseg
from coseg.cli.arguments import Existing, Models, Videos

FROM = typer.Option(
    "--from", metavar="WORDS|FILE", help='Your own names, as "a, b, c" or a text file, in any language.'
)


def name(
    out: Existing, names: Annotated[str | None, FROM] = None, videos: Videos = None, models: Models = None
) -> None:
    """Name the classes that have no name."""
    from coseg.cli import display

    result = coseg.load(out)
    result.find_videos(*videos or ())
    with display.progress_bars() as progress:
        given = result.name(names, models=models, progress=progress)
    rows = [
        (entry.id, given.get(entry.id), ", ".join(entry.suggested_names))
        for entry in result.classes
        if entry.id in given or not entry.named_by
    ]
    if not rows:
        display.say("No class is left to name.")
        return
    display.table(("id", "name", "next best"), rows)
    if unnamed := len(rows) - len(given):
        display.say(f"No name fits {unnamed} of the classes well.")
    folder = shlex.quote(str(out))
    display.say(f"`coseg edit {folder} --rename ID=NAME` changes a name, and `--undo` takes all of these back.")
