"""Draws the pictures in docs/images from the synthetic drive: `python docs/make_images.py`."""

import tempfile
from pathlib import Path

import cv2

from bag_tools.synthetic.country import CAMERA_HEIGHT_M, FOCAL_PX, HEIGHT, HORIZON, WIDTH, write_drive
from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.drawing import annotate_result, draw_box
from ovood_ros.frames import Frame
from ovood_ros.geometry.camera import Calibration
from ovood_ros.wire.images import encode_jpeg, read_image

IMAGES = Path(__file__).with_name("images")
CALIBRATION = Calibration((WIDTH, HEIGHT), (FOCAL_PX, FOCAL_PX), (WIDTH / 2, HORIZON))
INTERVAL_NS = 100_000_000
VIEW_COLOUR = (110, 60, 190)
MISSING_YUV = (0, 135, 0)
"""The RGB colour that zeros in a YUV image decode to."""


def save(name, rgb):
    small = cv2.resize(rgb, (960, 540), interpolation=cv2.INTER_AREA)
    (IMAGES / name).write_bytes(encode_jpeg(small, 80))


def main():
    with tempfile.TemporaryDirectory() as folder:
        write_drive(Path(folder), frames=12)
        frames = [read_image(path) for path in sorted(Path(folder, "images").iterdir())]
    far, near = frames[0], frames[-1]
    pipeline = Pipeline(load_config(settings={"mount.height_m": CAMERA_HEIGHT_M}))
    IMAGES.mkdir(exist_ok=True)

    stream = pipeline.stream()
    for index, rgb in enumerate(frames):
        [result] = pipeline.process([(stream, Frame(rgb, index * INTERVAL_NS, CALIBRATION))])
    save("hazards.jpg", annotate_result(near, result, max_width_px=960))

    torn = far.copy()
    torn[HORIZON + 30 : HORIZON + 200] = MISSING_YUV
    save("untrusted.jpg", annotate_result(torn, pipeline(torn), max_width_px=960))

    [features] = pipeline.encode([(pipeline.stream(still=True), Frame(far))])
    views = far.copy()
    for placed in features.views[1:]:
        draw_box(views, placed.view.region_xyxy, VIEW_COLOUR, "zoomed view")
    save("views.jpg", views)


if __name__ == "__main__":
    main()
