"""Takes every config of a sweep through the labelled frames, one model at a time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from bag_tools.datasets import Dataset
from bag_tools.fingerprint import SeenFrames, fingerprint
from bag_tools.runs.progress import progress_bar
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.frame import Judged, judge
from bag_tools.scoring.protocol import Protocol
from bag_tools.sources.samples import pictures_of
from bag_tools.sweep.passes import SharedPasses
from ovood_ros.config import Config
from ovood_ros.config.detectors import DETECTORS
from ovood_ros.config.keys import to_flat
from ovood_ros.errors import FrameError, ModelError
from ovood_ros.frames import Fault, Frame, Result
from ovood_ros.pipeline import MODEL_KEYS, Pipeline
from ovood_ros.prompts.parsing import parse_prompts


@dataclass
class Trial:
    """One config on the frames that some row wants it on."""

    config: Config
    ids: set[str] = field(default_factory=set)
    frames: dict[str, Judged] = field(default_factory=dict)
    error: str = ""
    """Why its model could not be had."""


def run_trials(trials: Sequence[Trial], dataset: Dataset, protocol: Protocol) -> None:
    by_model = defaultdict(list)
    for trial in trials:
        flat = to_flat(trial.config)
        model = repr([flat[key] for key in flat if key.startswith(MODEL_KEYS)])
        by_model[model, _zoom_guide(trial.config)].append(trial)
    for group in by_model.values():
        try:
            _run_model(group, dataset, protocol)
        except ModelError as error:
            for trial in group:
                trial.error = str(error)


def _zoom_guide(config: Config) -> tuple[str, ...]:
    """The settings that place the zoom, and so decide what is encoded."""
    estimate, road = "", config.road
    if config.views.zoom and config.learned_feature:
        estimate = next(
            (p.value for p in parse_prompts(config.prompts) if p.kind == "learned"), "default"
        )
    if road.source in ("learned", "none") or not (config.views.zoom or config.segmenter.enabled):
        return (estimate,)
    return estimate, road.source, road.polygon, road.mask_file, road.prompt


def _run_model(trials: Sequence[Trial], dataset: Dataset, protocol: Protocol) -> None:
    name = trials[0].config.detector.name
    first = Pipeline(trials[0].config)
    if not DETECTORS[name].embeds:
        first.detector = SharedPasses(first.detector)
    pipelines = [first.variant(trial.config) for trial in trials]
    seen = [SeenFrames(pipeline.seen_frames) for pipeline in pipelines]
    ids = set().union(*(trial.ids for trial in trials))
    with progress_bar(name) as bar:
        for sample, rgb in bar.track(pictures_of(dataset, ids), len(ids)):
            truth = sample.truth()
            assert truth is not None
            if not isinstance(rgb, FrameError):
                frame, mark = Frame(rgb), fingerprint(rgb)
                features = first.encode([(first.stream(still=True), frame)])
            for trial, pipeline, known in zip(trials, pipelines, seen, strict=True):
                if sample.id not in trial.ids:
                    continue
                result, use = Result(faults=(Fault.UNDECODABLE,)), ""
                if not isinstance(rgb, FrameError):
                    result = pipeline.process([(pipeline.stream(still=True), frame)], features)[0]
                    use = known.use_of(mark)
                record = FrameRecord(dataset.name, 0, sample.id, seen=use, result=result)
                trial.frames[sample.id] = judge(sample, truth, record, protocol)
