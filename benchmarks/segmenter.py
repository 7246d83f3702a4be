"""The segmenter's figures in docs/accuracy.md, through the whole pipeline.

    python benchmarks/segmenter.py DATA WORK [--preset accurate] [--precision int8] [PART...]

WORK is the work folder of `ovood train`. It holds a prompt, a decoder and a fusion for each fold,
and every frame here gets those that have seen neither it nor, if any is pasted, its objects.
"""

import argparse
import json
import math
import shutil
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import occlusions

from bag_tools.scoring.pixels import PixelAccumulator
from bag_tools.scoring.quick import rank
from bag_tools.scoring.ranking import COCO
from bag_tools.training import examples
from bag_tools.training.segmenter import backgrounds
from bag_tools.training.segmenter.objects import real_cut_outs
from bag_tools.training.segmenter.recipe import LEFT_OUT, Recipe, Training
from bag_tools.training.segmenter.trials import truth_with, whole_canvas
from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.frames import Fault
from ovood_ros.heads.weights import load_learned
from ovood_ros.segmenter.weights import read_segmenter

SMALL_PX, SMALL_PER_FRAME = (12, 20), 3
PARTS = ("ordinary", "labelled", "small", "hidden")
RATE = 0.04


def figures(pairs, threshold):
    """For pairs of truth and result."""
    ranking = rank([truth for truth, _ in pairs], [result.ranked for _, result in pairs])
    curve = ranking.tradeoff
    row = curve.at_threshold(threshold)
    values = {
        "frames": len(pairs),
        "objects": sum(len(truth.hazards_xyxy) for truth, _ in pairs),
        "AP": ranking.average_precision(COCO),
        "AP50": ranking.average_precision([50]),
        "found": curve.recalls[row],
        "false alarms": curve.false_alarms_per_frame[row],
        "obscured": np.mean([Fault.OBSCURED in result.faults for _, result in pairs]),
        "untrusted": np.mean([not result.trusted for _, result in pairs]),
    }
    return {name: round(float(value), 3) for name, value in values.items() if not math.isnan(value)}


