"""Options that several commands share."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ovood_ros.errors import ModelError

if TYPE_CHECKING:
    from ovood_ros.config import Config

Preset = Annotated[
    str, typer.Option("--preset", metavar="NAME", help="The preset that the config starts from.")
]
ConfigFile = Annotated[
    Path | None,
    typer.Option(
        "--config",
        metavar="FILE",
        help="A ROS parameter file, plain YAML or a run's config.yaml, laid over the preset.",
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Set one key, last of all. May be repeated."),
]


def load(preset: str, file: Path | None, settings: list[str] | None) -> Config:
    from ovood_ros.config import load_config

    return load_config(preset, file, settings or ())


def without_bundle(config: Config) -> Config:
    """Training needs the torch modules, also where its config is that of a bundle's run."""
    from ovood_ros.config.keys import changed

    in_torch = {"bundle": "", "device": "auto", "precision": "auto"}
    return changed(config, in_torch) if config.bundle else config


def require_torch(command: str) -> None:
    if not importlib.util.find_spec("torch"):
        raise ModelError(f"'ovood {command}' needs torch; use the full install, pip install .")
