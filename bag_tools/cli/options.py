"""Options that several commands share."""

from __future__ import annotations

import importlib.util
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ovood_ros.errors import ConfigError, ModelError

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


def require_torch(command: str, config: Config | None = None) -> None:
    """For a command that works on the torch modules, which a bundle and its install lack."""
    if config and config.bundle:
        raise ConfigError(f"'ovood {command}' works on the torch models; leave bundle unset")
    if not importlib.util.find_spec("torch"):
        raise ModelError(f"'ovood {command}' needs torch; use the full install, pip install .")
