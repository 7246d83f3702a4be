"""`ovood eval`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.carrying import Carry, CarryFrom, carry_into, open_runs
from bag_tools.cli.options import ConfigFile, Preset, Settings, load
from bag_tools.cli.running import Out, Resume, Topics, Video, finish
from bag_tools.cli.score import FalseAlarms, Known, NonHazards, Region, RegionShare, protocol_of

Data = Annotated[
    Path,
    typer.Argument(
        metavar="DATASET_OR_BAG",
        help="A dataset, an export, a converted bag; with --truth, a recording.",
    ),
]
OtherTruth = Annotated[
    Path | None,
    typer.Option("--truth", metavar="PATH", help="The labels of a recording that holds none."),
]
Maps = Annotated[
    bool | None,
    typer.Option(
        "--maps/--no-maps",
        help="Write and score the anomaly maps. This is the default if the truth has masks.",
    ),
]
Live = Annotated[
    bool, typer.Option("--live", help="Replay through the real node, on a network of its own.")
]


def command(
    data: Data,
    out: Out,
    live: Live = False,
    preset: Preset = "default",
    config: ConfigFile = None,
    settings: Settings = None,
    truth: OtherTruth = None,
    topics: Topics = None,
    region: Region = "none",
    region_share: RegionShare = 0.5,
    non_hazards: NonHazards = "ignore",
    known: Known = "",
    false_alarms: FalseAlarms = 0.1,
    video: Video = False,
    maps: Maps = None,
    resume: Resume = False,
    carry_from: CarryFrom = None,
    carry: Carry = True,
) -> None:
    """Detect on labelled frames and score the result."""
    from bag_tools.evaluation import open_truth, score_run
    from bag_tools.runs.making import check_free, in_this_process, make_run, through_the_node
    from bag_tools.runs.maps import wants_maps
    from bag_tools.runs.plan import Plan
    from bag_tools.runs.verdicts.store import Store
    from bag_tools.sources import Selection, find_sources
    from bag_tools.sources.labelled import check_labels, locate, recordings_beside, require_images
    from ovood_ros.errors import InputError

    resolved, selection = load(preset, config, settings), Selection(tuple(topics or ()))
    protocol = protocol_of(region, region_share, non_hazards, known, false_alarms)
    begun = check_free(out, resume)
    earlier = open_runs(carry_from)
    labels = open_truth(truth or data)
    # A resumed run keeps the choice that it began with.
    maps = wants_maps(maps, resolved, None if begun else labels)
    recordings = [data] if truth else recordings_beside(labels)
    if not recordings:
        require_images(labels)
    plan = Plan(resolved, find_sources(recordings or [data], selection, resolved), selection, maps)
    check_labels(labels)
    for line in locate(labels, plan.sources)[1]:
        print(f"warning: {line}", file=sys.stderr)
    if live and len(plan.sources) > 1:
        raise InputError(f"--live replays one camera, and {data} holds {len(plan.sources)}")
    if live and resume and not plan.sources[0].still:
        raise InputError("--live cannot resume a sequence, as its tracks were in the node")
    run = make_run(plan, out, resume, through_the_node if live else in_this_process)
    finish(run, plan, video)
    carry_into(Store(run), earlier, carry)
    score_run(out, labels, protocol).print()
