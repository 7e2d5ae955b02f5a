"""The files of the ONNX graphs, each built once from its weights: in int8 for a CPU, in floats for a GPU."""

import os
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Literal

import platformdirs

from coseg.files import digest, replacing
from coseg.models.store import DETR, DINO, SAM, SIGLIP, WEIGHTS, Checkpoint

GRAPH_VERSION = 3  # raised whenever a graph changes, which outdates the graphs and the cached analysis


@dataclass(frozen=True)
class Network:
    checkpoint: Checkpoint
    module: str  # of `architectures`, with a function named as the network is; imported only to build it
    calibration: Literal["pictures", "texts"] | None = None  # for a graph with one input


# The slowest to build come first.
NETWORKS = {
    "detector": Network(DETR, "detr", calibration="pictures"),
    "encoder": Network(SAM, "hiera", calibration="pictures"),
    "describer": Network(DINO, "dinov2", calibration="pictures"),
    "recaller": Network(SAM, "memory"),
    "decoder": Network(SAM, "mask_decoder"),
    "memoriser": Network(SAM, "memory"),
    "picture_tower": Network(SIGLIP, "siglip", calibration="pictures"),
    "text_tower": Network(SIGLIP, "siglip", calibration="texts"),
}
REQUIRED = [name for name, network in NETWORKS.items() if not network.checkpoint.optional]


def weights_key(name: str, models: Path) -> str:
    """Tells one set of weights from another by samples, since hashing them whole would slow every start."""
    with (NETWORKS[name].checkpoint.folder(models) / WEIGHTS).open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        samples = [(file.seek(size * part // 64), file.read(256)) for part in range(64)]
    return digest(GRAPH_VERSION, size, samples)


def graph_path(name: str, models: Path, int8: bool = True) -> Path:
    return prepared_path(f"{name}-{'int8' if int8 else 'float'}-{weights_key(name, models)}.onnx", models)


def prepared_path(file: str, models: Path) -> Path:
    """Beside the weights, so that a copied folder is complete; in the user's cache if that is read-only."""
    path = models / "graphs" / file
    usable = path.exists() or os.access(path.parent if path.parent.exists() else models, os.W_OK)
    return path if usable else platformdirs.user_cache_path("coseg") / "graphs" / path.name


def missing_graphs(models: Path, int8: bool = True) -> list[str]:
    return [name for name in REQUIRED if not graph_path(name, models, int8).exists()]


def prepare_graph(name: str, models: Path, int8: bool = True) -> Path:
    """A graph's file, after fetching the weights and building it if that has not been done."""
    NETWORKS[name].checkpoint.fetch(models)
    path = graph_path(name, models, int8)
    if not path.exists():
        with replacing(path) as scratch:
            scratch.write_bytes(build_graph(name, models, int8))
    return path


def build_graph(name: str, models: Path, int8: bool) -> bytes:
    from coseg.models.builder import Graph
    from coseg.models.calibration import calibrate
    from coseg.models.samples import sample_pictures, sample_texts
    from coseg.models.weights import read_weights

    network = NETWORKS[name]
    write = resolve_name(f"coseg.models.architectures.{network.module}:{name}")
    weights = read_weights(network.checkpoint.folder(models) / WEIGHTS)
    extremes = []
    if int8 and network.calibration:
        exact = Graph(int8=False)
        write(exact, weights)
        extremes = calibrate(exact, sample_texts(models) if network.calibration == "texts" else sample_pictures())
    graph = Graph(int8, extremes)
    return graph.serialise(*write(graph, weights))
