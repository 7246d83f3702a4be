"""The options and the output that `detect` and `eval` share."""

from __future__ import annotations

import sys
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bag_tools.runs.folder import Run
    from bag_tools.runs.plan import Plan

Out = Annotated[Path, typer.Option("--out", metavar="RUN", help="The run folder to make.")]
Topics = Annotated[
    list[str] | None,
    typer.Option("--topic", metavar="NAME", help="The image topic, where a bag has several."),
]
Resume = Annotated[
    bool, typer.Option("--resume", help="Go on with the run in --out from where it stopped.")
]


def _can_write(video: bool) -> bool:
    """Refuses `--video` before a long run, and not after it."""
    if video and not find_spec("av"):
        raise typer.BadParameter("it needs PyAV, which is not installed; run pip install av")
    return video


Video = Annotated[
    bool, typer.Option("--video", help="Also write an annotated MP4.", callback=_can_write)
]


def finish(run: Run, plan: Plan, video: bool) -> None:
    from bag_tools.runs.summary import headline, warnings
    from bag_tools.runs.video import write_videos

    for line in warnings(run):
        print(f"warning: {line}", file=sys.stderr)
    print(headline(run))
    for path in write_videos(run, plan.sources) if video else ():
        print(f"Video: {path}")
