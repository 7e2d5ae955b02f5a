"""`coseg --version`."""

from typing import Annotated

import typer

# Those whose version changes what is read or found. ONNX Runtime comes under two names.
LIBRARIES = ("av", "numba", "numpy", "onnx", "onnxruntime", "onnxruntime-gpu", "opencv-python-headless", "scipy")


def _report() -> list[str]:
    import platform
    from importlib import metadata

    from coseg.models import cards, store
    from coseg.models.graphs import GRAPH_VERSION
    from coseg.resources import usable_bytes, usable_cores

    installed = [f"{name} {found.version}" for name in LIBRARIES for found in metadata.distributions(name=name)]
    folder = store.models_folder()
    return [
        f"coseg {metadata.version('coseg')}",
        f"Python {platform.python_version()} on {platform.platform()}",
        f"Usable: {usable_cores()} cores, {usable_bytes() / 1e9:.1f} GB of memory",
        f"NVIDIA driver: {'found' if cards.has_driver() else 'none'}",
        f"Libraries: {', '.join(installed)}",
        f"Models: {'downloaded' if store.is_complete(folder) else 'missing'} in {folder} (graphs v{GRAPH_VERSION})",
    ]


def _show(wanted: bool) -> None:
    if wanted:
        typer.echo("\n".join(_report()))
        raise typer.Exit


def version_option(
    version: Annotated[
        bool, typer.Option("--version", callback=_show, is_eager=True, help="Show what a bug report needs.")
    ] = False,
) -> None:
    """Video co-segmentation: unlabelled videos in; shared classes, masks and tracks out."""
