"""`ovood fit`."""

import json
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bag_tools.cli.options import ConfigFile, Preset, Settings, load, require_torch, without_bundle

if TYPE_CHECKING:
    from bag_tools.training.examples import Example
    from bag_tools.training.feature_cache import Progress
    from bag_tools.training.tuning.check import Check
    from ovood_ros.config import Config
    from ovood_ros.detectors.protocol import Detector
    from ovood_ros.heads.weights import LearnedPrompt

Data = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Runs with verdicts, or labelled datasets.")
]
Scratch = Annotated[
    bool,
    typer.Option("--scratch", help="Start from nothing. It needs dozens of labelled frames."),
]
Out = Annotated[Path, typer.Option("--out", metavar="FILE", help="The new .safetensors file.")]
Negatives = Annotated[
    list[Path] | None,
    typer.Option("--negatives", metavar="SOURCE", help="Footage with no hazard. May be repeated."),
]
ThresholdOn = Annotated[
    list[Path] | None,
    typer.Option(
        "--threshold-on",
        metavar="SOURCE",
        help="Ordinary footage on which only the threshold is chosen. May be repeated.",
    ),
]
FalseAlarms = Annotated[
    float,
    typer.Option(
        "--false-alarms", min=0, max=10, help="False alarms a frame, at the threshold of 0.5."
    ),
]
Roads = Annotated[
    Path | None,
    typer.Option("--roads", metavar="FILE", help="YAML: a road polygon for a frame's name."),
]
Variations = Annotated[
    int,
    typer.Option("--variations", min=0, max=10_000, help="Views to make up from the frames."),
]


@dataclass(frozen=True)
class _ScratchOptions:
    threshold_on: Sequence[Path] = ()
    false_alarms: float = 0.1
    roads: Path | None = None
    variations: int = 1200


def command(
    data: Data,
    out: Out,
    negatives: Negatives = None,
    scratch: Scratch = False,
    threshold_on: ThresholdOn = None,
    false_alarms: FalseAlarms = _ScratchOptions.false_alarms,
    roads: Roads = None,
    variations: Variations = _ScratchOptions.variations,
    preset: Preset = "",
    config: ConfigFile = None,
    settings: Settings = None,
) -> None:
    """Teach the default from verdicts or labels, and check that it is no worse.

    Without --preset and --config, a run's own config is used. --threshold-on, --false-alarms,
    --roads and --variations are for --scratch.
    """
    require_torch("fit")
    from bag_tools.files import atomic
    from bag_tools.training.tuning.starting import config_of_runs
    from ovood_ros.errors import InputError

    if out.exists():
        raise InputError(f"{out} exists already")
    if not (preset or config or scratch):
        config = config_of_runs(data)
    resolved = without_bundle(load(preset or "default", config, settings))
    options = _ScratchOptions(tuple(threshold_on or ()), false_alarms, roads, variations)
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic(out) as unfinished:
        if scratch:
            learned, beside = _from_scratch(resolved, data, negatives or [], options), list[str]()
        else:
            learned, beside = _tuned(resolved, data, negatives or [], options)
        unfinished.write_bytes(learned.to_bytes())
    threshold = learned.report.get("threshold", 0.5)
    # An absolute path also holds for a node or a later fit that reads the new run's config.
    prompts = json.dumps([f"learned:{out.absolute()}", *beside], ensure_ascii=False)
    setting = shlex.quote(f"prompts={prompts}")
    typer.echo(f"Use it with --set {setting} at the threshold of {threshold:g}.")


