"""One frame as the `supervision` package has it."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from coseg.errors import CosegError
from coseg.files import Array
from coseg.result.record import Record
from coseg.result.snapshot import Box

if TYPE_CHECKING:
    import supervision


def as_detections(record: Record, boxes: Sequence[Box], tracks: Array) -> supervision.Detections:
    """`tracks` is the frame's (H, W) image of track ids."""
    try:
        import supervision
    except ImportError as error:
        raise CosegError(
            "detections needs the package supervision; install it with `pip install supervision`"
        ) from error
    ids = np.array([box.track for box in boxes], int)
    return supervision.Detections(
        xyxy=np.array([(box.left, box.top, box.right, box.bottom) for box in boxes], np.float32).reshape(-1, 4),
        mask=tracks == ids[:, None, None],
        confidence=np.array([box.confidence for box in boxes], np.float32),
        class_id=np.array([box.class_id for box in boxes], int),
        tracker_id=ids,
        data={"class_name": np.array([record.classes[box.class_id].name for box in boxes], str)},
    )
