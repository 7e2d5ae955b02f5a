"""CVAT 1.1 in its per-image layout, the one that keeps masks exactly."""

import json
from functools import partial
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from coseg.export.encoding import corner_and_size, run_lengths, save_picture
from coseg.export.selection import Part, Selection
from coseg.vision.regions import within


def _write_video(selection: Selection, part: Part, folder: Path) -> None:
    folder = (folder / part.split if selection.options.val else folder / "videos") / part.video.name
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    labels = SubElement(SubElement(SubElement(root, "meta"), "task"), "labels")
    for entry in selection.classes.values():
        SubElement(SubElement(labels, "label"), "name").text = entry.name
    for place, (frame, picture) in enumerate(selection.pictured(part)):
        name, tracks = f"{frame.stem}.{selection.options.images}", frame.tracks.image()
        save_picture(folder / "images" / name, picture)
        height, width = map(str, tracks.shape)
        image = SubElement(root, "image", id=str(place), name=name, width=width, height=height)
        for extent in frame.tracks.extents():
            SubElement(
                image,
                "mask",
                dict(zip(("left", "top", "width", "height"), map(str, corner_and_size(extent)), strict=True)),
                label=selection.classes[part.tracks[extent.label].class_id].name,
                occluded="0",
                z_order="0",
                group_id=str(extent.label),
                rle=", ".join(map(str, run_lengths((tracks[within(extent[1:5])] == extent.label).ravel()))),
            )
    indent(root)
    ElementTree(root).write(folder / "annotations.xml", encoding="utf-8", xml_declaration=True)


def write(selection: Selection, folder: Path) -> None:
    list(selection.each(partial(_write_video, selection), folder))
    labels = [{"name": entry.name, "attributes": []} for entry in selection.classes.values()]
    (folder / "labels.json").write_text(json.dumps(labels, indent=1), encoding="ascii")
    selection.notes.append("CVAT has no mask tracks, so a track's id is its masks' group_id")
    selection.notes.append("make a task of each video's images, with the labels in labels.json, then upload its XML")
