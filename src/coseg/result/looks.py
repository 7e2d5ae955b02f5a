"""How tracks look, and the class model that is made of that."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from coseg.files import Array, Arrays
from coseg.result.folder import data_folder
from coseg.result.layers import INDEX, read_stored
from coseg.result.record import Track
from coseg.result.snapshot import Snapshot

MODEL = "model.npz"  # "vocabulary", and "class_ids", "sums" and "counts" for the groups that `apply` handed down


def looks_of(result: Snapshot, tracks: Sequence[Track]) -> Array:
    """(tracks, D): the descriptors of each track's pieces, weighted by how long each shows."""
    rows: list[Array] = [np.zeros(0)] * len(tracks)
    places = defaultdict(list)
    for place, track in enumerate(tracks):
        places[track.video].append(place)
    for name, members in places.items():
        layers = result.video(name).layers
        looks = np.concatenate([read_stored(data_folder(result.path, layer.key) / INDEX)["looks"] for layer in layers])
        for place in members:
            pieces, starts, stops = np.transpose(tracks[place].spans)
            rows[place] = np.average(looks[pieces - 1], axis=0, weights=stops - starts).astype(np.float32)
    return np.array(rows) if rows else np.zeros((0, 0), np.float32)


def stored_model(result: Snapshot) -> Arrays:
    key = result.record.model
    empty = {name: np.zeros(0, np.int64) for name in ("vocabulary", "class_ids", "sums", "counts")}
    return read_stored(data_folder(result.path, key) / MODEL) if key else empty


def class_model(result: Snapshot) -> Arrays:
    """Groups of tracks that were found together and are together still, after those handed down.

    A dropped class keeps its groups, so that its kind is dropped again. A dropped track teaches nothing.
    """
    record, model = result.record, stored_model(result)
    tracks = [track for _, track in sorted(record.tracks.items()) if not track.dropped]
    groups = defaultdict(list)
    for track, look in zip(tracks, looks_of(result, tracks), strict=True):
        groups[track.class_id, track.found_as].append(look)
    class_ids = [*map(record.heir, model["class_ids"].tolist()), *(class_id for class_id, _ in groups)]
    sums = [*model["sums"], *(np.sum(looks, axis=0) for looks in groups.values())]
    return {
        "vocabulary": model["vocabulary"],
        "class_ids": np.array(class_ids, np.int64),
        "sums": np.array(sums, np.float32).reshape(len(sums), -1 if sums else 0),
        "counts": np.array([*model["counts"], *map(len, groups.values())], np.int64),
    }
