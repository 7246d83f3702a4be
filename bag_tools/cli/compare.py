"""`ovood compare`"""

from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.score import Truth

GATES = ("AP", "recall", "false_alarms_per_frame")
MAX_DROP = 0.02
"""A loss in up to three frames stays within chance, though it is much of a small set."""


def command(
    a: Annotated[Path, typer.Argument(help="The run to measure against.")],
    b: Annotated[Path, typer.Argument(help="The new run, on the same frames.")],
    truth: Truth = None,
    gate: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIGURE",
            help=f"Exit with 1 if B is worse in it beyond chance. By default {', '.join(GATES)}.",
        ),
    ] = None,
    max_drop: Annotated[
        float | None,
        typer.Option(
            min=0,
            metavar="AMOUNT",
            help=f"Also if it is worse by more than this. By default {MAX_DROP}; inf for no limit.",
        ),
    ] = None,
    max_changed: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="N",
            help="With no labels: exit with 1 if more events are in one run only.",
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write all of it as JSON.")
    ] = None,
) -> None:
    """Show what changed between two runs, on their labels or their verdicts.

    The exit code is 1 if B is worse, and 3 if nothing here could show it, as when B was fitted on
    these same frames.
    """
    import json

    from bag_tools.comparing.comparison import compare
    from bag_tools.comparing.gates import Gates, on_changed_events
    from bag_tools.comparing.labelled import RESAMPLED
    from bag_tools.files import atomic
    from bag_tools.runs.folder import Run
    from ovood_ros.errors import InputError, suggest

    names = {name.lower(): name for name in RESAMPLED}
    if unknown := [name for name in gate or () if name.lower() not in names]:
        raise InputError(f"--gate cannot be '{unknown[0]}'; {suggest(unknown[0], RESAMPLED)}")
    if out and out.exists():
        raise InputError(f"{out} exists already; nothing was overwritten")
    figures = [names[name.lower()] for name in gate or GATES]
    gates = Gates(figures, MAX_DROP if max_drop is None else max_drop, bool(gate))
    comparison = compare(Run(a), Run(b), truth)
    tree, gated, outcome = comparison.tree, bool(gate) or max_drop is not None, None
    if max_changed is not None:
        if "figures" in tree:
            raise InputError("--max-changed is for runs with no labels; use --gate or --max-drop")
        outcome = on_changed_events(tree, max_changed)
    if "figures" in tree:
        outcome = gates.on_labels(tree)
    elif "verdicts" in tree and (gated or max_changed is None):
        outcome = outcome or gates.on_verdicts(tree)
    elif gated:
        raise InputError(
            "--gate and --max-drop need labels or verdicts; judge a run, or give --truth"
        )
    print(f"A: {a}\nB: {b}")
    for table in comparison.tables:
        table.print()
    if out:
        tree["outcome"] = outcome.word.lower() if outcome else ""
        tree["failure"] = outcome.reason if outcome and outcome.exit_code else ""
        out.parent.mkdir(parents=True, exist_ok=True)
        with atomic(out) as scratch:
            scratch.write_text(json.dumps(tree, indent=1) + "\n")
    if outcome:
        print(f"\n{outcome.word}: {outcome.reason}")
        raise typer.Exit(outcome.exit_code)
