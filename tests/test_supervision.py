"""The COCO and YOLO exports, read back by supervision."""

from pathlib import Path

import numpy as np
import pytest
from scenes import iou
from supervision import DetectionDataset


@pytest.mark.parametrize(("kind", "least"), [("coco", 1), ("yolo", 0.9)])
def test_supervision_reads_masks_and_classes(painted, tmp_path, kind, least):
    painted.rename(1, "<b>犬")
    painted.export(kind, root := tmp_path / "set")
    if kind == "coco":
        data = DetectionDataset.from_coco(str(root), str(root / "annotations.json"), force_masks=True)
    else:
        places = (str(root / place) for place in ("images/train", "labels/train", "data.yaml"))
        data = DetectionDataset.from_yolo(*places, force_masks=True)
    assert data.classes == [entry.name for entry in painted.classes] and len(data) == 48
    for path, _, detections in data:
        video, number = (Path(path).parent.name, Path(path).stem) if kind == "coco" else Path(path).stem.split("_")
        expected = painted.masks[video][int(number)]
        assert sorted(detections.class_id + 1) == np.unique(expected[expected > 0]).tolist()
        for _, mask, _, place, *_ in detections:
            assert iou(mask, expected == place + 1) >= least
