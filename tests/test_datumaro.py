"""The CVAT export, read back by Datumaro."""

from pathlib import Path

import numpy as np
from readers import needs_readers, read_with

READER = """
import json
import datumaro
data = datumaro.Dataset.import_from("set/videos/b/annotations.xml", "cvat")
labels = data.categories()[datumaro.AnnotationType.label]
masks = {
    item.id: {labels[each.label].name: each.image.astype(int).tolist() for each in item.annotations} for item in data
}
print(json.dumps(masks))
"""


@needs_readers
def test_datumaro_reads_the_exact_masks_of_cvat(painted, tmp_path):
    painted.rename(1, "<b>犬 & co")
    painted.export("cvat", tmp_path / "set")
    frames = {int(Path(name).name): masks for name, masks in read_with(READER, tmp_path).items()}
    assert sorted(frames) == list(range(12))
    for index, masks in frames.items():
        expected = {entry.name: painted.masks["b"][index] == entry.id for entry in painted.classes}
        assert masks.keys() == {name for name, mask in expected.items() if mask.any()}
        assert all(np.array_equal(mask, expected[name]) for name, mask in masks.items())
