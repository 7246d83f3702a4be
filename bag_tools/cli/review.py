"""`ovood review`."""

from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.carrying import Carry, CarryFrom, carry_into, open_runs


def command(
    run: Annotated[Path, typer.Argument(metavar="RUN", help="A finished run folder.")],
    port: Annotated[
        int | None,
        typer.Option(
            "--port", metavar="N", min=0, max=65535, help="By default 8642, or else any free one."
        ),
    ] = None,
    carry_from: CarryFrom = None,
    carry: Carry = True,
) -> None:
    """Judge a run's events, and mark what it missed, in the browser."""
    from bag_tools.review.catalog import Catalog
    from bag_tools.review.server import listen, serve
    from bag_tools.runs.folder import Run
    from bag_tools.runs.verdicts.store import Store

    opened, others = Run(run), open_runs(carry_from)
    with listen(port) as listener:
        carry_into(Store(opened), others, carry)
        serve(Catalog(opened), listener)
