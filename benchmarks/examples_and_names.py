"""What names and image prompts do on real frames: the figures of docs/examples_and_names.md.

Each of 187 frames is encoded once, so this takes a few minutes on a CPU.
"""

import os
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np

from bag_tools.scoring.quick import threshold_at
from bag_tools.training.examples import labelled
from bag_tools.training.validation import EncodedFrame, figures
from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.detections import STEP, UNKNOWN
from ovood_ros.frames import Frame
from ovood_ros.geometry.boxes import areas, iou

DATA = Path(os.environ.get("OVOOD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
KINDS = {"animals": "animal", "cones": "road works equipment"}
GROUPS = {
    "toy dog": [f"validation_{n}" for n in range(1, 6)],
    "watering cans": [f"validation_{n}" for n in range(12, 15)],
    "ball": [f"validation_{n}" for n in range(15, 19)],
    "dog": [f"validation_{n}" for n in range(21, 31)],
    "cones": [f"cones0{n}" for n in range(1, 7)],
}
"""The frames of each kind of object."""
DOGS = ("Seq05VD_f01890", "Seq05VD_f02040")
"""CamVid frames that are not free of hazards."""
WHEEL_FRAME, WHEEL_XYXY = "0006R0_f02670", (438, 237, 477, 285)
"""The wheel of a parked car."""
RATE = 0.05


def encoded_frames(pipeline, *folders):
    return [EncodedFrame.of(e, pipeline) for folder in folders for e in labelled(DATA / folder, {})]


def cut(frame, box, path):
    margin = np.maximum(0.08 * (np.array(box[2:]) - box[:2]), 3)
    (x1, y1), (x2, y2) = (box[:2] - margin).clip(0).astype(int), (box[2:] + margin).astype(int)
    cv2.imwrite(str(path), frame.example.rgb()[y1:y2, x1:x2, ::-1])
    return path


def results(pipeline, frames, **settings):
    variant = pipeline.variant(changed(pipeline.config, settings))
    return [frame.result(variant) for frame in frames]


def names(pipeline, real):
    for start, kind in KINDS.items():
        own = [frame for frame in real if frame.example.name.startswith(start)]
        said = [
            name.split(STEP)[0]
            for frame, result in zip(own, results(pipeline, own), strict=True)
            for name, overlaps in zip(
                result.hazards.names,
                iou(result.hazards.boxes_xyxy, frame.truth.hazards_xyxy),
                strict=True,
            )
            if overlaps.max() >= 0.5
        ]
        print(f"{start}: {said.count(kind)} right, {said.count(UNKNOWN)} unknown of {len(said)}")


def naming_time(pipeline, frame):
    """Times naming after the encoder, since it is far under the timing noise of a whole frame."""
    pairs = [(pipeline.stream(), Frame(frame.example.rgb()))]
    unnamed = pipeline.variant(changed(pipeline.config, {"names": "none"}))
    features = pipeline.encode(pairs)

    def seconds(own, *features):
        start = time.perf_counter()
        own.process(pairs, *features)
        return time.perf_counter() - start

    frame = np.median([seconds(pipeline) for _ in range(9)])
    added = np.median([seconds(pipeline, features) - seconds(unnamed, features) for _ in range(99)])
    print(f"naming adds {1e3 * added:.2f} ms to {1e3 * frame:.0f} ms: {added / frame:.1%}")


def recall(pipeline, own, clear, prompts):
    """Objects found at IoU 0.5, at the threshold that gives RATE on the clear frames."""
    ranked = [r.ranked for r in results(pipeline, [*own, *clear], prompts=prompts)]
    least = threshold_at([frame.truth for frame in clear], ranked[len(own) :], RATE)
    found = [
        (iou(frame.truth.hazards_xyxy, boxes.boxes_xyxy[boxes.scores >= least]) >= 0.5).any(1)
        for frame, boxes in zip(own, ranked, strict=False)
    ]
    return np.concatenate(found)


def examples(pipeline, real, clear, folder):
    """The crop is the largest object of the group's last frame, which is then left out."""
    bases = {"text": ["objects on road"], "learned": ["learned:default"], "nothing": []}
    for group, starts in GROUPS.items():
        *own, last = (p for s in starts for p in real if f"{p.example.name}_".startswith(f"{s}_"))
        boxes = last.truth.hazards_xyxy
        image = f"image:{cut(last, boxes[areas(boxes).argmax()], folder / f'{group}.png')}"
        for name, base in bases.items():
            before = recall(pipeline, own, clear, base).sum() if base else 0
            after = recall(pipeline, own, clear, [*base, image])
            print(f"{group}, beside {name}: {before} -> {after.sum()} of {len(after)}")
        alarms = sum(len(r.hazards) for r in results(pipeline, clear, prompts=[image]))
        print(f"{group} alone at 0.5: {alarms / len(clear):.2f} false alarms a frame")


def background(pipeline, real, clear, folder):
    """Measures a background crop, also at a lower threshold that gives more false alarms."""
    [frame] = (frame for frame in clear if frame.example.name == WHEEL_FRAME)
    others = [other for other in clear if other is not frame]
    for prompts in [], [f"image:{cut(frame, WHEEL_XYXY, folder / 'wheel.png')}:-1"]:
        prompts = ["learned:default", *prompts]
        evaluated = list(zip(real, results(pipeline, real, prompts=prompts), strict=True))
        print(f"{len(prompts) - 1} background crops: {figures(evaluated)}")
        for threshold in 0.5, 0.25:
            found = results(pipeline, others, prompts=prompts, threshold=threshold)
            alarms = [name for result in found for name in result.hazards.names]
            wheels = sum("wheel part" in name for name in alarms)
            print(f"  at {threshold}: {len(alarms)} false alarms, {wheels} named as wheel parts")


def main():
    # A frame keeps no pixels, so the health check would call it blank.
    pipeline = Pipeline(load_config(settings={"health.enabled": False, "segmenter.enabled": False}))
    real = encoded_frames(pipeline, "dataset_ObstacleTrack", "RoadAnomaly_jpg")
    clear = [
        frame for frame in encoded_frames(pipeline, "camvid") if frame.example.name not in DOGS
    ]
    names(pipeline, real)
    naming_time(pipeline, real[0])
    with tempfile.TemporaryDirectory() as folder:
        examples(pipeline, real, clear, Path(folder))
        background(pipeline, real, clear, Path(folder))


if __name__ == "__main__":
    main()
