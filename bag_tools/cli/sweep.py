"""`ovood sweep`"""

from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.options import ConfigFile, Settings


def command(
    dataset: Annotated[Path, typer.Argument(help="A dataset, its bag, or an export.")],
    plan: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A sweep file, or a shipped one such as paper_prompts."),
    ] = None,
    detector: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A detector to try. May be repeated.")
    ] = None,
    prompt: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="A prompt to try. May be repeated.")
    ] = None,
    weight: Annotated[
        list[float] | None,
        typer.Option(
            metavar="SHARE",
            help="Try each pair of prompts as an ensemble, with this weight on the first. "
            "May be repeated.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="FOLDER", help="For the table as Markdown and CSV, and the best configs."
        ),
    ] = None,
    preset: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="For all detectors. By default each has its own preset."),
    ] = None,
    config: ConfigFile = None,
    settings: Settings = None,
) -> None:
    """Score many detectors, prompts and ensembles on one dataset."""
    from bag_tools.scoring.pairing import open_truth
    from bag_tools.sources.labelled import with_frames
    from bag_tools.sweep.lines import suggestions, sweep
    from bag_tools.sweep.output import sweep_table, why_not_comparable, write_sweep
    from bag_tools.sweep.plan import Plan, checked, read_plan
    from ovood_ros.config.loading import parse_setting
    from ovood_ros.errors import InputError, ModelError

    if out and out.exists():
        raise InputError(f"{out} exists already; nothing was overwritten")
    if not (plan or detector or prompt):
        raise InputError("there is nothing to sweep; give --plan, --prompt or --detector")
    base = read_plan(plan) if plan else Plan()
    given = {"prompts": prompt, "weights": weight, "preset": preset}
    chosen = checked(
        dict(base) | {key: value for key, value in given.items() if value}, "the options"
    )
    if detector:
        chosen = chosen.for_detectors([name.lower() for name in detector])
    truth = with_frames(open_truth(dataset))
    lines = sweep(chosen, truth, config, dict(map(parse_setting, settings or ())))
    best = suggestions(lines)
    doubt = why_not_comparable(chosen, truth, bool(preset or config or settings))
    table = sweep_table(chosen, truth, lines, best, doubt)
    table.print()
    if out:
        write_sweep(out, chosen, table, lines, best, doubt)
        print(f"\nThe table is in {out}")
    if failed := sorted({line.detector for line in lines if line.error}):
        raise ModelError(f"the rows of {', '.join(failed)} were not run; the notes say why")
