"""The figures of docs/accuracy.md: `python benchmarks/accuracy.py DATA`, about half an hour.

DATA holds dataset_ObstacleTrack, RoadAnomaly_jpg, highway_stills and camvid. Every figure of a
fitted head comes from frames whose place or fold was left out of that head's fit.
"""

import sys
from dataclasses import replace
from pathlib import Path

from bag_tools.training import examples
from bag_tools.training.fit import Fitter, by_origin
from bag_tools.training.validation import figures, offset_for
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.heads.weights import read_learned

RATE, VARIATIONS = 0.08, 1200
PRECISIONS = ("bfloat16", "int8", "float32", "float16")
OBSTACLES, ANOMALIES = "RoadObstacle21", "RoadAnomaly"
NOUNS = ["animal", "toy", "box", "bucket", "traffic cone"]
UNFITTED = {"prompts": NOUNS, "calibrate": False, "road.source": "none", "road_users": []}
STEPS = {
    "five nouns, nothing fitted": UNFITTED,
    "the nouns, calibrated": {"prompts": NOUNS},
    "learned, no road users or filter": {"road.source": "none", "road_users": []},
    "learned, no filter": {"road.source": "none"},
    "default": {},
}
# What a head may learn from, what it is tested on, and the names that it may not know.
UNSEEN = {
    "cones": (
        lambda sample: (sample.origin, sample.fold) != (ANOMALIES, 3),
        lambda example: example.name.startswith("cones"),
        ["cone", "traffic drum"],
    ),
    ANOMALIES: (
        lambda sample: sample.origin == OBSTACLES,
        lambda example: example.origin == ANOMALIES,
        ["animal", "cone", "traffic drum", "unusual vehicle", "machine", "farm load"],
    ),
    OBSTACLES: (
        lambda sample: sample.origin == ANOMALIES,
        lambda example: example.origin == OBSTACLES,
        ["toy", "pet", "litter"],
    ),
}


def silently(items, title):
    return items


class Study:
    """Fits a head for each fold once, and measures every table's rows with those heads."""

    def __init__(self, data: Path, cache=None) -> None:
        roads = examples.read_roads(Path(examples.__file__).with_name("roads.yaml"))
        self.labelled = examples.labelled(data / "dataset_ObstacleTrack", roads)
        self.labelled += examples.labelled(data / "RoadAnomaly_jpg", roads)
        self.quiet = examples.labelled(data / "camvid", {})
        self.fitter = fitter = Fitter(load_config(), silently)
        frames = self.labelled + examples.hazard_free(data / "highway_stills", roads)
        self.samples = samples = (cache or fitter.gather(frames, VARIATIONS)).samples
        self.calibration = fitter.encode_frames(self.quiet, fitter.learn(samples))
        self.heads = [self.head(lambda x, k=k: x.fold != k) for k in range(examples.FOLDS)]
        self.folds = self.encoded(fitter)

    def head(self, keep, without=()):
        """Fits a head on the samples that `keep` accepts, and calibrates its threshold."""
        learned = self.fitter.learn(list(filter(keep, self.samples)), without)
        learned.heads.hazard.offset.fill_(
            offset_for(self.fitter.evaluate(self.calibration, learned), RATE)
        )
        return learned

    def encoded(self, fitter):
        return [
            (learned, fitter.encode_frames([e for e in self.labelled if e.fold == fold], learned))
            for fold, learned in enumerate(self.heads)
        ]

    def left_out(self, folds, settings=(), views=slice(None)):
        evaluated = []
        for learned, frames in folds:
            pipeline = self.fitter.pipeline(learned)
            pipeline = pipeline.variant(changed(pipeline.config, dict(settings)), [learned])
            for frame in frames:
                features = frame.features
                features = replace(
                    features, views=features.views[views], features=features.features[views]
                )
                evaluated.append((frame, replace(frame, features=features).result(pipeline)))
        return by_origin(evaluated)

    def precision(self, name):
        """The same heads and thresholds, on features computed in another precision."""
        config = load_config(settings={"device": "cpu", "precision": name})
        fitter = Fitter(config, silently)
        assert fitter.pipeline(self.heads[0]).facts["precision"] == name
        evaluated = [
            p for head, frames in self.encoded(fitter) for p in fitter.evaluate(frames, head)
        ]
        shipped = read_learned("default")
        return by_origin(
            [*evaluated, *fitter.evaluate(fitter.encode_frames(self.quiet, shipped), shipped)]
        )

    def unseen(self, name):
        keep, tested, without = UNSEEN[name]
        learned = self.head(keep, without)
        frames = self.fitter.encode_frames(list(filter(tested, self.labelled)), learned)
        found = figures(self.fitter.evaluate(frames, learned))
        learned.heads.hazard.offset.fill_(0)
        learned.heads.hazard.offset.fill_(
            offset_for(self.fitter.evaluate(self.calibration, learned), 0.1)
        )
        return {**found, "found at 0.1": figures(self.fitter.evaluate(frames, learned))["found"]}


def main(study: Study) -> None:
    for name, settings in STEPS.items():
        print(name, study.left_out(study.folds, settings), flush=True)
    print("no zoom", study.left_out(study.folds, views=slice(1)), flush=True)
    for name in UNSEEN:
        print("unseen:", name, study.unseen(name), flush=True)
    for name in PRECISIONS:
        print(name, study.precision(name), flush=True)


if __name__ == "__main__":
    main(Study(Path(sys.argv[1])))
