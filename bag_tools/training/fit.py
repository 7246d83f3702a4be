"""`ovood fit --scratch`: encodes the frames once, cross-validates, and trains on all of them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, cast

from bag_tools.training.examples import Example
from bag_tools.training.feature_cache import FeatureCache, Progress, ViewSample, gather
from bag_tools.training.heads import train
from bag_tools.training.validation import (
    THRESHOLD,
    EncodedFrame,
    Evaluated,
    false_alarms_left_out,
    figures,
    offset_for,
)
from ovood_ros.config import Config
from ovood_ros.config.detectors import DETECTORS
from ovood_ros.config.keys import changed
from ovood_ros.detectors.protocol import Detector, EmbeddingDetector
from ovood_ros.errors import ConfigError, InputError
from ovood_ros.heads.vocabulary import shipped_words
from ovood_ros.heads.weights import (
    SHIPPED,
    LearnedPrompt,
    read_learned,
    weights_fingerprint,
)
from ovood_ros.pipeline import Pipeline

MIN_FRAMES = 4
_ANY_FIT = {
    "health.enabled": False,
    "cameras": [],
    "threshold": THRESHOLD,
    "combine": "max",
    "segmenter.enabled": False,
}
_UNFITTED = {"prompts": ["road"], "calibrate": False, "road.source": "none"}
_FITTED = {"prompts": [f"learned:{SHIPPED}"], "calibrate": True, "road.source": "learned"}


class Fitter:
    def __init__(
        self, config: Config, progress: Progress, detector: Detector | None = None
    ) -> None:
        check_embeds(config)
        config = changed(config.model_copy(update={"camera": {}}), {**_ANY_FIT, **_UNFITTED})
        self._progress = progress
        self._plain = Pipeline(config, detector)
        self._fitted_config = changed(config, _FITTED)
        self._detector = cast(EmbeddingDetector, self._plain.detector)
        shipped = read_learned(SHIPPED).suits(self._detector)
        self.guide = self._plain.variant(self._fitted_config) if shipped else None
        """The shipped prompt, if it is for this detector."""

    def gather(self, examples: Sequence[Example], variations: int) -> FeatureCache:
        return gather(self._plain, self.guide, examples, variations, self._progress)

    def learn(self, samples: Sequence[ViewSample], without: Collection[str] = ()) -> LearnedPrompt:
        """Trains a prompt, with no offset yet. `without` keeps kinds of things out of its words."""
        detector, groups = self._detector, shipped_words(without)
        embeddings = [detector.encode_prompts(words).cpu() for words in groups]
        heads = train(samples, embeddings, read_learned(SHIPPED).heads.p)
        return LearnedPrompt(
            heads.to(detector.runtime.device),
            f"{self._fitted_config.detector.name} {detector.revision}",
            weights_fingerprint(detector),
            [word for words in groups for word in words],
        )

    def pipeline(self, learned: LearnedPrompt) -> Pipeline:
        return self._plain.variant(self._fitted_config, [learned])

    def encode_frames(
        self, examples: Sequence[Example], learned: LearnedPrompt
    ) -> list[EncodedFrame]:
        """Encodes the frames for evaluation. This prompt's road estimate places the zoom."""
        pipeline = self.pipeline(learned)
        return [
            EncodedFrame.of(example, pipeline) for example in self._progress(examples, "testing")
        ]

    def evaluate(self, frames: Sequence[EncodedFrame], learned: LearnedPrompt) -> Evaluated:
        pipeline = self.pipeline(learned)
        return [(frame, frame.result(pipeline)) for frame in frames]

    def fit(
        self,
        examples: Sequence[Example],
        cache: FeatureCache,
        quiet: Sequence[Example],
        false_alarms_per_frame: float,
    ) -> LearnedPrompt:
        """Trains the final prompt, and measures it by cross-validation.

        Its threshold is calibrated on the ordinary frames `quiet`, or if there are none, on the
        left-out folds.
        """
        final, rate = self.learn(cache.samples), false_alarms_per_frame
        calibration = self.encode_frames(quiet, final)
        if fitted := [p.example for p in calibration if p.fingerprint in cache.fingerprints]:
            raise InputError(f"{fitted[0].name} is given both to fit on and to set the threshold")
        folds = []
        for fold in self._progress(
            sorted({example.fold for example in examples}), "cross-validating"
        ):
            learned = self.learn([sample for sample in cache.samples if sample.fold != fold])
            left_out = [e for e in examples if e.fold == fold]
            folds.append((learned, self.encode_frames(left_out, learned)))

        measured = self.evaluate(calibration, final) if calibration else self._left_out(folds)
        offset = offset_for(measured, rate)
        for learned, _ in folds:
            own = offset_for(self.evaluate(calibration, learned), rate) if calibration else offset
            learned.heads.hazard.offset.fill_(own)
        final.heads.hazard.offset.fill_(offset)
        report: dict[str, Any] = {
            "false_alarms_per_frame": rate,
            "left_out": by_origin(self._left_out(folds)),
            "threshold_frames": by_origin(self.evaluate(calibration, final)),
            "false_alarms_left_out": false_alarms_left_out(measured, rate),
        }
        seen = {
            "fit": cache.fingerprints,
            "threshold": [frame.fingerprint for frame in calibration],
        }
        return replace(final, seen_frames=seen, report=report)

    def _left_out(self, folds: Sequence[tuple[LearnedPrompt, list[EncodedFrame]]]) -> Evaluated:
        return [pair for learned, frames in folds for pair in self.evaluate(frames, learned)]


def check_embeds(config: Config) -> None:
    if not DETECTORS[config.detector.name].embeds:
        raise ConfigError(f"{config.detector.name} gives no embedding for each box to fit on")


def check_enough(examples: Sequence[Example]) -> None:
    if len(examples) < MIN_FRAMES or len({example.fold for example in examples}) < 2:
        raise InputError(
            f"{len(examples)} frames are too few to fit and cross-validate; "
            f"give at least {MIN_FRAMES} in one input, and better a few dozen"
        )


def by_origin(evaluated: Evaluated) -> dict[str, dict[str, float]]:
    origins = dict.fromkeys(frame.example.origin for frame, _ in evaluated)
    return {
        o: figures([pair for pair in evaluated if pair[0].example.origin == o]) for o in origins
    }
