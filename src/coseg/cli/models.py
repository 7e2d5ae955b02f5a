"""`coseg models`."""

from typing import Annotated

import typer

from coseg.cli.arguments import Models

models_app = typer.Typer(rich_markup_mode=None)


@models_app.callback(invoke_without_command=True)
def show(context: typer.Context, models: Models = None) -> None:
    """List the pretrained networks, with their sizes and licences, or download them."""
    context.obj = models
    if context.invoked_subcommand:
        return
    from coseg.cli import display
    from coseg.models import store

    folder = store.models_folder(models)
    rows = []
    for each in store.CHECKPOINTS:
        state = "yes" if each.is_in(folder) else "no, optional" if each.optional else "no"
        rows.append((each.repository, each.revision[:7], f"{each.megabytes} MB", each.licence, state))
    display.table(("model", "revision", "size", "licence", "downloaded"), rows)
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    display.say(f"{folder} holds {size / 1e6:,.0f} MB, with the graphs that are built from them")


@models_app.command()
def download(
    context: typer.Context,
    models: Models = None,
    naming: Annotated[bool, typer.Option("--naming", help="Also the model for `name` and --find.")] = False,
) -> None:
    """Fetch and prepare the networks, so that later runs need no network."""
    from coseg.cli import display
    from coseg.models.store import models_folder
    from coseg.naming.namer import Namer
    from coseg.pipeline.preflight import prepare_models

    folder = models_folder(models or context.obj)
    with display.progress_bars() as progress:
        prepare_models(folder, "cpu", progress)
        if naming:
            Namer(folder, progress)
    display.say(f"The models are in {folder}")
