"""What real footage has and the labelled videos lack: a time stamp, patches of light and the shadows of unseen things."""

import cv2
import numpy as np

SHADOWS = 2
LEAST_TEXTURE = 3  # the mean Laplacian


def _textured_paths(picture, random):
    """On a plain ground nothing tells a sharp shadow from a dark animal."""
    texture = cv2.blur(np.abs(cv2.Laplacian(cv2.blur(picture[..., 1], (3, 3)), cv2.CV_32F)), (15, 15))
    paths = random.uniform(0.1, 0.9, (100, 2, 2)) * picture.shape[1::-1]
    along = np.linspace(paths[:, 0], paths[:, 1], 9).astype(int)
    return paths[texture[along[..., 1], along[..., 0]].min(0) > LEAST_TEXTURE][:SHADOWS]


def with_distractors(pictures, seed):
    random = np.random.default_rng(seed)
    height, width = pictures[0].shape[:2]
    size = np.array([width, height])
    rows, columns = np.indices((height, width), np.float32)
    light, drift = random.uniform(0, 1, 2) * size, random.normal(0, 0.3, 2) * size
    reach, brightness = random.uniform(0.06, 0.2) * width, random.choice([-0.45, 0.45])
    paths, axes = _textured_paths(pictures[0], random), random.uniform(0.03, 0.1, (SHADOWS, 2)) * width
    corner = int(random.uniform(0.02, 0.5) * width), int(random.choice([0.07, 0.96]) * height)
    for index, picture in enumerate(pictures):
        progress = index / len(pictures)
        x, y = light + drift * progress
        gain = 1 + brightness * np.sin(4 * progress) * np.exp(-(((columns - x) ** 2 + (rows - y) ** 2) / reach**2) ** 2)
        shade = np.ones((height, width), np.float32)
        for (start, end), own in zip(paths, axes, strict=False):
            centre = start + (end - start) * progress
            cv2.ellipse(shade, centre.astype(int).tolist(), own.astype(int).tolist(), 30, 0, 360, 0.6, -1)
        changed = np.clip(picture * (gain * cv2.blur(shade, (3, 3)))[..., None], 0, 255).astype(np.uint8)
        stamp = f"12:{7 + index // 60:02d}:{index // 9 % 60:02d}.{37 * index % 100:02d}"
        for colour, thickness in ((0, 3), (255, 1)):
            cv2.putText(changed, stamp, corner, cv2.FONT_HERSHEY_SIMPLEX, height / 600, (colour,) * 3, thickness)
        yield changed
