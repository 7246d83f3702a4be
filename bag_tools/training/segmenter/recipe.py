"""The whole training of a segmenter. Each long step keeps its result in the work folder."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import cast

import torch

from bag_tools.files import atomic
from bag_tools.fingerprint import fingerprint
from bag_tools.folds import LEFT_OUT
from bag_tools.training.examples import Example
from bag_tools.training.feature_cache import Progress
from bag_tools.training.fit import Fitter
from bag_tools.training.segmenter import backgrounds
from bag_tools.training.segmenter.batches import Batches
from bag_tools.training.segmenter.calibration import calibrate
from bag_tools.training.segmenter.decoder_training import Trainer, train
from bag_tools.training.segmenter.detector_folds import fold_prompts
from bag_tools.training.segmenter.objects import Objects
from bag_tools.training.segmenter.trials import LABELLED, Outputs, detect, plan_trials
from ovood_ros.config import Config
from ovood_ros.errors import ConfigError, InputError
from ovood_ros.pipeline import Pipeline
from ovood_ros.runtime.device import choose_runtime
from ovood_ros.segmenter.backbone import Backbone, load_library_model
from ovood_ros.segmenter.decoder import Decoder
from ovood_ros.segmenter.network import Network
from ovood_ros.segmenter.segmenter import segmentation_of, view_maps
from ovood_ros.segmenter.weights import SegmenterWeights, read_segmenter

TUNING_SHARE = 0.2
"""The batches with labelled frames, as a share of those before them."""
MIN_STREETS = 8


@dataclass(frozen=True)
class Recipe:
    streets: Path
    cut_outs: Path
    labelled: Sequence[Example]
    threshold_frames: Sequence[Example]
    batches: int
    variations: int
    """For the detector's prompts, as in `ovood fit`."""
    false_alarms_per_frame: float
    seed: int


