"""Runs a fit that starts from a learned prompt: observe, learn, and check."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from bag_tools.training.examples import Example
from bag_tools.training.feature_cache import Progress
from bag_tools.training.tuning import check
from bag_tools.training.tuning.adaptation import adapt_decoder
from bag_tools.training.tuning.corrections import fit_corrections
from bag_tools.training.tuning.inputs import Inputs
from bag_tools.training.tuning.observations import Observation, observe, pasted, with_road
from bag_tools.training.tuning.starting import fitting_config
from bag_tools.training.tuning.targets import targets_of
from ovood_ros.config import Config
from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.errors import ConfigError
from ovood_ros.heads.weights import SHIPPED, AdaptedDecoder, LearnedPrompt, load_learned
from ovood_ros.pipeline import Pipeline
from ovood_ros.scorers.rescoring import corrected
from ovood_ros.segmenter.weights import digest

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

    def correct(self, inputs: Inputs) -> Tuned:
        """Learns from labels."""
        frames = self._observe(inputs.fitted, "reading")
        examples = pasted(frames, ANCHOR_FRAMES, self._random, self._progress, "pasting obstacles")
        anchors = [observe(example, self._pipeline) for example in examples]
        threshold = self._threshold
        new = fit_corrections(targets_of(frames, anchors, threshold), threshold)

        def afterwards(frame: Observation) -> Observation:
            found = frame.candidates
            gain = corrected(found.raw_scores, frame.descriptors, new) / found.raw_scores
            return replace(frame, after=replace(found, scores=found.scores * gain))

        frames = list(map(afterwards, frames))
        figures = [
            check.false_alarms_kept("Your false alarms, published", frames, threshold),
            check.hazards_found("Your hazards, found", frames, threshold),
        ]
        prompt = replace(self._start, corrections=[*self._start.corrections, *new])
        return self._checked(prompt, frames, inputs, figures)

    def adapt(self, inputs: Inputs) -> Tuned:
        """Learns from footage with no labels."""
        start, segmenter = self._start, self._pipeline.segmenter
        if not (segmenter and start.replaces_shipped):
            raise ConfigError("--adapt trains the segmenter, so it needs segmenter.enabled")
        frames = with_road(self._observe(inputs.fitted, "reading"))
        backgrounds = [frame.background for frame in frames]
        decoder = adapt_decoder(segmenter, backgrounds, self._random, self._progress)
        base = start.decoder.base_digest if start.decoder else digest(segmenter.weights.decoder)
        prompt = replace(start, decoder=AdaptedDecoder(decoder.state_dict(), base))
        return self._checked(prompt, frames, inputs, [])

    def _checked(
        self,
        prompt: LearnedPrompt,
        frames: Sequence[Observation],
        inputs: Inputs,
        figures: Sequence[check.Figure],
    ) -> Tuned:
        pipeline, threshold = self._pipeline, self._threshold
        fitted = pipeline.variant(pipeline.config, [prompt])
        plain = self._observe(inputs.left_out, "checking", fitted)
        # Without earlier corrections, so that small losses cannot add up from fit to fit.
        first = pipeline.variant(pipeline.config, [replace(self._start, corrections=())])
        examples = pasted(plain or frames, CHECK_FRAMES, self._random, self._progress, "checking")
        tests = [observe(example, first, fitted) for example in examples]
        figures = [
            *figures,
            check.other_boxes("Left out: boxes on no known hazard", plain, threshold),
            check.hazards_found("Left out: labelled hazards, found", plain, threshold),
        ]
        result = check.Check(
            check.hazards_found("Pasted obstacles, found", tests, threshold), figures, bool(plain)
        )
        seen = [*prompt.seen_frames.get("fit", []), *(f.background.fingerprint for f in frames)]
        prompt = replace(
            prompt,
            seen_frames={**prompt.seen_frames, "fit": list(dict.fromkeys(seen))},
            report={"threshold": threshold, "check": [asdict(own) for own in result.figures]},
        )
        return Tuned(prompt, result)

    def _observe(
        self, examples: Sequence[Example], title: str, fitted: Pipeline | None = None
    ) -> list[Observation]:
        return [observe(own, self._pipeline, fitted) for own in self._progress(examples, title)]
