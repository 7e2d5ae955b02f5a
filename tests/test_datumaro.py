"""The CVAT export, read back by Datumaro. It pins an older OpenCV, so it runs in an environment of its own."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

PYTHON = os.environ.get("DATUMARO_PYTHON")
READER = """
import json, sys
import datumaro
data = datumaro.Dataset.import_from(sys.argv[1], "cvat")
labels = data.categories()[datumaro.AnnotationType.label]
masks = {
    item.id: {labels[each.label].name: each.image.astype(int).tolist() for each in item.annotations} for item in data
}
print(json.dumps(masks))
"""


@pytest.mark.skipif(not PYTHON, reason="DATUMARO_PYTHON names no Python that has datumaro")
def test_datumaro_reads_the_exact_masks_of_cvat(painted, tmp_path):
    painted.rename(1, "<b>犬 & co")
    painted.export("cvat", tmp_path / "set")
    file = tmp_path / "set" / "videos" / "b" / "annotations.xml"
    done = subprocess.run([PYTHON, "-c", READER, file], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    frames = {int(Path(name).name): masks for name, masks in json.loads(done.stdout).items()}
    assert sorted(frames) == list(range(12))
    for index, masks in frames.items():
        expected = {entry.name: painted.masks["b"][index] == entry.id for entry in painted.classes}
        assert masks.keys() == {name for name, mask in expected.items() if mask.any()}
        assert all(np.array_equal(mask, expected[name]) for name, mask in masks.items())