@contextmanager
def _half_the_threads() -> Iterator[None]:
    """Making batches and learning from them run side by side, and each gets half of the cores."""
    threads = torch.get_num_threads()
    torch.set_num_threads(max(1, threads // 2))
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class Training:
    def __init__(self, recipe: Recipe, config: Config, work: Path, progress: Progress) -> None:
        self._recipe, self._config, self._work, self._progress = recipe, config, work, progress
        self._shipped = read_segmenter(config.segmenter.weights)
        self._runtime = choose_runtime(config.device, config.precision, config.fast).floating()
        self._fitter = Fitter(config, progress)
        if not self._fitter.guide:
            raise ConfigError("the fusion needs the detector that learned:default was fitted on")
        self._detector: Pipeline = self._fitter.guide
        self._labels = self._detector, work / "labels"
        self._streets = backgrounds.streets(recipe.streets, *self._labels)
        if len(self._streets) < MIN_STREETS or all(s.fold != LEFT_OUT for s in self._streets):
            raise InputError(f"{recipe.streets} needs a folder of {MIN_STREETS} pictures or more")
        self._labelled = backgrounds.labelled_frames(recipe.labelled, *self._labels)
        self._model = load_library_model(config.segmenter.backbone)
        self._claim_work_folder()

    def _claim_work_folder(self) -> None:
        """Stored steps are only of use to a training with the same inputs."""
        recipe, path = self._recipe, self._work / "inputs.json"
        inputs = {
            "the streets": [frame.fingerprint for frame in self._streets],
            "the labelled frames": [frame.fingerprint for frame in self._labelled],
            "the threshold frames": [example.name for example in recipe.threshold_frames],
            "the cut-outs": sorted(file.name for file in recipe.cut_outs.rglob("*")),
            "the options": [recipe.batches, recipe.variations, recipe.seed],
        }
        if not path.exists():
            with atomic(path) as scratch:
                scratch.write_text(json.dumps(inputs))
        earlier = json.loads(path.read_text())
        if changed := [name for name in inputs if inputs[name] != earlier.get(name)]:
            raise InputError(f"{changed[0]} differ from those in {self._work}; give another --work")

    def run(self) -> SegmenterWeights:
        """Also leaves `segmenter_without_FOLD.safetensors` in the work folder, for benchmarks."""
        recipe, rate = self._recipe, self._recipe.false_alarms_per_frame
        outputs = self.outputs()
        fitted = calibrate(outputs, self._shipped.p, self._detector.config, rate, recipe.seed)
        seen = {
            "fit": [frame.fingerprint for frame in (*self._streets, *self._labelled)],
            "threshold": [fingerprint(example.rgb()) for example in recipe.threshold_frames],
        }
        weights = {
            fold: SegmenterWeights(self.decoders[fold], network, fitted.p, seen, fitted.report)
            for fold, network in fitted.networks.items()
            if fold in self.decoders
        }
        for fold in weights.keys() - {None}:
            with atomic(self._work / f"segmenter_without_{fold}.safetensors") as scratch:
                scratch.write_bytes(weights[fold].to_bytes())
        return weights[None]

    @cached_property
    def decoders(self) -> dict[int | None, Decoder]:
        """By the fold of labelled frames that each has not seen; the one under None has seen all.

        One decoder learns from streets alone. Copies of it then learn from labelled frames and
        road works too, while the learning rate falls to 0.
        """
        recipe, runtime, start = self._recipe, self._runtime, self._work / "decoder.pt"
        streets = [frame for frame in self._streets if frame.fold != LEFT_OUT]
        objects = Objects(recipe.cut_outs, range(LEFT_OUT), recipe.seed)
        backbone = Backbone(self._model, runtime)
        first = Batches(streets, objects, backbone, recipe.seed)
        self._train(
            [Trainer(runtime, recipe.seed, start)], first, range(recipe.batches), lambda _: 1
        )

        trainers: dict[int | None, Trainer] = {}
        for fold in (None, *sorted({frame.fold for frame in self._labelled})):
            if not (path := self._work / f"decoder_without_{fold}.pt").exists():
                with atomic(path) as scratch:
                    shutil.copyfile(start, scratch)
            trainers[fold] = Trainer(runtime, recipe.seed, path, fold)
        count = max(1, round(TUNING_SHARE * recipe.batches))
        numbers = range(recipe.batches, recipe.batches + count)
        falling = lambda number: (numbers.stop - number) / count  # noqa: E731
        objects = objects.with_road_works(recipe.seed)
        second = Batches(streets, objects, backbone, recipe.seed, self._labelled)
        self._train(list(trainers.values()), second, numbers, falling)
        return {fold: cast(Decoder, own.averaged.module) for fold, own in trainers.items()}

    def _train(
        self,
        trainers: Sequence[Trainer],
        batches: Batches,
        numbers: range,
        rate: Callable[[int], float],
    ) -> None:
        make = partial(batches.make, device=self._runtime.device)
        with _half_the_threads():
            train(trainers, make, numbers, rate, self._progress)

    def outputs(self) -> list[Outputs]:
        """Runs both models on every trial. A labelled frame gets those that have not seen it."""
        recipe, decoders, p = self._recipe, self.decoders, self._shipped.p.views
        prompts = fold_prompts(
            self._fitter, recipe.labelled, recipe.threshold_frames, recipe.variations, self._work
        )
        streets = [frame for frame in self._streets if frame.fold == LEFT_OUT]
        objects = Objects(recipe.cut_outs, [LEFT_OUT], recipe.seed + 1)
        trials = plan_trials(
            recipe.labelled, streets, recipe.threshold_frames, objects, recipe.seed
        )
        network, outputs = Network(self._model, decoders[None], self._runtime), []
        for fold, decoder in decoders.items():
            network.use_decoder(decoder)
            pipeline = self._detector if fold is None else self._fitter.pipeline(prompts[fold])
            own = [t for t in trials if fold == (t.fold if t.kind == LABELLED else None)]
            for trial in self._progress(own, "testing"):
                rgb, truth = trial.make()
                [views] = view_maps(network, [rgb], [None], self._config.segmenter, p)
                found = detect(trial, rgb, truth, pipeline)
                outputs.append(replace(found, segmentation=segmentation_of(views, p)))
        return outputs
