"""The `coseg` command. Each subcommand imports what it needs, so that `--help` is quick."""

import io
import logging
import signal
import sys
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, cast

import typer

import coseg
from coseg.cli.arguments import PARTLY_DONE, Existing, Inputs, Models, Out, Scheduler
from coseg.cli.edit import edit
from coseg.cli.evaluate import evaluate
from coseg.cli.flags import with_flags
from coseg.cli.models import models_app
from coseg.cli.name import name
from coseg.cli.review import review
from coseg.cli.suggestions import suggestions
from coseg.cli.version import version_option
from coseg.errors import CosegError, UsageError
from coseg.methods.plugins import options_of
from coseg.options import FRAMES, JOB, OF_THE_FOOTAGE, ExportOptions, Options

OF_APPLY = {"quality", "find", *OF_THE_FOOTAGE}
OF_APPLY |= {name for name in Options.model_fields if Options.step_of(name) in (FRAMES, JOB)}

app = typer.Typer(
    help="Video co-segmentation: unlabelled videos in; shared classes, masks and tracks out.",
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.callback()(version_option)


def _segmenting(job: Callable[..., coseg.Result], *arguments: Any, **options: Any) -> None:
    from coseg.cli import display

    with display.progress_bars() as progress:
        result = job(*arguments, progress=progress, **options)
    display.show_changes(result)
    display.show_classes(result)
    display.show_suggestions(result)
    if faults := {failure.source for failure in result.failed if not failure.earlier}:
        display.complain(f"done, except for {len(faults)} of the inputs, which are named above and in result.json")
        raise typer.Exit(PARTLY_DONE)


@app.command()
@with_flags(Options)
def run(inputs: Inputs, out: Out, scheduler: Scheduler = None, **options: Any) -> None:
    """Find the objects in videos, and the classes that they share."""
    _segmenting(coseg.segment, inputs, out, scheduler=scheduler, **options)


@app.command()
@with_flags(Options, without=set(Options.model_fields) - OF_APPLY)
def apply(result: Existing, inputs: Inputs, out: Out, scheduler: Scheduler = None, **options: Any) -> None:
    """Label new footage with a result's classes."""
    _segmenting(coseg.apply, result, inputs, out, scheduler=scheduler, **options)


app.command()(name)
app.command()(edit)
app.command()(suggestions)
app.command()(review)


@app.command()
@with_flags(ExportOptions)
def export(result: Existing, out: Out, **options: Any) -> None:
    """Write a result as a data set, a table or videos."""
    from coseg.cli import display

    with display.progress_bars() as progress:
        notes = coseg.load(result).export(out=out, progress=progress, **options)
    for note in notes:
        display.complain(note)
    display.say(f"Wrote {out}")
    if notes.missing:
        display.complain(f"done, except for {len(notes.missing)} of the videos, which are named above")
        raise typer.Exit(PARTLY_DONE)


app.command()(evaluate)


@app.command()
def demo(
    out: Out = Path("coseg-demo"),
    arena: Annotated[bool, typer.Option("--arena", help="Make one clip of beetles under a fixed camera.")] = False,
    models: Models = None,
) -> None:
    """Make a few short clips and segment them."""
    from coseg.demo import write_arena_clip, write_demo_clips

    clips = write_arena_clip(out) if arena else write_demo_clips(out)
    _segmenting(coseg.segment, clips, out / "result", models=models)


@app.command()
def cache(
    out: Existing,
    cache: Annotated[Path | None, typer.Option(help="The folder that was given to `run --cache`.")] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Delete the cached analysis.")] = False,
) -> None:
    """Show or clear a result's cached analysis."""
    from coseg.cli import display
    from coseg.pipeline.cache import Cache, cache_folder

    if not out.is_dir():
        raise UsageError(f"{out}: no such folder; give the folder that `coseg run -o` wrote")
    found = Cache(cache_folder(out, cache))
    if clear:
        found.prune(0)
    display.say(f"{found.folder}: {sum(size for _, size in found.entries()) / 1e6:.1f} MB")


app.add_typer(models_app, name="models")


def _add_flags_of_method(arguments: list[str]) -> None:
    """Give `run` the flags of a method from another package. Only the one that is named is imported."""
    words = [word for argument in arguments for word in argument.split("=", 1)]
    if words[:1] == ["run"] and (method := dict(pairwise(words)).get("--method")):
        with_flags(options_of(method), without=Options.model_fields)(run)


def _run_command() -> tuple[int, str]:
    """The exit status, and the message if there is one."""
    try:
        _add_flags_of_method(sys.argv[1:])
        status = app(sys.argv[1:] or ["--help"], prog_name="coseg", standalone_mode=False) or 0
    except typer.TyperException as error:
        return 2, f"{' '.join(error.format_message().split())} See --help."
    except CosegError as error:
        return 2 if isinstance(error, UsageError) else 1, error.with_flags
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        return 1, f"{where}{error.strerror or error}; mend that and give the same command again"
    except KeyboardInterrupt:
        status = 128 + signal.SIGINT
    return status, "stopped; the same command goes on from here" if status == 128 + signal.SIGINT else ""


def main() -> None:
    cast("io.TextIOWrapper", sys.stdout).reconfigure(errors="backslashreplace")  # not every terminal has every script
    if sys.argv[1:] not in ([], ["--help"]):
        from coseg.cli.display import Complaints

        logging.getLogger("coseg").addHandler(Complaints())
    status, message = _run_command()
    if message:
        from coseg.cli.display import complain

        complain(message)
    sys.exit(status)
