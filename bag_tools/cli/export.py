"""`ovood export`"""

from pathlib import Path
from typing import Annotated

import typer


def command(
    fishyscapes: Annotated[
        Path, typer.Option(metavar="RUN", help="A run on both splits of LostAndFound.")
    ],
    road_anomaly: Annotated[Path, typer.Option(metavar="RUN", help="A run on RoadAnomaly21.")],
    road_obstacle: Annotated[Path, typer.Option(metavar="RUN", help="A run on RoadObstacle21.")],
    out: Annotated[Path, typer.Option(metavar="ZIP", help="The submission; it must not exist.")],
) -> None:
    """Pack three runs as a submission to the OoDIS detection benchmark."""
    from bag_tools.runs.folder import Run
    from bag_tools.scoring.oodis import PARTS, write_submission

    runs = [Run(path).records() for path in (fishyscapes, road_anomaly, road_obstacle)]
    for name, empty in write_submission(out, dict(zip(PARTS, runs, strict=True))).items():
        print(f"{name}: {PARTS[name].frames} frames, {empty} of them padded with a box of score 0")
    print(f"The submission is {out}")
