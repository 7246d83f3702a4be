"""The crops of an image prompt, and the pictures on which the model is shown them."""

from pathlib import Path

import cv2
import numpy as np

from ovood_ros.detections import Floats, Pixels
from ovood_ros.errors import ConfigError, FrameError
from ovood_ros.wire.images import read_image

MAX_CROPS = 64
NO_PICTURES = (".txt", ".md", ".json", ".yaml", ".db", ".ini")

PastedCrop = tuple[Pixels, Floats]
"""A picture, and the crop's box in shares of it, (1, 4)."""


def crop_files(name: str) -> list[Path]:
    """The file, or those of the folder."""
    path = Path(name).expanduser()
    try:
        files = sorted(path.iterdir()) if path.is_dir() else [path]
        if path.is_dir():
            files = [f for f in files if f.name[0] != "." and f.suffix.lower() not in NO_PICTURES]
        if odd := [file for file in files if not file.is_file()]:
            raise ConfigError(f"the crop {odd[0]} does not exist, or is no file")
    except OSError as error:
        raise ConfigError(f"cannot read the crop {path}: {error.strerror}") from None
    if not files:
        raise ConfigError(f"the folder of crops {path} holds no picture")
    return files


def read_crop(path: Path) -> Pixels:
    try:
        rgb = read_image(path)
    except FrameError as error:
        raise ConfigError(f"a crop cannot be used: {error}") from None
    if (rgb == rgb[0, 0]).all():
        raise ConfigError(f"the crop {path} is of one colour, and shows nothing")
    return rgb


def _resized(crop: Pixels, long_px: int) -> Pixels:
    scale = long_px / max(crop.shape[:2])
    size_wh = [max(4, round(side * scale)) for side in crop.shape[1::-1]]
    method = cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(crop, size_wh, interpolation=method), np.uint8)


def _pasted(canvas: Floats, crop: Pixels, centre_xy: tuple[int, int], fade: float) -> PastedCrop:
    """The crop fades out over this share of its sides, or the model would see a signboard."""
    height, width = crop.shape[:2]
    left, top = centre_xy[0] - width // 2, centre_xy[1] - height // 2
    down, across = (
        np.minimum(np.arange(n) + 1, n - np.arange(n)) / max(fade * n, 1) for n in (height, width)
    )
    place = canvas[top : top + height, left : left + width]
    place += np.minimum(down[:, None], across).clip(max=1)[..., None] * (crop - place)
    box = np.divide([[left, top, left + width, top + height]], canvas.shape[1::-1] * 2)
    return canvas.clip(0, 255).astype(np.uint8), box.astype(np.float32)


def near(crop: Pixels, long_px: int) -> PastedCrop:
    """The crop fills a square, the rest of which has the colour of its rim."""
    crop = _resized(crop, long_px)
    rim = np.median(np.concatenate([crop[0], crop[-1], crop[:, 0], crop[:, -1]]), axis=0)
    return _pasted(np.full((long_px, long_px, 3), rim), crop, (long_px // 2, long_px // 2), 0)


def far(crop: Pixels, long_px: int, fade: float) -> PastedCrop:
    """The crop lies on a sketch of a road, as small as the model sees most hazards.

    The sketch is a fixed picture, and stored prompts are calibrated with it, so do not redraw it.
    """
    random, street = np.random.default_rng(0), np.empty((256, 384, 3), np.float32)
    street[:40], street[40:] = (190, 205, 225), (70, 90, 60)
    street[30:110] += cv2.resize(random.normal(0, 25, (20, 96)), (384, 80))[..., None]
    road = np.array([[170, 75], [214, 75], [520, 256], [-136, 256]], np.int32)
    cv2.fillPoly(street, [road], (112, 112, 115))
    for line in ((180, 75), (-20, 256)), ((204, 75), (404, 256)):
        cv2.line(street, *line, (220, 220, 220), 2)
    street += random.normal(0, 4, (256, 384, 1))
    return _pasted(street, _resized(crop, long_px), (200, 170), fade)
