"""Large results, made by repeating a small one of a single video, which is far quicker than running."""

import os
import shutil

import av
import numpy as np

from coseg.files import digest, save_arrays
from coseg.media.scan import scan
from coseg.media.source import Source
from coseg.result.embeddings import layer_embeddings
from coseg.result.folder import DATA, data_folder
from coseg.result.layers import INDEX, StoredChunk, chunk_path, load_chunk
from coseg.result.record import Layer, Span, write_record
from coseg.result.runs import Runs


def _emptied(result, folder):
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    record = result.record.copy()
    record.videos, record.tracks, record.suggestions, record.last_track = {}, {}, {}, 0
    return record


def many_tracks(result, folder, count=5000):
    record, (video,) = _emptied(result, folder), result.videos
    while len(record.tracks) < count:
        name = f"copy {len(record.videos)}"
        layer = video.layers[0].model_copy(update={"key": digest(name)})
        shutil.copytree(result.path / DATA / video.layers[0].key, folder / DATA / layer.key, copy_function=os.link)
        record.videos[name] = video.model_copy(update={"name": name, "layers": (layer,)})
        for track in result.tracks:
            record.add_track(**dict(track) | {"video": name})
    write_record(folder, record)


def _looped(source, path, times):
    with av.open(str(source)) as short, av.open(str(path), "w") as long:
        (stream,) = short.streams.video
        copy = long.add_stream_from_template(stream)
        packets = [packet for packet in short.demux(stream) if packet.size]
        for turn in range(times):
            for original in packets:
                packet = av.Packet(bytes(original))
                packet.pts, packet.dts = (stamp + turn * stream.duration for stamp in (original.pts, original.dts))
                packet.time_base, packet.is_keyframe, packet.stream = original.time_base, original.is_keyframe, copy
                long.mux(packet)
    return Source("video", path)


def an_hour(result, folder):
    record, (video,) = _emptied(result, folder), result.videos
    base, length, times = video.layers[0], len(video.frames), int(np.ceil(3600 / video.times[-1]))
    source = _looped(video.source, folder / "hour.mp4", times)
    frames, old, new = scan(source).frames, data_folder(result.path, base.key), data_folder(folder, digest("hour"))
    save_arrays(new / INDEX, {"frames": frames, "looks": np.tile(layer_embeddings(result, base), (times, 1))})
    for turn in range(times):
        shift, more = turn * length, turn * base.pieces
        for start in base.starts:
            chunk = load_chunk(chunk_path(old, start))
            images = [Runs(runs.values + more * (runs.values > 0), runs.lengths, runs.shape) for runs in chunk.images]
            StoredChunk(images, chunk.shown).save(chunk_path(new, start + shift))
        for path in old.glob("*.jpg"):
            start, piece = map(int, path.stem.split("-"))
            os.link(path, new / f"{start + shift}-{piece + more}.jpg")
        for track in result.tracks:
            spans = tuple(Span(piece + more, start + shift, stop + shift) for piece, start, stop in track.spans)
            record.add_track(**dict(track) | {"spans": spans})
    starts = tuple(start + turn * length for turn in range(times) for start in base.starts)
    layer = Layer(key=new.name, first_piece=0, pieces=times * base.pieces, starts=starts, previews=())
    lists = {"frames": tuple(frames["number"].tolist()), "times": tuple(frames["time"].tolist()), "layers": (layer,)}
    record.videos[video.name] = video.model_copy(
        update={**lists, "source": str(source.path), "fingerprint": source.fingerprint()}
    )
    write_record(folder, record)
