"""The embeddings of a result's tracks, and the class model that is made of them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from coseg.files import Array, Arrays
from coseg.result.folder import data_folder
from coseg.result.layers import INDEX, read_stored
from coseg.result.record import Layer, Track
from coseg.result.snapshot import Snapshot

MODEL = "model.npz"  # "vocabulary", and "class_ids", "sums" and "counts" for the groups that `apply` handed down


def stacked(rows: Sequence[Array]) -> Array:
    """(rows, D) float32. An embedding that was stored before its method's grew wider gets zeros at its end."""
    table = np.zeros((len(rows), max(map(len, rows), default=0)), np.float32)
    for place, row in enumerate(rows):
        table[place, : len(row)] = row
    return table


def layer_embeddings(result: Snapshot, layer: Layer) -> Array:
    return read_stored(data_folder(result.path, layer.key) / INDEX)["looks"]


def embeddings_of(result: Snapshot, tracks: Sequence[Track]) -> Array:
    """(tracks, D): the embeddings of each track's pieces, weighted by how long each shows."""
    rows: list[Array] = [np.zeros(0)] * len(tracks)
    places = defaultdict(list)
    for place, track in enumerate(tracks):
        places[track.video].append(place)
    for name, members in places.items():
        table = stacked([row for layer in result.video(name).layers for row in layer_embeddings(result, layer)])
        for place in members:
            pieces, starts, stops = np.transpose(tracks[place].spans)
            rows[place] = np.average(table[pieces - 1], axis=0, weights=stops - starts)
    return stacked(rows)


def stored_model(result: Snapshot) -> Arrays:
    key = result.record.model
    empty = {name: np.zeros(0, np.int64) for name in ("vocabulary", "class_ids", "sums", "counts")}
    return read_stored(data_folder(result.path, key) / MODEL) if key else empty


def handed_down(result: Snapshot) -> set[int]:
    """The classes that `apply` gave the result, which it knows without a track of its own."""
    return set(map(result.record.heir, stored_model(result)["class_ids"].tolist()))


def class_model(result: Snapshot) -> Arrays:
    """Groups of tracks that were found together and are together still, after those handed down.

    A dropped class keeps its groups, so that its kind is dropped again. A dropped track teaches nothing.
    """
    record, model = result.record, stored_model(result)
    tracks = [track for _, track in sorted(record.tracks.items()) if not track.dropped]
    groups = defaultdict(list)
    for track, embedding in zip(tracks, embeddings_of(result, tracks), strict=True):
        groups[track.class_id, track.found_as].append(embedding)
    class_ids = [*map(record.heir, model["class_ids"].tolist()), *(class_id for class_id, _ in groups)]
    sums = [*model["sums"], *(np.sum(members, axis=0) for members in groups.values())]
    return {
        "vocabulary": model["vocabulary"],
        "class_ids": np.array(class_ids, np.int64),
        "sums": stacked(sums),
        "counts": np.array([*model["counts"], *map(len, groups.values())], np.int64),
    }
