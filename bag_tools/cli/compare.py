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
    """Show what changed between two runs. The exit code is 1 if B is worse."""
    import json

    from bag_tools.comparing.comparison import compare
    from bag_tools.comparing.labelled import RESAMPLED, regressions
    from bag_tools.files import atomic
    from bag_tools.runs.folder import Run
    from ovood_ros.errors import InputError, suggest

    names = {name.lower(): name for name in RESAMPLED}
    if unknown := [name for name in gate or () if name.lower() not in names]:
        raise InputError(f"--gate cannot be '{unknown[0]}'; {suggest(unknown[0], RESAMPLED)}")
    limit = MAX_DROP if max_drop is None else max_drop
    if out and out.exists():
        raise InputError(f"{out} exists already; nothing was overwritten")
    comparison = compare(Run(a), Run(b), truth)
    tree, gates = comparison.tree, [names[name.lower()] for name in gate or GATES]
    if "figures" in tree:
        if max_changed is not None:
            raise InputError("--max-changed is for runs with no labels; use --gate or --max-drop")
        asked, gates = gates, [name for name in gates if name in tree["figures"]]
        if not gates or (gate and gates != asked):
            missing = next(name for name in asked if name not in gates)
            raise InputError(f"{missing} cannot be gated: a run has nothing to measure it on")
        worse = regressions(tree["figures"], gates, limit)
        failure = f"B is worse in {', '.join(worse)}" if worse else ""
    elif gate or max_drop is not None:
        raise InputError("--gate and --max-drop need labels; score the runs, or give --truth")
    else:
        changed = sum(len(tree["events"][side]["only"]) for side in "AB")
        too_many = max_changed is not None and changed > max_changed
        failure = f"{changed} events are in one run only, over {max_changed}" if too_many else ""
    print(f"A: {a}\nB: {b}")
    for table in comparison.tables:
        table.print()
    if out:
        out.parent.mkdir(parents=True, exist_ok=True)
        with atomic(out) as scratch:
            scratch.write_text(json.dumps({**tree, "failure": failure}, indent=1) + "\n")
    if failure:
        print(f"\nFAIL: {failure}")
        raise typer.Exit(1)
    if "figures" in tree:
        print(f"\nPASS: B is not worse beyond chance, or by over {limit:g}, in {', '.join(gates)}")
