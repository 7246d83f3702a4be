"""Do words and crops find what they mean? The figures of docs/prompts.md and of the page on crops.

Each of 200 frames is encoded once, and each prompt runs alone. This takes a few minutes on a CPU.
"""

import os
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import av
import cv2
import numpy as np

from bag_tools.datasets import Truth, open_dataset
from bag_tools.scoring.quick import rank
from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.config.loading import read_yaml
from ovood_ros.frames import Frame, View
from ovood_ros.geometry.boxes import areas, iou
from ovood_ros.geometry.nms import nms
from ovood_ros.heads.weights import read_learned
from ovood_ros.views import FrameFeatures
from ovood_ros.wire.images import read_image

DATA = Path(os.environ.get("OVOOD_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
LABELS = read_yaml(Path(__file__).with_name("words_and_crops.yaml"))
SETTINGS = {"health.enabled": False, "segmenter.enabled": False, "names": "none"}
DOGS = ("Seq05VD_f01890", "Seq05VD_f02040")
"""CamVid frames that are not free of hazards."""
ORDINARY = ["manhole cover", "storm drain", "crosswalk", "traffic sign", "bollard", "fence"]
ABSENT = ["ladder", "cardboard box", "rock", "barrel", "dog", "traffic cone"]
CROPS = {
    "the same object": ["stuffed toy", "umbrella", "watering can", "ball", "dog"],
    "others of its kind": ["cow", "horse", "zebra", "traffic cone"],
    "road works": ["beacon", "barrier"],
}
CROPS_OF_A_KIND, MIN_CROP_PX = 6, 40
STOCK_SCORE, STOCK_MARGIN = 0.1, 0.5
"""A stock box is confident from this score, if no word of the vocabulary leads by this logit."""


@dataclass(frozen=True)
class Scene:
    name: str
    boxes_xyxy: np.ndarray
    kinds: np.ndarray
    rgb: np.ndarray
    features: FrameFeatures
    stock: object
    """The patches of the one square view that the preset `stock` has, or None."""

    def result(self, pipeline):
        return pipeline.process([(pipeline.stream(still=True), Frame(self.rgb))], [self.features])[
            0
        ]

    def found(self, pipeline):
        """For each labelled object, whether a published box matches it."""
        return (iou(self.boxes_xyxy, self.result(pipeline).hazards.boxes_xyxy) >= 0.5).any(axis=1)


def kinds_of(name, count):
    start = name if name.startswith("validation") else name.split("_")[0]
    kinds = {entry: kind for kind, entries in LABELS["kinds"].items() for entry in entries}
    return [kinds.get(f"{start}.{row}", kinds.get(start, "")) for row in range(count)]


def read_scenes(pipeline):
    """The labelled frames, CamVid, the frames with manhole covers and those with road works."""

    def scene(name, rgb, boxes=(), kinds=(), stock=False):
        [features] = pipeline.encode([(pipeline.stream(still=True), Frame(rgb))])
        square = pipeline.detector.encode_views([View.whole(rgb)])[0] if stock else None
        boxes = np.array(boxes, np.float32).reshape(-1, 4)
        return Scene(name, boxes, np.array(kinds), rgb, features, square)

    real = []
    for folder in "dataset_ObstacleTrack", "RoadAnomaly_jpg":
        for sample in open_dataset(DATA / folder).samples:
            boxes = sample.truth().hazards_xyxy
            real.append(
                scene(sample.id, sample.rgb(), boxes, kinds_of(sample.id, len(boxes)), True)
            )
    clear = [
        scene(path.stem, read_image(path), stock=row % 3 == 0)
        for row, path in enumerate(sorted((DATA / "camvid" / "images").iterdir()))
        if path.stem not in DOGS
    ]
    with av.open(str(DATA / "videos" / "dog_on_road.mp4")) as video:
        covers = [
            scene(str(row), frame.to_ndarray(format="rgb24"), boxes)
            for row, frame in enumerate(video.decode(video=0))
            if (boxes := LABELS["manhole covers"].get(row))
        ]
    works = []
    for name, own in LABELS["road works"].items():
        boxes, kinds = zip(*((box, kind) for kind in own for box in own[kind]), strict=True)
        works.append(scene(name, read_image(DATA / f"streets/gtsdb/{name}.jpg"), boxes, kinds))
    return real, clear, covers, works


def asking(pipeline, prompt):
    return pipeline.variant(changed(pipeline.config, {"prompts": [prompt]}))


def boxes_a_frame(pipeline, scenes):
    return np.mean([len(scene.result(pipeline).hazards) for scene in scenes])


def stock_boxes(scene, prompt, vocabulary):
    """The stock model's confident boxes for one encoded prompt, in pixels."""
    patches = scene.stock
    products = patches.embeddings @ prompt, (patches.embeddings @ vocabulary.T).amax(-1)
    own, best = ((cosines + patches.logit_shift) * patches.logit_scale for cosines in products)
    rows = (own.sigmoid() > STOCK_SCORE) & (own > best - STOCK_MARGIN)
    boxes = patches.boxes_xyxy[rows].clamp(0, 1).cpu().numpy() * (scene.rgb.shape[1::-1] * 2)
    return boxes[nms(boxes, own[rows].cpu().numpy(), 0.5)]


def words(pipeline, real, clear, covers):
    kinds = np.concatenate([scene.kinds for scene in real])
    right = wrong = 0
    for word in [*LABELS["kinds"], *ORDINARY, "objects on road"]:
        own = asking(pipeline, word)
        found = np.concatenate([scene.found(own) for scene in real])
        mine = (kinds == word) | (word == "objects on road")
        claims = found[~mine & (kinds != "")].sum()
        right, wrong = right + found[kinds == word].sum(), wrong + claims
        print(f"{word}: {found[mine].sum()} of {mine.sum()} found, {claims} of other kinds claimed")
    print(f"all words: {right} of {(kinds != '').sum()} found, {wrong} of other kinds claimed")

    vocabulary = read_learned("default").heads.vocabulary.embeddings
    vocabulary = vocabulary.to(pipeline.detector.runtime.device)
    for word, prompt in zip(ORDINARY, pipeline.detector.encode_prompts(ORDINARY), strict=True):
        own, squares = asking(pipeline, word), (s for s in (*real, *clear) if s.stock)
        scenes = [replace(s, boxes_xyxy=stock_boxes(s, prompt, vocabulary)) for s in squares]
        found = np.concatenate([s.found(own) for s in scenes if len(s.boxes_xyxy)])
        print(f"{word}: {found.sum()} of stock's {len(found)} confident boxes")

    own = asking(pipeline, "manhole cover")
    print(
        "manhole covers of the clip:", {scene.name: int(scene.found(own).sum()) for scene in covers}
    )
    for word in *ABSENT, "manhole cover":
        print(f"{word}: {boxes_a_frame(asking(pipeline, word), clear):.3f} boxes a CamVid frame")


def crop_figures(pipeline, scenes, kind, clear, folder):
    """Means over several crops: AP50 and recall on the kind's other frames, and false alarms."""
    scenes = [replace(s, boxes_xyxy=s.boxes_xyxy[s.kinds == kind]) for s in scenes]
    scenes, figures = [scene for scene in scenes if len(scene.boxes_xyxy)], []
    for source in scenes:
        box = source.boxes_xyxy[areas(source.boxes_xyxy).argmax()]
        if (size := box[2:] - box[:2]).max() < MIN_CROP_PX or len(figures) == CROPS_OF_A_KIND:
            continue
        margin, path = np.maximum(0.08 * size, 3), folder / f"{kind} {source.name}.png"
        (x1, y1), (x2, y2) = (box[:2] - margin).clip(0).astype(int), (box[2:] + margin).astype(int)
        cv2.imwrite(str(path), source.rgb[y1:y2, x1:x2, ::-1])
        own, others = asking(pipeline, f"image:{path}"), [s for s in scenes if s is not source]
        ranking = rank(
            [Truth.of(s.boxes_xyxy) for s in others], [s.result(own).ranked for s in others]
        )
        recall = ranking.tradeoff.recalls[ranking.tradeoff.at_threshold(0.5)]
        # Each crop sees its own share of the clear frames, which saves most of the time.
        alarms = boxes_a_frame(own, clear[len(figures) :: CROPS_OF_A_KIND])
        figures.append((ranking.average_precision([50]), recall, alarms))
    return np.mean(figures, axis=0)


def crops(pipeline, scenes, clear):
    with tempfile.TemporaryDirectory() as folder:
        for group, kinds in CROPS.items():
            rows = {k: crop_figures(pipeline, scenes, k, clear, Path(folder)) for k in kinds}
            rows[group] = np.mean(list(rows.values()), axis=0)
            for name, (ap, recall, alarms) in rows.items():
                print(
                    f"{name}: AP50 {ap:.2f}, found {recall:.2f}, {alarms:.3f} false alarms a frame"
                )


def main():
    pipeline = Pipeline(load_config(settings=SETTINGS))
    real, clear, covers, works = read_scenes(pipeline)
    words(pipeline, real, clear, covers)
    crops(pipeline, [*real, *works], clear)


if __name__ == "__main__":
    main()
