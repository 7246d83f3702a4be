"""`ovood detect`."""

import functools
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from bag_tools.cli.carrying import Carry, CarryFrom, carry_into, open_runs
from bag_tools.cli.options import ConfigFile, Preset, Settings, load
from bag_tools.cli.running import Out, Resume, Topics, Video, finish


def _option(name: str, metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(name, metavar=metavar, help=text, **limits)


Sources = Annotated[
    list[Path],
    typer.Argument(metavar="SOURCE", help="Bags, videos, images, datasets or folders of them."),
]
Start = Annotated[
    str | None, _option("--start", "TIME", "Seconds or M:SS into each recording, or Unix time.")
]
End = Annotated[str | None, _option("--end", "TIME", "Stop before this record time.")]
Rate = Annotated[
    float | None, _option("--rate", "HZ", "Take only the frames that so slow a node would see.")
]
Clips = Annotated[bool, typer.Option("--clips", help="Cut a short bag around each event.")]
Maps = Annotated[bool, typer.Option("--maps", help="Also write each anomaly map as a PNG.")]
Margin = Annotated[
    float, _option("--clip-margin", "SECONDS", "Before and after an event.", min=0, max=3600)
]
Workers = Annotated[
    int, _option("--workers", "N", "Share the recordings among local processes.", min=1, max=256)
]
Scheduler = Annotated[
    str | None, _option("--scheduler", "ADDRESS", "Share them among a Dask cluster's workers.")
]


def command(
    sources: Sources,
    out: Out,
    preset: Preset = "default",
    config: ConfigFile = None,
    settings: Settings = None,
    topics: Topics = None,
    start: Start = None,
    end: End = None,
    rate_hz: Rate = None,
    video: Video = False,
    maps: Maps = False,
    clips: Clips = False,
    clip_margin_s: Margin = 3.0,
    resume: Resume = False,
    carry_from: CarryFrom = None,
    carry: Carry = True,
    workers: Workers = 1,
    scheduler: Scheduler = None,
) -> None:
    """Run the pipeline on recordings, into a run folder."""
    from bag_tools.evaluation import score_run
    from bag_tools.runs.clips import write_clips
    from bag_tools.runs.folder import CLIPS
    from bag_tools.runs.making import check_free, in_this_process, make_run
    from bag_tools.runs.maps import wants_maps
    from bag_tools.runs.plan import Plan
    from bag_tools.runs.summary import counted
    from bag_tools.runs.verdicts.store import Store
    from bag_tools.sources import Selection, find_sources
    from bag_tools.sources.selection import parse_time
    from ovood_ros.errors import InputError

    resolved = load(preset, config, settings)
    times_s = parse_time(start, "--start"), parse_time(end, "--end")
    selection = Selection(tuple(topics or ()), *times_s, rate_hz)
    if scheduler and workers > 1:
        raise InputError("give --workers or --scheduler, not both")
    check_free(out, resume)
    earlier = open_runs(carry_from)
    maps = wants_maps(maps, resolved)
    plan = Plan(resolved, find_sources(sources, selection, resolved), selection, maps)
    if scheduler or workers > 1:
        from bag_tools.runs.cluster import on_dask

        run = make_run(
            plan, out, resume, functools.partial(on_dask, workers=workers, scheduler=scheduler)
        )
    else:
        run = make_run(plan, out, resume, in_this_process)
    finish(run, plan, video)
    carry_into(Store(run), earlier, carry)
    if clips and not (out / CLIPS).exists():
        count = write_clips(run, clip_margin_s)
        print(
            f"{counted(count, 'clip')} in {out / CLIPS}"
            if count
            else "No clips: no recording has an event"
        )
    if not (out / "report.html").exists():
        score_run(out, None)
    print(f"Review: ovood review {shlex.quote(str(out))}")
    print(f"Report: {out / 'report.html'}")
