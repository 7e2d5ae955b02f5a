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
    truth: Annotated[Path, typer.Option(help="Folder of class masks, as <video>/<frame>.png.")],
    instances: Annotated[Path | None, typer.Option(help="The same with an id for each individual.")] = None,
    json: Annotated[bool, typer.Option("--json", help="Print JSON in place of tables.")] = False,
) -> None:
    """Score a result against true masks."""
    scores = coseg.load(out).evaluate(truth, instances)
    if json:
        typer.echo(scores.model_dump_json(indent=1))
    else:
        show_scores(scores)


def show_scores(scores: "Scores") -> None:
    from coseg.cli.display import say, table

    figures = scores.model_dump()
    parts = {"class": figures.pop("by_class"), "video": figures.pop("by_video")}
    figures["false_alarms"] = ", ".join(scores.false_alarms) or "none"
    table(("measure", "all"), figures.items())
    for title, rows in parts.items():
        if rows:
            say("")
            table((title, *next(iter(rows.values()))), ((name, *row.values()) for name, row in rows.items()))