class Study:
    def __init__(self, data, work, config, choose_threshold):
        self.data, self.choose_threshold = data, choose_threshold
        self.work, self.config, self.pipeline = work, config, Pipeline(config)
        roads = examples.read_roads(Path(examples.__file__).with_name("roads.yaml"))
        self.obstacles = examples.labelled(data / "dataset_ObstacleTrack", roads)
        self.anomalies = examples.labelled(data / "RoadAnomaly_jpg", roads)
        self.camvid = examples.labelled(data / "camvid", {})
        streets = backgrounds.streets(data / "streets", self.pipeline, work / "labels")
        self.streets = [frame for frame in streets if frame.fold == LEFT_OUT]

    def folds(self):
        """Each fold, with the pipeline that has not seen it."""
        for fold in range(examples.FOLDS):
            weights = read_segmenter(str(self.work / f"segmenter_without_{fold}.safetensors"))
            self.pipeline.segmenter.weights = weights
            self.pipeline.segmenter.network.use_decoder(weights.decoder)
            prompt = str(self.work / f"prompt_without_{fold}.safetensors")
            learned = [load_learned(prompt, self.pipeline.detector)]
            yield fold, self.pipeline.variant(self.config, learned)

    def streets_of(self, fold):
        """The fusion's folds are runs of each origin's left-out streets."""
        for origin in dict.fromkeys(frame.origin for frame in self.streets):
            own = [frame for frame in self.streets if frame.origin == origin]
            yield from (f for row, f in enumerate(own) if row * examples.FOLDS // len(own) == fold)

    def labelled(self):
        pairs, pixels = defaultdict(list), {}
        for fold, pipeline in self.folds():
            for example in (e for e in self.obstacles + self.anomalies if e.fold == fold):
                result, truth = pipeline(example.rgb()), example.truth()
                pairs[example.origin].append((truth, replace(result, anomaly_map=None)))
                pixels.setdefault(example.origin, PixelAccumulator(example.origin))
                pixels[example.origin].add(result.anomaly_map, truth)
        for origin, own in pairs.items():
            print(origin, figures(own, self.config.threshold), pixels[origin].figures())

    def ordinary(self):
        pairs = defaultdict(list)
        for fold, pipeline in self.folds():
            frames = [("CamVid", e.rgb, e.truth()) for e in self.camvid if e.fold == fold]
            for frame in self.streets_of(fold):
                name = "streets by night" if "night" in frame.origin else "streets by day"
                frames.append((name, frame.rgb, truth_with(np.zeros((0, 4)), frame.unsure_xyxy)))
            for name, rgb, truth in frames:
                pairs[name].append((truth, replace(pipeline(rgb()), anomaly_map=None)))
        pairs["all"] = [pair for own in pairs.values() for pair in own]
        if self.choose_threshold:
            curve = rank([t for t, _ in pairs["all"]], [r.ranked for _, r in pairs["all"]]).tradeoff
            threshold = math.ceil(100 * curve.thresholds[curve.at_rate(RATE) + 1]) / 100
            self.config = changed(self.config, {"threshold": threshold})
            print("threshold", threshold)
        for name, own in pairs.items():
            print(name, figures(own, self.config.threshold))

    def small(self):
        """Real objects stand where their size in the picture makes them 0.2 to 0.8 m large."""
        real = backgrounds.labelled_frames(self.obstacles, self.pipeline, self.work / "labels")
        random, pairs = np.random.default_rng(0), []
        for fold, pipeline in self.folds():
            sprites = [s for frame in real if frame.fold == fold for s in real_cut_outs(frame)]
            for frame in list(self.streets_of(fold))[::2]:
                canvas = whole_canvas(frame, random)
                for _ in range(200):
                    if len(canvas.boxes) < SMALL_PER_FRAME and (spot := canvas.spot(random)):
                        paste_small(canvas, sprites[random.integers(len(sprites))], spot, random)
                if canvas.boxes:
                    truth = truth_with(np.array(canvas.boxes), frame.unsure_xyxy)
                    result = pipeline(canvas.rgb.clip(0, 255).astype(np.uint8))
                    pairs.append((truth, replace(result, anomaly_map=None)))
        print("small objects", figures(pairs, self.config.threshold))

    def hidden(self):
        """An occluder covers a frame's first obstacle. Fog and bad exposure cover all of it."""
        kinds = "mud", "wiper", "glare", "fog", "overexposed", "night"
        random, outcomes = np.random.default_rng(0), defaultdict(list)
        for fold, pipeline in self.folds():
            for example in (e for e in self.obstacles if e.fold == fold):
                for kind in kinds if len(boxes := example.truth().hazards_xyxy) else ():
                    result = pipeline(getattr(occlusions, kind)(example.rgb(), boxes[0], random))
                    outcomes[kind].append(
                        (result.trusted and not len(result.hazards), result.trusted)
                    )
        for kind, own in outcomes.items():
            clear, trusted = np.sum(own, axis=0)
            print(f"{kind}: of {len(own)} frames, {clear} called clear and {trusted} trusted")

    def unseen(self):
        """Repeats the later steps of the training, with each whole set as a fold."""
        sets = [replace(e, fold=0) for e in self.obstacles] + [
            replace(e, fold=1) for e in self.anomalies
        ]
        batches, variations, seed = json.loads((self.work / "inputs.json").read_text())[
            "the options"
        ]
        if not (work := self.work / "unseen").exists():
            shutil.copytree(self.work / "labels", work / "labels")
            shutil.copy(self.work / "decoder.pt", work)
        folders = self.data / "streets", self.data / "cutouts"
        recipe = Recipe(*folders, sets, self.camvid, batches, variations, RATE, seed)
        print(Training(recipe, self.config, work, lambda items, title: items).run().report)


def paste_small(canvas, sprite, spot, random):
    """Plain alpha blending, with the brightness of the road around it and no shadow."""
    size_px = random.uniform(*SMALL_PX)
    shape = np.array(sprite.shape[1::-1])
    width, height = np.maximum(shape * size_px / np.sqrt(shape.prod()), 2).round().astype(int)
    box = x1, y1, x2, y2 = spot[0], spot[1] - height, spot[0] + width, spot[1]
    area = canvas.rgb[max(y1, 0) : y2, x1:x2]
    plausible = 0.2 < size_px / canvas.px_per_m(spot[1]) < 0.8
    if plausible and area.shape[:2] == (height, width) and canvas.is_free(box):
        light = np.clip(canvas.brightness(box).mean() / 140, 0.35, 1.1)
        alpha = sprite[..., 3:] / 255
        weighted = np.dstack([light * sprite[..., :3] * alpha, alpha])
        small = cv2.resize(weighted, (width, height), interpolation=cv2.INTER_AREA)
        area[:] = area * (1 - small[..., 3:]) + small[..., :3]
        canvas.boxes.append(box)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join([*PARTS, "unseen"]))
    parser.add_argument("--preset", default="default")
    parser.add_argument("--precision", default="auto")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--choose-threshold", action="store_true", help="on the ordinary frames")
    options = parser.parse_intermixed_args()
    settings = [f"precision={options.precision}", *options.set]
    study = Study(
        options.data,
        options.work,
        load_config(options.preset, None, settings),
        options.choose_threshold,
    )
    for part in options.parts:
        getattr(study, part)()
