"""What real footage has and the labelled videos lack: time stamps, patches of light, stray shadows, tiny animals."""

import cv2
import numpy as np

SHADOWS, CRITTERS = 2, 4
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
        gain = 1 + brightness * np.sin(4 * progress) * np.exp(
            -((((columns - x) ** 2 + (rows - y) ** 2) / reach**2) ** 2)
        )
        shade = np.ones((height, width), np.float32)
        for (start, end), own in zip(paths, axes, strict=False):
            centre = start + (end - start) * progress
            cv2.ellipse(shade, centre.astype(int).tolist(), own.astype(int).tolist(), 30, 0, 360, 0.6, -1)
        changed = np.clip(picture * (gain * cv2.blur(shade, (3, 3)))[..., None], 0, 255).astype(np.uint8)
        stamp = f"12:{7 + index // 60:02d}:{index // 9 % 60:02d}.{37 * index % 100:02d}"
        for colour, thickness in ((0, 3), (255, 1)):
            cv2.putText(changed, stamp, corner, cv2.FONT_HERSHEY_SIMPLEX, height / 600, (colour,) * 3, thickness)
        yield changed


def critter_masks(shape, frames, seed):
    """(frames, H, W), with each small animal's number. They wander, and move their legs."""
    random, masks = np.random.default_rng(seed), np.zeros((frames, *shape), np.uint8)
    for number in range(1, CRITTERS + 1):
        size, legs = random.uniform(2, 6), random.choice([0, 6])
        headings = random.uniform(0, 7) + random.normal(0, 0.15, frames).cumsum()
        ahead = np.column_stack([np.cos(headings), np.sin(headings)])
        path = random.uniform(0.2, 0.8, 2) * shape[::-1] + ahead.cumsum(0) * size * random.uniform(0.15, 0.8)
        for mask, centre, heading in zip(masks, path, headings, strict=True):
            middle = centre.astype(int).tolist()
            cv2.ellipse(mask, middle, (round(size), round(0.6 * size)), np.degrees(heading), 0, 360, number, -1)
            for angle in heading + np.arange(legs) + random.normal(0, 0.3, legs):
                foot = centre + 2 * size * np.array([np.cos(angle), np.sin(angle)])
                cv2.line(mask, middle, foot.astype(int).tolist(), number)
    return masks


def with_critters(pictures, masks, seed):
    """Each is darker or lighter than the ground, some of them faintly."""
    random = np.random.default_rng(seed)
    levels = np.append(0, random.choice([-1, -1, 1], CRITTERS) * random.uniform(30, 90, CRITTERS)).astype(np.float32)
    for picture, mask in zip(pictures, masks, strict=True):
        cover = cv2.GaussianBlur((mask > 0).astype(np.float32), (3, 3), 0.6)[..., None]
        coat = cv2.blur(picture, (15, 15)) + levels[cv2.dilate(mask, np.ones((3, 3), np.uint8))][..., None]
        yield np.clip(picture + cover * (coat - picture), 0, 255).astype(np.uint8)
