"""Draws the pictures in docs/images from the synthetic drive: `python docs/make_images.py`."""

from pathlib import Path

import cv2

from bag_tools.synthetic.rendering import frames
from bag_tools.synthetic.scenarios import DEMO
from ovood_ros import Pipeline
from ovood_ros.drawing import annotate_result, draw_box
from ovood_ros.frames import Frame
from ovood_ros.wire.images import encode_jpeg

IMAGES = Path(__file__).with_name("images")
HORIZON = round(DEMO.calibration.centre_xy[1])
VIEW_COLOUR = (110, 60, 190)
MISSING_YUV = (0, 135, 0)
"""The RGB colour that zeros in a YUV image decode to."""


def save(name, rgb):
    small = cv2.resize(rgb, (960, 540), interpolation=cv2.INTER_AREA)
    (IMAGES / name).write_bytes(encode_jpeg(small, 80))


def main():
    drive = list(frames(DEMO))
    far, near = drive[0][0], drive[-1][0]
    pipeline = Pipeline("default")
    IMAGES.mkdir(exist_ok=True)

    stream = pipeline.stream()
    for rgb, at in drive:
        frame = Frame(rgb, at.stamp_ns, at.calibration, mount=at.mount, odometry=at.odometry)
        [result] = pipeline.process([(stream, frame)])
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
