"""`ovood score`, and the options of every command that scores."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

if TYPE_CHECKING:
    from bag_tools.scoring.protocol import Protocol


def _option(text: str, **more: Any) -> Any:
    return typer.Option(help=text, case_sensitive=False, **more)


Truth = Annotated[
    Path | None, _option("A converted bag, a dataset or an export.", metavar="BAG_OR_DATASET")
]
Region = Annotated[
    Literal["none", "road", "labelled"],
    _option("Drop boxes outside the labelled road, or on void. No vehicle has such a region."),
]
RegionShare = Annotated[
    float, _option("How much of a box must lie in the region.", metavar="SHARE")
]
NonHazards = Annotated[
    Literal["ignore", "hazard", "background"],
    _option("How LostAndFound's objects that a car can drive over count."),
]
Known = Annotated[
    str, _option("The truth's classes that are road users, as in car,truck,bus.", metavar="CLASSES")
]
FalseAlarms = Annotated[
    float, _option("Per frame: the rate at which recall is read.", metavar="RATE")
]


def protocol_of(
    region: Region,
    region_share: float,
    non_hazards: NonHazards,
    known: str,
    false_alarms: float,
) -> "Protocol":
    from bag_tools.scoring.protocol import Protocol

    classes = {name.strip().lower() for name in known.replace(";", ",").split(",")} - {""}
    return Protocol(region, region_share, non_hazards, tuple(sorted(classes)), false_alarms)


def command(
    run: Annotated[
        Path, typer.Argument(help="A run folder, a bag of Detection2DArray, or COCO results.")
    ],
    truth: Truth = None,
    region: Region = "none",
    region_share: RegionShare = 0.5,
    non_hazards: NonHazards = "ignore",
    known: Known = "",
    false_alarms: FalseAlarms = 0.1,
    topic: Annotated[str, _option("Of a bag with several detection topics.")] = "",
    out: Annotated[
        Path | None,
        _option("Where the metrics and report of a bag or a COCO file go.", metavar="FOLDER"),
    ] = None,
) -> None:
    """Score detections against ground truth, or against the verdicts in events.csv."""
    from bag_tools.evaluation import is_foreign, open_truth, score_foreign, score_run
    from ovood_ros.errors import InputError

    protocol = protocol_of(region, region_share, non_hazards, known, false_alarms)
    if truth is None and (is_foreign(run) or protocol.changes):
        raise InputError(f"give the ground truth for {run} with --truth")
    if truth and is_foreign(run):
        score_foreign(run, open_truth(truth), protocol, topic, out).print()
        return
    if out or topic:
        raise InputError(f"--out and --topic are for a bag or a COCO file, and {run} is neither")
    scores = score_run(run, open_truth(truth) if truth else None, protocol)
    scores.print()
    if not scores.tables:
        print("There is nothing to score: give --truth, or fill in the verdicts in events.csv.")
