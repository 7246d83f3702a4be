"""`ovood calibrate`"""

from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.detect import End, Start
from bag_tools.cli.options import ConfigFile, Settings, load
from bag_tools.cli.running import Topics
from ovood_ros.errors import InputError


def command(
    recording: Annotated[Path, typer.Argument(help="A bag, a video or a folder of one drive.")],
    out: Annotated[
        Path, typer.Option(metavar="FILE", help="The config to make. A PNG is put beside it.")
    ],
    fov_deg: Annotated[
        float | None,
        typer.Option(
            "--fov",
            metavar="DEGREES",
            min=5,
            max=160,
            help="The camera's view across the picture, in place of a CameraInfo.",
        ),
    ] = None,
    topics: Topics = None,
    start: Start = None,
    end: End = None,
    config: ConfigFile = None,
    settings: Settings = None,
) -> None:
    """Find the camera's mount and the vehicle's own outline in a recording."""
    from PIL import Image

    from bag_tools.calibrating.findings import findings
    from bag_tools.calibrating.output import check_picture, config_text
    from bag_tools.calibrating.survey import survey
    from bag_tools.files import atomic
    from bag_tools.sources import Selection, find_sources
    from bag_tools.sources.selection import parse_time

    if out.is_dir() or out.suffix.lower() == ".png":
        raise InputError(f"--out names the config, such as car.yaml, and not {out}")
    picture = out.with_suffix(".png")
    for path in (out, picture):
        if path.exists() or path.is_symlink():
            raise InputError(f"{path} exists already; nothing was overwritten")
    resolved = load("default", config, settings)
    times_s = parse_time(start, "--start"), parse_time(end, "--end")
    source, *others = find_sources([recording], Selection(tuple(topics or ()), *times_s), resolved)
    if others:
        raise InputError(
            f"{recording} holds several cameras or recordings, such as {source.name} and "
            f"{others[0].name}; name one, by its path or with --topic"
        )
    for line in source.damage:
        typer.echo(f"warning: {line}", err=True)

    seen = survey(source, resolved.vehicle, fov_deg)
    found = findings(seen)
    out.parent.mkdir(parents=True, exist_ok=True)
    with atomic(out) as new_config, atomic(picture) as new_picture:
        new_config.write_text(config_text(found), "utf-8")
        Image.fromarray(check_picture(seen, found)).save(new_picture)
    print(*found.sentences, sep="\n")
    print(f"Look at {picture} first: nothing is reported in its red areas.")
    print(f"Then use it with --config {out}")
