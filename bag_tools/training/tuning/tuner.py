"""Runs a fit that starts from a learned prompt: observe, learn, and check."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from bag_tools.training.examples import Example
from bag_tools.training.feature_cache import Progress
from bag_tools.training.tuning import check
from bag_tools.training.tuning.corrections import fit_corrections
from bag_tools.training.tuning.inputs import Inputs
from bag_tools.training.tuning.observations import Observation, observe, pasted
from bag_tools.training.tuning.starting import fitting_config
from bag_tools.training.tuning.targets import targets_of
from ovood_ros.config import Config
from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.heads.correction import Correction
from ovood_ros.heads.weights import SHIPPED, LearnedPrompt, load_learned
from ovood_ros.pipeline import Pipeline
from ovood_ros.scorers.rescoring import corrected

ANCHOR_FRAMES, CHECK_FRAMES = 24, 30
"""How many frames get obstacles: to hold the fit back, and to check it."""


@dataclass(frozen=True)
class Tuned:
    prompt: LearnedPrompt
    check: check.Check


class Tuner:
    def __init__(
        self, config: Config, start: str, detector: EmbeddingDetector, progress: Progress
    ) -> None:
        """`start` names the learned prompt to start from."""
        self._pipeline, self._progress = Pipeline(fitting_config(config, start), detector), progress
        self._threshold, self._random = config.threshold, np.random.default_rng(0)
        self._start = load_learned(start, detector)
        if start == SHIPPED:
            self._start = replace(self._start, replaces_shipped=True)

    def fit(self, inputs: Inputs) -> Tuned:
        threshold = self._threshold
        frames = self._observe(inputs.fitted, "reading")
        examples = pasted(frames, ANCHOR_FRAMES, self._random, self._progress, "pasting obstacles")
        anchors = [observe(example, self._pipeline) for example in examples]
        new = fit_corrections(targets_of(frames, anchors, threshold), threshold)
        prompt = replace(self._start, corrections=[*self._start.corrections, *new])
        result = self._check(prompt, [_corrected(frame, new) for frame in frames], inputs.left_out)
        seen = [*prompt.seen_frames.get("fit", []), *(f.background.fingerprint for f in frames)]
        prompt = replace(
            prompt,
            seen_frames={**prompt.seen_frames, "fit": list(dict.fromkeys(seen))},
            report={"threshold": threshold, "check": [asdict(own) for own in result.figures]},
        )
        return Tuned(prompt, result)

    def _check(
        self, prompt: LearnedPrompt, frames: Sequence[Observation], left_out: Sequence[Example]
    ) -> check.Check:
        pipeline, threshold = self._pipeline, self._threshold
        fitted = pipeline.variant(pipeline.config, [prompt])
        plain = self._observe(left_out, "checking", fitted)
        # Without earlier corrections, so that small losses cannot add up from fit to fit.
        first = pipeline.variant(pipeline.config, [replace(prompt, corrections=())])
        examples = pasted(plain or frames, CHECK_FRAMES, self._random, self._progress, "checking")
        tests = [observe(example, first, fitted) for example in examples]
        return check.Check(
            check.false_alarms_kept("Your false alarms, published", frames, threshold),
            check.hazards_found("Your hazards, found", frames, threshold),
            [
                check.other_boxes("Left out: boxes on no known hazard", plain, threshold),
                check.hazards_found("Left out: labelled hazards, found", plain, threshold),
            ],
            check.hazards_found("Pasted obstacles, found", tests, threshold),
            left_out=bool(plain),
        )

    def _observe(
        self, examples: Sequence[Example], title: str, fitted: Pipeline | None = None
    ) -> list[Observation]:
        return [observe(own, self._pipeline, fitted) for own in self._progress(examples, title)]


def _corrected(frame: Observation, corrections: Sequence[Correction]) -> Observation:
    """With its `after`, which needs no second run of the models."""
    found = frame.candidates
    gain = corrected(found.raw_scores, frame.descriptors, corrections) / found.raw_scores
    return replace(frame, after=replace(found, scores=found.scores * gain))
