"""From a plan's rows to their figures, and to the best row for each detector."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bag_tools.datasets import Dataset, Sample
from bag_tools.scoring.frame import Judged
from bag_tools.scoring.metrics import Figures, figure_names, group_figures, interval, mean_of
from bag_tools.scoring.ranking import Ranking
from bag_tools.sweep.plan import Plan, Row
from bag_tools.sweep.running import Trial, run_trials
from ovood_ros.config import Config
from ovood_ros.errors import ConfigError, InputError, suggest


@dataclass(frozen=True)
class Line:
    row: Row
    config: Config
    """Of the first subset, where the row has several."""
    frames: list[Judged]
    figures: Figures
    error: str

    @property
    def detector(self) -> str:
        return self.row.detector or self.config.detector.name

    @property
    def prompts(self) -> str:
        if self.row.by_subset:
            subsets = defaultdict(list)
            for subset, prompt in self.row.by_subset.items():
                subsets[prompt].append(subset)
            return "; ".join(f"{', '.join(names)}: {prompt}" for prompt, names in subsets.items())
        keys = [
            f"{key}={value}"
            for key, value in self.row.set.items()
            if (key, value) != ("combine", "mean")
        ]
        return " + ".join(self.config.prompts) + (f" ({', '.join(keys)})" if keys else "")


def sweep(
    plan: Plan,
    dataset: Dataset,
    file: Path | None = None,
    settings: Mapping[str, Any] | None = None,
) -> list[Line]:
    """Rows that share a config share its results. All is checked before a model is loaded."""
    for column in plan.columns:
        if column not in (names := figure_names()):
            raise ConfigError(f"unknown column '{column}'; {suggest(column, names)}")
    trials: dict[str, Trial] = {}
    wanted = []
    for row in plan.all_rows():
        parts = []
        for subset, config in plan.configs(row, file, settings or {}).items():
            trial = trials.setdefault(config.model_dump_json(), Trial(config))
            ids = [sample.id for sample in _samples(dataset, subset)]
            trial.ids.update(ids)
            parts.append((trial, ids))
        wanted.append((row, parts))
    run_trials(list(trials.values()), dataset, plan.protocol)
    return [_line(plan, row, parts) for row, parts in wanted]


def _samples(dataset: Dataset, subset: str) -> list[Sample]:
    samples = [s for s in dataset.samples if s.labelled and s.subset.startswith(subset)]
    if not samples:
        names = ", ".join(sorted({sample.subset for sample in dataset.samples})) or "none"
        raise InputError(f"{dataset.root} has no labelled subset '{subset}'; its subsets: {names}")
    return samples


def _line(plan: Plan, row: Row, parts: Sequence[tuple[Trial, list[str]]]) -> Line:
    config, error = parts[0][0].config, parts[0][0].error
    if error:
        return Line(row, config, [], {}, error)
    frames = [[trial.frames[name] for name in ids] for trial, ids in parts]
    groups = [group_figures(Ranking(part), plan.protocol, seed) for seed, part in enumerate(frames)]
    figures = groups[0].figures if len(groups) == 1 else mean_of(groups)
    return Line(row, config, [frame for part in frames for frame in part], figures, "")


@dataclass(frozen=True)
class Suggestion:
    """Chosen on one half of the frames; its figures are from the other half."""

    line: Line
    ap: float
    interval: tuple[float | None, float | None]
    single: Line
    """The best single prompt on the first half."""
    single_ap: float
    halves: tuple[str, str]


def suggestions(lines: Sequence[Line]) -> list[Suggestion]:
    by_detector = defaultdict(list)
    for line in lines:
        if not line.error and not line.row.by_subset:
            by_detector[line.detector].append(line)
    made = (_suggestion(own) for own in by_detector.values() if len(own) > 1)
    return [suggestion for suggestion in made if suggestion]


def _suggestion(lines: Sequence[Line]) -> Suggestion | None:
    samples = [frame.sample for frame in lines[0].frames]
    subsets = sorted({sample.subset for sample in samples})
    if len(subsets) > 1:  # Frames of one place are too alike to stand on both sides.
        first = [sample.subset in subsets[::2] for sample in samples]
        halves = ", ".join(subsets[::2]), ", ".join(subsets[1::2])
    else:
        first = [row < len(samples) // 2 for row in range(len(samples))]
        halves = f"the first {sum(first)} frames", f"the last {len(first) - sum(first)}"
    has_objects = [not frame.truth.crowd[frame.objects].all() for frame in lines[0].frames]
    if {half for half, has in zip(first, has_objects, strict=True) if has} != {True, False}:
        return None

    def on(line: Line, half: bool) -> Ranking:
        return Ranking(
            [frame for frame, own in zip(line.frames, first, strict=True) if own == half]
        )

    ranked = sorted(lines, key=lambda line: -on(line, True).average_precision())
    if not on(ranked[0], True).average_precision():
        return None
    single = next((line for line in ranked if len(line.config.prompts) == 1), ranked[0])
    held_out = on(ranked[0], False)
    ap, bounds = held_out.average_precision(), interval(held_out.resampled_ap())
    return Suggestion(ranked[0], ap, bounds, single, on(single, False).average_precision(), halves)
