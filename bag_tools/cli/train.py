"""`ovood train`."""

from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.fit import FalseAlarms, Out, Roads, ThresholdOn, Variations
from bag_tools.cli.options import ConfigFile, Settings, load, require_torch, without_bundle

Data = Annotated[
    list[Path], typer.Argument(metavar="DATA...", help="Datasets with masks of real hazards.")
]
Streets = Annotated[
    Path,
    typer.Option(
        "--streets", metavar="DIR", help="Pictures with no hazard, a subfolder for each place."
    ),
]
CutOuts = Annotated[
    Path, typer.Option("--cut-outs", metavar="DIR", help="RGBA objects, listed in its index.csv.")
]
Work = Annotated[
    Path,
    typer.Option(
        "--work", metavar="DIR", help="For checkpoints. The same command goes on from them."
    ),
]
Batches = Annotated[
    int, typer.Option("--batches", min=1, max=1_000_000, help="Of eight generated views each.")
]
Seed = Annotated[int, typer.Option("--seed", min=0, max=2**31, help="For every random choice.")]


def command(
    data: Data,
    streets: Streets,
    cut_outs: CutOuts,
    work: Work,
    out: Out,
    threshold_on: ThresholdOn = None,
    false_alarms: FalseAlarms = 0.04,
    roads: Roads = None,
    batches: Batches = 2000,
    variations: Variations = 1200,
    seed: Seed = 0,
    config: ConfigFile = None,
    settings: Settings = None,
) -> None:
    """Train the segmenter, and its fusion with the detector."""
    require_torch("train")
    from bag_tools.cli.fit import print_figures, progress_steps, threshold_frames
    from bag_tools.files import atomic
    from bag_tools.training.examples import labelled, read_roads
    from ovood_ros.errors import InputError

    resolved, polygons = without_bundle(load("default", config, settings)), read_roads(roads)
    if out.exists():
        raise InputError(f"{out} exists already")
    for folder in (streets, cut_outs):
        if not folder.is_dir():
            raise InputError(f"{folder} is no folder")
    examples = [example for path in data for example in labelled(path, polygons)]
    if boxed := next((example for example in examples if example.truth().objects is None), None):
        raise InputError(f"{boxed.origin} has no masks; 'ovood fit' learns from boxes")
    quiet = threshold_frames(threshold_on or ())

    from bag_tools.training.fit import check_enough
    from bag_tools.training.segmenter.recipe import Recipe, Training

    check_enough(examples)
    recipe = Recipe(streets, cut_outs, examples, quiet, batches, variations, false_alarms, seed)
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic(out) as unfinished, progress_steps() as progress:
        weights = Training(recipe, resolved, work, progress).run()
        unfinished.write_bytes(weights.to_bytes())
    print_figures(weights.report, "The threshold was chosen on the frames that have no objects.")
    typer.echo(f"Use it with --set 'segmenter.weights={out}' at the threshold of 0.5.")
