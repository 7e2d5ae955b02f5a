"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

from coseg.options import ExportOptions, Options

PARTLY_DONE = 3  # an exit status

Inputs = Annotated[list[str], typer.Argument(help="Video files, frame folders, or folders holding either.")]
Out = Annotated[Path, typer.Option("--out", "-o", help="The folder to write.")]
Existing = Annotated[Path, typer.Argument(help="The result folder.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="A Dask scheduler to run on.")]
Models = Annotated[Path | None, typer.Option(help=Options.model_fields["models"].description)]
Videos = Annotated[list[Path] | None, typer.Option(help=ExportOptions.model_fields["videos"].description)]
