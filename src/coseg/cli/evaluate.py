"""`coseg evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import coseg
from coseg.cli.arguments import Existing

if TYPE_CHECKING:
    from coseg.evaluate.scores import Scores


def evaluate(
    out: Existing,
    truth: Annotated[
        Path | None, typer.Option(help="Folder of class masks, as <video>/<frame>.png, or another result.")
    ] = None,
    instances: Annotated[Path | None, typer.Option(help="The same with an id for each individual.")] = None,
    tracks: Annotated[
        Path | None, typer.Option(help="MOTChallenge boxes: a file, or a folder of <video>.txt or <video>/gt/gt.txt.")
    ] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
) -> None:
    """Score a result against true masks or tracks."""
    from coseg.evaluate import scores as scoring

    if not (truth or instances or tracks):
        raise coseg.UsageError("there is nothing to score against; give --truth, --instances or --tracks")
    scores = scoring.evaluate(coseg.load(out), truth, instances, tracks)
    if json:
        typer.echo(scores.model_dump_json(indent=1))
    else:
        show_scores(scores)


def show_scores(scores: Scores) -> None:
    from coseg.cli.display import say, table

    figures = scores.model_dump()
    parts = {"class": figures.pop("by_class"), "video": figures.pop("by_video")}
    figures["false_alarms"] = None if scores.true_classes is None else ", ".join(scores.false_alarms) or "none"
    table(("measure", "all"), ((name, value) for name, value in figures.items() if value is not None))
    for title, rows in parts.items():
        measures = list(dict.fromkeys(name for row in rows.values() for name in row if row[name] is not None))
        if measures:
            say("")
            table((title, *measures), ((name, *map(row.get, measures)) for name, row in rows.items()))
