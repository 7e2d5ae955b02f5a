"""What must hold before the slow work starts."""

import shutil
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import Any

from coseg.errors import CosegError, InputError, UsageError
from coseg.files import digest
from coseg.methods.base import Method
from coseg.models import graphs, store
from coseg.models.runtimes import choose_device
from coseg.pipeline.cluster import ClusterWorkers
from coseg.pipeline.steps import Item, Progress
from coseg.pipeline.workers import LocalWorkers, Workers

# Generous, in bytes a frame: a PNG file takes at least one disk block.
PNG_BYTES, PNG_BYTES_A_PIXEL, STORED_BYTES = 4096, 0.005, 4000
VIDEO_BYTES = 1e6  # previews and thumbnails


def check_size(method: Method, items: Sequence[Item]) -> None:
    if method.most_videos and len(items) > method.most_videos:
        raise UsageError(
            f"--method {method.options.method} takes at most {method.most_videos} videos in a job, "
            f"and this one has {len(items):,}; give fewer, or use --method hybrid"
        )
    frames = sum(len(item.frames) for item in items)
    if method.most_frames and frames > method.most_frames:
        seconds = sum(float(item.frames["time"][-1] - item.frames["time"][0]) for item in items)
        room = method.most_frames - len(items)
        remedy = f"use --fps {0.95 * room / seconds:.2g}" if room > 0 and seconds else "give fewer videos"
        raise UsageError(
            f"--method {method.options.method} takes at most {method.most_frames:,} frames in a job "
            f"with these settings, and this one has {frames:,}; {remedy}"
        )


def check_space(out: Path, items: Sequence[Item], png: bool) -> None:
    needed = 0.0
    for item in items:
        pixels = float(item.frames["width"][0]) * float(item.frames["height"][0])
        needed += VIDEO_BYTES + STORED_BYTES * sum(len(chunk.rows) for chunk in item.chunks)
        needed += png * len(item.frames) * (PNG_BYTES + PNG_BYTES_A_PIXEL * pixels)
    if needed > (free := shutil.disk_usage(out).free):
        raise CosegError(
            f"{out} needs about {needed / 1e6:,.0f} MB and its drive has {free / 1e6:,.0f} MB free; "
            "make room, or use --no-png or --fps"
        )


def open_workers(method: Method, scheduler: Any = None) -> Workers:
    """A cluster's workers, which each choose their own device, or as many local ones as this machine's has room for."""
    if scheduler:
        return ClusterWorkers(scheduler)
    device = choose_device(method.options.device, method.models) if method.needs_networks else "cpu"
    return LocalWorkers(method.options.workers, device)


def prepare_models(models: Path, device: str, progress: Progress) -> None:
    """Download the weights and, for a CPU, build the graphs, unless that has been done."""
    store.download(models)
    missing = graphs.missing_graphs(models) if _resolved(device, models) == "cpu" else []
    if not missing:
        return
    progress("Preparing the models", 0, len(missing))
    with closing(LocalWorkers()) as builders:  # which give their memory back
        for done, (_, outcome) in enumerate(builders.map(partial(graphs.prepare_graph, models=models), missing), 1):
            if isinstance(outcome, InputError):
                raise CosegError(f"the models in {models} could not be prepared, which needs 1 GB of memory: {outcome}")
            progress("Preparing the models", done, len(missing))


def settings_key(method: Method) -> str:
    """A key of the settings, code and weights that an analysis depends on."""
    settings = {**method.options.for_analysis(), "device": None}
    if method.needs_networks:
        settings["device"] = _resolved(method.options.device, method.models)
        settings["weights"] = [graphs.weights_key(name, method.models) for name in graphs.REQUIRED]
    return digest(method.version, settings)


def _resolved(device: str, models: Path) -> str:
    """A device that is named is not tried here, since only a cluster's workers may have it."""
    return choose_device(device, models) if device == "auto" else device
