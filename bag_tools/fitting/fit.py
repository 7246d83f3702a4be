"""The whole fit: features once, a head for each fold to test by, and one on everything to keep."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any, cast

from bag_tools.fitting.examples import Example
from bag_tools.fitting.material import Lesson, Material, Track, gather
from bag_tools.fitting.training import train
from bag_tools.fitting.validation import (
    THRESHOLD,
    Probe,
    Tried,
    false_alarms_left_out,
    figures,
    offset_for,
)
from ovood_ros.config import Config
from ovood_ros.config.keys import changed
from ovood_ros.detectors import DETECTORS
from ovood_ros.detectors.protocol import Detector, EmbeddingDetector
from ovood_ros.errors import ConfigError, InputError
from ovood_ros.pipeline import Pipeline
from ovood_ros.prompts.learned import SHIPPED, SHIPPED_PATH, WITNESS, LearnedPrompt, read_learned
from ovood_ros.prompts.vocabulary import vocabulary

MIN_FRAMES = 4
_ANY_FIT = {"health.enabled": False, "cameras": [], "threshold": THRESHOLD, "combine": "max"}
_UNFITTED = {"prompts": [WITNESS], "calibrate": False, "road.source": "none"}
_FITTED = {"prompts": [f"learned:{SHIPPED}"], "calibrate": True, "road.source": "learned"}


class Fitter:
    def __init__(self, config: Config, track: Track, detector: Detector | None = None) -> None:
        if not DETECTORS[config.detector.name].embeds:
            raise ConfigError(f"{config.detector.name} gives no embedding for each box to fit on")
        config = changed(config.model_copy(update={"camera": {}}), {**_ANY_FIT, **_UNFITTED})
        self._track = track
        self._plain = Pipeline(config, detector)
        self._fitted_config = changed(config, _FITTED)
        self._detector = cast(EmbeddingDetector, self._plain.detector)
        shipped = SHIPPED_PATH.exists() and read_learned(SHIPPED).suits(self._detector)
        self.guide = self._plain.variant(self._fitted_config) if shipped else None
        """The shipped prompt, if it is for this detector."""

    def gather(self, examples: Sequence[Example], variations: int) -> Material:
        return gather(self._plain, self.guide, examples, variations, self._track)

    def learn(self, lessons: Sequence[Lesson], without: Collection[str] = ()) -> LearnedPrompt:
        """A prompt with no offset yet. `without` keeps kinds of things out of its vocabulary."""
        encode = self._detector.encode_prompts
        head = train(lessons, [encode(names).cpu() for names in vocabulary(without)])
        name = f"{self._fitted_config.detector.name} {self._detector.revision}"
        return LearnedPrompt(
            head.to(self._detector.runtime.device), name, encode([WITNESS])[0], {}, {}
        )

    def pipeline(self, learned: LearnedPrompt) -> Pipeline:
        return self._plain.variant(self._fitted_config, [learned])

    def probes(self, examples: Sequence[Example], learned: LearnedPrompt) -> list[Probe]:
        """This prompt's road estimate places the zoom."""
        pipeline = self.pipeline(learned)
        return [Probe.of(example, pipeline) for example in self._track(examples, "testing")]

    def tried(self, probes: Sequence[Probe], learned: LearnedPrompt) -> Tried:
        pipeline = self.pipeline(learned)
        return [(probe, probe.result(pipeline)) for probe in probes]

    def fit(
        self,
        examples: Sequence[Example],
        material: Material,
        quiet: Sequence[Example],
        false_alarms_per_frame: float,
    ) -> LearnedPrompt:
        """The threshold is chosen on `quiet`, or without any on the left-out folds."""
        final, rate = self.learn(material.lessons), false_alarms_per_frame
        gauge = self.probes(quiet, final)
        if fitted := [p.example for p in gauge if p.fingerprint in material.fingerprints]:
            raise InputError(f"{fitted[0].name} is given both to fit on and to set the threshold")
        folds = []
        for fold in self._track(sorted({example.fold for example in examples}), "cross-validating"):
            learned = self.learn([lesson for lesson in material.lessons if lesson.fold != fold])
            left_out = [e for e in examples if e.fold == fold]
            folds.append((learned, self.probes(left_out, learned)))

        measured = self.tried(gauge, final) if gauge else self._left_out(folds)
        offset = offset_for(measured, rate)
        for learned, _ in folds:
            own = offset_for(self.tried(gauge, learned), rate) if gauge else offset
            learned.head.offset.fill_(own)
        final.head.offset.fill_(offset)
        report: dict[str, Any] = {
            "false_alarms_per_frame": rate,
            "left_out": by_origin(self._left_out(folds)),
            "threshold_frames": by_origin(self.tried(gauge, final)),
            "false_alarms_left_out": false_alarms_left_out(measured, rate),
        }
        seen = {"fit": material.fingerprints, "threshold": [probe.fingerprint for probe in gauge]}
        return replace(final, seen_frames=seen, report=report)

    def _left_out(self, folds: Sequence[tuple[LearnedPrompt, list[Probe]]]) -> Tried:
        return [pair for learned, probes in folds for pair in self.tried(probes, learned)]


def check_enough(examples: Sequence[Example]) -> None:
    if len(examples) < MIN_FRAMES or len({example.fold for example in examples}) < 2:
        raise InputError(
            f"{len(examples)} frames are too few to fit and cross-validate; "
            f"give at least {MIN_FRAMES} in one input, and better a few dozen"
        )


def by_origin(tried: Tried) -> dict[str, dict[str, float]]:
    origins = dict.fromkeys(probe.example.origin for probe, _ in tried)
    return {o: figures([pair for pair in tried if pair[0].example.origin == o]) for o in origins}
