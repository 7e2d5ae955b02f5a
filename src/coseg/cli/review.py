"""`coseg review`."""

from typing import Annotated

import typer

import coseg
from coseg.cli.arguments import Existing, Models, Videos


def review(
    out: Existing,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 0,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    videos: Videos = None,
    models: Models = None,
) -> None:
    """Check and correct a result in a browser."""
    import webbrowser

    from coseg.cli import display
    from coseg.review.server import serve

    def announce(address: str) -> None:
        display.say(f"Review at {address} (Ctrl-C ends it)")
        if browser:
            webbrowser.open(address)

    result = coseg.load(out)
    result.find_videos(*videos or ())
    serve(result, port, models, announce)
