"""`ovood fit`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bag_tools.cli.options import ConfigFile, Preset, Settings, load

if TYPE_CHECKING:
    from bag_tools.training.examples import Example
    from bag_tools.training.feature_cache import Progress

Data = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Labelled datasets, or runs with verdicts.")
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


def command(
    data: Data,
    out: Out,
    negatives: Negatives = None,
    threshold_on: ThresholdOn = None,
    false_alarms: FalseAlarms = 0.1,
    roads: Roads = None,
    variations: Variations = 1200,
    preset: Preset = "default",
    config: ConfigFile = None,
    settings: Settings = None,
) -> None:
    """Learn a hazard prompt from labelled frames."""
    from bag_tools.files import atomic
    from bag_tools.training.examples import hazard_free, labelled, read_roads
    from ovood_ros.errors import InputError

    resolved, polygons = load(preset, config, settings), read_roads(roads)
    if out.exists():
        raise InputError(f"{out} exists already")
    examples = [example for path in data for example in labelled(path, polygons)]
    examples += [example for path in negatives or () for example in hazard_free(path, polygons)]
    quiet = threshold_frames(threshold_on or ())
    if strangers := sorted(polygons.keys() - {example.name for example in examples}):
        typer.echo(f"{roads} names {len(strangers)} frames not in use, as {strangers[0]}", err=True)

    from bag_tools.training.fit import Fitter, check_enough

    check_enough(examples)
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic(out) as unfinished, progress_steps() as progress:
        fitter = Fitter(resolved, progress)
        learned = fitter.fit(examples, fitter.gather(examples, variations), quiet, false_alarms)
        unfinished.write_bytes(learned.to_bytes())
    caption = "The threshold was chosen on these same frames."
    if quiet:
        caption = "* Not fitted on; the threshold was chosen on these."
    print_figures(learned.report, caption)
    typer.echo(f"Use it with --set 'prompts=learned:{out}' at the threshold of 0.5.")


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
