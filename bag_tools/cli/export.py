"""`ovood export`"""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer


def _oodis_run(text: str) -> Any:
    return typer.Option(metavar="RUN", help=f"For an OoDIS submission: a run on {text}.")


def command(
    out: Annotated[
        Path,
        typer.Option(metavar="PATH", help="A folder, a .zip or an .mcap; it must not exist."),
    ],
    run: Annotated[Path | None, typer.Argument(help="The run to export.")] = None,
    form: Annotated[
        Literal["coco", "yolo", "foxglove"] | None,
        typer.Option("--format", case_sensitive=False, help="Pictures with labels, or one MCAP."),
    ] = None,
    frames: Annotated[
        Literal["reviewed", "events", "all"] | None,
        typer.Option(
            case_sensitive=False,
            help="Those with a verdict or a drawn box; also each event's best; or all. "
            "By default reviewed, and for foxglove all.",
        ),
    ] = None,
    rate: Annotated[
        float | None,
        typer.Option(
            metavar="HZ", help="Take this many frames a second along the events, or of all frames."
        ),
    ] = None,
    fishyscapes: Annotated[Path | None, _oodis_run("both splits of LostAndFound")] = None,
    road_anomaly: Annotated[Path | None, _oodis_run("RoadAnomaly21")] = None,
    road_obstacle: Annotated[Path | None, _oodis_run("RoadObstacle21")] = None,
) -> None:
    """Export a run for a labelling tool or for Foxglove, or three runs for the OoDIS benchmark."""
    from bag_tools.runs.folder import Run
    from ovood_ros.errors import InputError

    oodis = [path for path in (fishyscapes, road_anomaly, road_obstacle) if path]
    if len(oodis) == 3 and (run, form, frames, rate) == (None,) * 4:
        _submit(oodis, out)
    elif run and form and not oodis:
        from bag_tools.exporting.export import export_run

        print(*export_run(Run(run), form, out, frames, rate), f"Wrote {out}", sep="\n")
    else:
        raise InputError(
            "give RUN and --format coco, yolo or foxglove; or for OoDIS, only --fishyscapes, "
            "--road-anomaly and --road-obstacle"
        )


def _submit(paths: list[Path], out: Path) -> None:
    from bag_tools.runs.folder import Run
    from bag_tools.scoring.oodis import PARTS, write_submission

    runs = [Run(path).records() for path in paths]
    for name, empty in write_submission(out, dict(zip(PARTS, runs, strict=True))).items():
        print(f"{name}: {PARTS[name].frames} frames, {empty} of them padded with a box of score 0")
    print(f"The submission is {out}")
