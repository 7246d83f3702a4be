"""`ovood eval`."""

from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.options import ConfigFile, Preset, Settings, load
from bag_tools.cli.running import Out, Resume, Topics, Video, finish
from bag_tools.cli.score import FalseAlarms, Known, NonHazards, Region, RegionShare, protocol_of

Data = Annotated[
    Path, typer.Argument(metavar="DATASET_OR_BAG", help="A dataset, or a bag from 'ovood convert'.")
]
OtherTruth = Annotated[
    Path | None,
    typer.Option("--truth", metavar="PATH", help="The labels of a recording that holds none."),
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
    resume: Resume = False,
) -> None:
    """Detect on labelled frames and score the result."""
    from bag_tools.evaluation import open_truth, score_run
    from bag_tools.runs.making import check_free, in_this_process, make_run, through_the_node
    from bag_tools.runs.plan import Plan
    from bag_tools.sources import Selection, find_sources
    from ovood_ros.errors import InputError

    resolved, selection = load(preset, config, settings), Selection(tuple(topics or ()))
    protocol = protocol_of(region, region_share, non_hazards, known, false_alarms)
    check_free(out, resume)
    labels = open_truth(truth or data)
    plan = Plan(resolved, find_sources([data], selection, resolved), selection)
    if live and len(plan.sources) > 1:
        raise InputError(f"--live replays one camera, and {data} holds {len(plan.sources)}")
    if live and resume and not plan.sources[0].still:
        raise InputError("--live cannot resume a sequence, as its tracks were in the node")
    run = make_run(plan, out, resume, through_the_node if live else in_this_process)
    finish(run, plan, video)
    score_run(out, labels, protocol).print()
