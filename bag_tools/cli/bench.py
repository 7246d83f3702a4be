"""`ovood bench`."""

import re
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.options import ConfigFile, Settings, load, require_torch


class Interface(str, Enum):
    PYTHON = "python"
    OFFLINE = "offline"
    NODE = "node"


Presets = Annotated[
    list[str] | None,
    typer.Option("--preset", metavar="NAME", help="The preset to time. May be repeated."),
]
Every = Annotated[bool, typer.Option("--all", help="Time default, fast and every detector.")]
Random = Annotated[
    bool, typer.Option("--random-weights", help="Of full size; they need no download.")
]
Interfaces = Annotated[
    list[Interface] | None,
    typer.Option("--interface", case_sensitive=False, help="Beside Python. May be repeated."),
]
Cameras = Annotated[
    int, typer.Option("--cameras", metavar="N", min=1, max=16, help="Frames in each Python call.")
]
Still = Annotated[bool, typer.Option("--still", help="Python gets single images, not a sequence.")]
Size = Annotated[str, typer.Option("--size", metavar="WxH", help="Of the generated frames.")]
Source = Annotated[
    Path | None,
    typer.Option("--source", metavar="PATH", help="Take frames from a bag, video or folder."),
]
Seconds = Annotated[
    float,
    typer.Option("--seconds", metavar="S", help="For each of the pipeline and the stock library."),
]
Out = Annotated[
    Path | None,
    typer.Option("--out", metavar="FOLDER", help="A new folder for bench.json and bench.md."),
]

MAX_SECONDS = 3600


def command(
    presets: Presets = None,
    every: Every = False,
    config: ConfigFile = None,
    settings: Settings = None,
    random_weights: Random = False,
    interfaces: Interfaces = None,
    cameras: Cameras = 1,
    still: Still = False,
    size: Size = "1920x1080",
    source: Source = None,
    seconds: Seconds = 6.0,
    out: Out = None,
) -> None:
    """Time the pipeline beside the stock library."""
    from bag_tools.bench.case import Case
    from bag_tools.bench.process import measure
    from bag_tools.bench.table import markdown, write
    from ovood_ros.config.detectors import DETECTORS
    from ovood_ros.errors import InputError, OvoodError
    from ovood_ros.frames import check_size
    from ovood_ros.runtime.weights import RANDOM

    require_torch("bench")  # For the stock library.
    if not (sides := re.fullmatch(r"\s*(\d{1,9})\s*[xX]\s*(\d{1,9})\s*", size)):
        raise InputError(f"--size is written like 1920x1080, not '{size}'")
    check_size(*(size_wh := (int(sides[1]), int(sides[2]))))
    if not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"--seconds must be from 0 to the limit of {MAX_SECONDS}")
    if source and not source.exists():
        raise InputError(f"{source} does not exist")
    names = [*(presets or ()), *(("default", "fast", *DETECTORS) if every else ())] or ["default"]
    settings = [*(settings or ()), *[f"detector.weights={RANDOM}"] * random_weights]
    others = tuple(i.value for i in dict.fromkeys(interfaces or ()) if i != Interface.PYTHON)
    suffix = f", {cameras} cameras" * (cameras > 1) + ", stills" * still
    cases = [
        Case(name + suffix, loaded, seconds, cameras, still, size_wh, source, others)
        for name in dict.fromkeys(names)
        for loaded in [load(name, config, settings)]
    ]
    if out:
        if out.exists():
            raise InputError(f"{out} exists already; nothing was overwritten")
        out.parent.mkdir(parents=True, exist_ok=True)
    rows, failures = [], []
    for case in cases:
        print(f"Timing {case.name} ...", file=sys.stderr)
        try:
            rows.append(measure(case))
        except OvoodError as error:
            failures.append(f"{case.name}: {error}")
    if rows:
        print(markdown(rows))
        if out:
            write(rows, out)
    if failures:
        raise OvoodError("; ".join(failures))
