"""The whole frames on which the fusion is fitted and tested. No model has been trained on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bag_tools.datasets import Truth
from bag_tools.folds import FOLDS
from bag_tools.training.examples import Example
from bag_tools.training.segmenter import pasting
from bag_tools.training.segmenter.backgrounds import Background
from bag_tools.training.segmenter.bonnets import add_bonnet
from bag_tools.training.segmenter.canvas import Canvas
from bag_tools.training.segmenter.objects import Objects
from bag_tools.training.segmenter.synthesis import through_a_camera
from ovood_ros.detections import Findings, Floats, Pixels
from ovood_ros.errors import ModelError
from ovood_ros.frames import Frame, Road, Segmentation
from ovood_ros.pipeline import Pipeline

LABELLED, STREET, PASTED, THRESHOLD_ONLY = "labelled", "street", "pasted", "threshold"


@dataclass(frozen=True)
class Trial:
    kind: str
    origin: str
    fold: int
    """Of the fusion's cross-validation. For a labelled frame, also that of the models."""
    make: Callable[[], tuple[Pixels, Truth]]


@dataclass(frozen=True)
class Outputs:
    """What both models make of a trial's frame."""

    kind: str
    origin: str
    fold: int
    truth: Truth
    size_wh: tuple[int, int]
    findings: Findings
    road: Road | None
    segmentation: Segmentation | None = None


def truth_with(hazards_xyxy: Floats, unsure_xyxy: Floats) -> Truth:
    crowd = [False] * len(hazards_xyxy) + [True] * len(unsure_xyxy)
    return Truth.of(np.concatenate([hazards_xyxy, unsure_xyxy]), crowd=crowd)


def _of_example(example: Example) -> tuple[Pixels, Truth]:
    return example.rgb(), replace(example.truth(), load_mask=None)


def _plain(frame: Background) -> tuple[Pixels, Truth]:
    return frame.rgb(), truth_with(np.zeros((0, 4)), frame.unsure_xyxy)


def whole_canvas(frame: Background, random: np.random.Generator) -> Canvas:
    rgb = frame.rgb()
    height, width = rgb.shape[:2]
    return Canvas.of(frame, rgb, (0, 0, width, height), (width, height), random)


def _pasted(frame: Background, objects: Objects, seed: Sequence[int]) -> tuple[Pixels, Truth]:
    random = np.random.default_rng(seed)
    canvas = whole_canvas(frame, random)
    pasting.harmless(canvas, objects, random)
    if (scene := random.random()) < 0.12:
        pasting.huge(canvas, objects, random)
    elif scene < 0.2:
        pasting.spill(canvas, objects, random, herd=False)
    pasting.scatter(canvas, objects, int(random.integers(2, 7)), random)
    if random.random() < 0.3:
        add_bonnet(canvas, random)
    boxes = np.reshape(canvas.boxes, (-1, 4)).clip(0, canvas.road.shape[::-1] * 2)
    areas = [np.s_[y1:y2, x1:x2] for x1, y1, x2, y2 in boxes.astype(int).tolist()]
    visible = np.array([(canvas.anomaly[a] > 0.5 + canvas.unsure[a]).any() for a in areas], bool)
    unsure = np.concatenate([boxes[~visible], frame.unsure_xyxy])
    return through_a_camera(canvas.rgb, random), truth_with(boxes[visible], unsure)


def plan_trials(
    labelled: Sequence[Example],
    streets: Sequence[Background],
    threshold_frames: Sequence[Example],
    objects: Objects,
    seed: int,
) -> list[Trial]:
    """`streets` and `objects` are those that the decoder was not trained on."""
    trials = [
        Trial(kind, example.origin, example.fold, partial(_of_example, example))
        for kind, examples in ((LABELLED, labelled), (THRESHOLD_ONLY, threshold_frames))
        for example in examples
    ]
    for origin in dict.fromkeys(frame.origin for frame in streets):
        own = [frame for frame in streets if frame.origin == origin]
        for row, frame in enumerate(own):
            fold = row * FOLDS // len(own)
            pasted = partial(_pasted, frame, objects, (seed, len(trials)))
            trials.append(Trial(STREET, origin, fold, partial(_plain, frame)))
            trials.append(Trial(PASTED, origin, fold, pasted))
    return trials


def detect(trial: Trial, rgb: Pixels, truth: Truth, pipeline: Pipeline) -> Outputs:
    """The detector's half of the outputs."""
    pair = pipeline.stream(still=True), Frame(rgb)
    findings, road = pipeline.score(pair, pipeline.encode([pair])[0])
    if findings is None:
        raise ModelError(f"the detector's output for a frame of {trial.origin} is not finite")
    return Outputs(trial.kind, trial.origin, trial.fold, truth, pair[1].size_wh, findings, road)
