"""The ranges of a network's activations, measured on a few samples."""

import numpy as np

from coseg.files import Array
from coseg.models.builder import Graph, Tensor
from coseg.models.session import Session


def calibrate(graph: Graph, samples: Array) -> list[Array]:
    """The extremes of each observed activation of a float graph with one input, as a mean over the samples."""
    session = Session(graph.serialise(*(_extremes(x, by_channel) for x, by_channel in graph.observed)))
    passes = [session(sample[None]) for sample in samples]
    return [np.mean(found, axis=0) for found in zip(*passes, strict=True)]


def _extremes(x: Tensor, by_channel: bool) -> Tensor:
    rows = x.op("Flatten", axis=-1) if by_channel else x.reshape(-1)
    return rows.op("ReduceMin", [0]).op("Concat", rows.op("ReduceMax", [0]), axis=0)