def _tuned(
    config: "Config", data: Sequence[Path], negatives: Sequence[Path], options: _ScratchOptions
) -> tuple["LearnedPrompt", list[str]]:
    """Also returns the config's prompts that are to stay beside the new one."""
    from bag_tools.training.tuning.inputs import labelled_inputs
    from bag_tools.training.tuning.starting import detector_of, prompts_beside, starting_prompt
    from bag_tools.training.tuning.tuner import Tuner

    inputs = labelled_inputs(data, negatives)
    detector = detector_of(config)
    if not (start := starting_prompt(config, detector)):
        typer.echo("No learned prompt suits this detector, so the fit starts from nothing.")
        return _from_scratch(config, data, negatives, options, detector), []
    if options != _ScratchOptions():
        unused = "--threshold-on, --false-alarms, --roads and --variations"
        typer.echo(f"{unused} count only with --scratch", err=True)
    if inputs.skipped:
        typer.echo(
            f"{inputs.skipped} frames with verdicts are over the limit, and unused", err=True
        )
    typer.echo(f"The fit starts from learned:{start}.")
    with progress_steps() as progress:
        tuned = Tuner(config, start, detector, progress).fit(inputs)
    _print_check(tuned.check)
    tuned.check.require_passed()
    return tuned.prompt, prompts_beside(config, start)


def _print_check(check: "Check") -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table("", "before", "after", "of", caption="Boxes; a track has one in each frame.")
    for figure in check.figures:
        counts = (
            f"{count}" if figure.unit else f"{count} ({count / figure.of:.0%})"
            for count in (figure.before, figure.after)
        )
        table.add_row(figure.title, *counts, f"{figure.of} {figure.unit}".strip())
    Console().print(table)
    for remark in check.remarks():
        typer.echo(remark)


def _from_scratch(
    config: "Config",
    data: Sequence[Path],
    negatives: Sequence[Path],
    options: _ScratchOptions,
    detector: "Detector | None" = None,
) -> "LearnedPrompt":
    from bag_tools.training.examples import hazard_free, labelled, read_roads

    polygons = read_roads(options.roads)
    examples = [example for path in data for example in labelled(path, polygons)]
    examples += [example for path in negatives for example in hazard_free(path, polygons)]
    quiet = threshold_frames(options.threshold_on)
    if strangers := sorted(polygons.keys() - {example.name for example in examples}):
        unused = f"{len(strangers)} frames not in use, as {strangers[0]}"
        typer.echo(f"{options.roads} names {unused}", err=True)

    from bag_tools.training.fit import Fitter, check_enough

    check_enough(examples)
    with progress_steps() as progress:
        fitter = Fitter(config, progress, detector)
        cache = fitter.gather(examples, options.variations)
        learned = fitter.fit(examples, cache, quiet, options.false_alarms)
    caption = "The threshold was chosen on these same frames."
    if quiet:
        caption = "* Not fitted on; the threshold was chosen on these."
    print_figures(learned.report, caption)
    typer.echo("It knows only what these frames show, and may miss hazards of any other kind.")
    return learned


def threshold_frames(paths: Sequence[Path]) -> "list[Example]":
    from bag_tools.datasets import find_dataset
    from bag_tools.training.examples import hazard_free, labelled

    return [
        example
        for path in paths
        for example in (labelled if path.is_dir() and find_dataset(path) else hazard_free)(path, {})
    ]


@contextmanager
def progress_steps() -> "Iterator[Progress]":
    """Shows a bar for each step of a training, while that step runs."""
    from bag_tools.runs.progress import progress_bar

    with progress_bar("{task.description}") as bar:

        def track(items: Any, title: str) -> Any:
            task = bar.add_task(title, total=len(items))
            yield from bar.track(items, task_id=task)
            bar.remove_task(task)

        yield track


def print_figures(report: dict[str, Any], caption: str) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    columns = ["frames", "objects", "AP", "AP50", "found", "false alarms", "road IoU"]
    columns = [name for name in columns if any(name in row for row in report["left_out"].values())]
    table = Table("data", *columns, title="Each fold left out of its own fit")
    for key, note in (("left_out", ""), ("threshold_frames", " *")):
        for origin, figures in report.get(key, {}).items():
            table.add_row(
                Text(origin + note), *(f"{figures[n]:g}" if n in figures else "-" for n in columns)
            )
    table.caption = caption
    Console().print(table)
    if rates := report["false_alarms_left_out"]:
        each = ", ".join(f"{place or 'unnamed'} {rate}" for place, rate in rates.items())
        typer.echo(f"False alarms a frame, each place left out of the choice of threshold: {each}")
