"""A YouTube-VIS data set file, with uncompressed RLE."""

from functools import partial
from pathlib import Path
from typing import Any

from coseg.errors import UsageError
from coseg.export.encoding import column_runs, corner_and_size, save_picture, write_annotations
from coseg.export.selection import Part, Selection

Entry = dict[str, Any]


def _write_video(selection: Selection, part: Part, folder: Path) -> tuple[Entry, list[Entry]]:
    video, length = part.video, len(part.indices)
    size = {"width": video.width, "height": video.height}
    names, tracks = [], dict[int, Entry]()
    for place, (frame, picture) in enumerate(selection.pictured(part)):
        if frame.tracks.shape != (video.height, video.width):
            raise UsageError(f"the frames of {video.name} differ in size, which ytvis cannot hold; use --format coco")
        names.append(f"{video.name}/{frame.stem}.{selection.options.images}")
        save_picture(folder / "JPEGImages" / names[-1], picture)
        image = frame.tracks.image()
        for extent in frame.tracks.extents():
            if extent.label not in tracks:
                lists = {name: [None] * length for name in ("segmentations", "bboxes", "areas")}
                class_id = part.tracks[extent.label].class_id
                tracks[extent.label] = {"id": extent.label, "category_id": class_id, "iscrowd": 0, **size, **lists}
            tracks[extent.label]["segmentations"][place] = column_runs(image, extent)
            tracks[extent.label]["bboxes"][place] = corner_and_size(extent)
            tracks[extent.label]["areas"][place] = extent.area
    return {**size, "length": length, "file_names": names}, list(tracks.values())


def write(selection: Selection, folder: Path) -> None:
    videos, annotations, splits = [], [], {}
    for number, (part, (video, tracks)) in enumerate(selection.each(partial(_write_video, selection), folder), 1):
        videos.append({"id": number, **video})
        annotations += [{"video_id": number, **track} for track in tracks]
        splits[number] = part.split
    write_annotations(selection, folder, {"videos": videos, "annotations": annotations}, splits)
