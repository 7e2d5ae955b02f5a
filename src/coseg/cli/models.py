"""`coseg models`."""

import typer

from coseg.cli.arguments import Models

models_app = typer.Typer(help="The pretrained networks.", rich_markup_mode=None)


@models_app.command()
def download(models: Models = None) -> None:
    """Fetch and prepare the networks, so that later runs need no network."""
    from coseg.cli import display
    from coseg.models.store import models_folder
    from coseg.pipeline.preflight import prepare_models

    with display.progress_bars() as progress:
        prepare_models(models_folder(models), "cpu", progress)
    display.say(f"The models are in {models_folder(models)}")
