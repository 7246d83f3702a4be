"""The options and the output of carrying labels over, for `detect`, `eval` and `review`."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bag_tools.runs.folder import Run
    from bag_tools.runs.verdicts.store import Store

CarryFrom = Annotated[
    list[Path] | None,
    typer.Option("--carry-from", metavar="RUN", help="Take over this run's verdicts and boxes."),
]
Carry = Annotated[
    bool,
    typer.Option(
        "--carry/--no-carry",
        help="Take over those of the runs beside this one that have the same recording.",
    ),
]


def open_runs(paths: Sequence[Path] | None) -> list[Run]:
    from bag_tools.runs.folder import Run

    return [Run(path) for path in paths or ()]


def carry_into(store: Store, named: Sequence[Run], beside: bool) -> None:
    """A problem in another run is only a warning, as this run is whole without it."""
    from bag_tools.runs.summary import counted
    from bag_tools.runs.verdicts.carrying import carry_over, runs_beside
    from ovood_ros.errors import InputError

    for other in [*named, *(runs_beside(store.run) if beside else ())]:
        try:
            count = carry_over(other, store)
        except (InputError, OSError) as error:
            print(f"warning: no labels were carried over: {error}", file=sys.stderr)
        else:
            if count or other in named:
                print(f"Carried over {counted(count, 'label')} from {other.path}")
