"""Gathers the commands, and turns an error that the user can mend into one line."""

import importlib
import sys
from collections.abc import Sequence

import typer

from ovood_ros import __version__
from ovood_ros.errors import OvoodError

COMMANDS = [
    "convert",
    "calibrate",
    "detect",
    "score",
    "eval",
    "review",
    "compare",
    "sweep",
    "fit",
    "train",
    "export",
    "bundle",
    "fetch",
    "doctor",
    "bench",
]
"""Modules of this package, in the order of the help. Each has a function `command`."""


def _show_version(asked: bool) -> None:
    if asked:
        print(f"ovood {__version__}")
        raise typer.Exit


def _ovood(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Find unusual objects on the road in recordings, and score the result."""


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_ovood,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in names:
        app.command(name)(importlib.import_module(f"{__package__}.{name}").command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run `ovood` and return its exit code."""
    words = [str(word) for word in (sys.argv[1:] if arguments is None else arguments)]
    names = words[:1] if words and words[0] in COMMANDS else COMMANDS
    try:
        build_app(names)(words, prog_name="ovood")
    except SystemExit as stop:
        return int(stop.code or 0)
    except (OvoodError, OSError) as error:
        print(f"error: {_one_line(error)}", file=sys.stderr)
        return 2
    return 0


def _one_line(error: Exception) -> str:
    text = str(error)
    if isinstance(error, OSError) and error.strerror:
        text = f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(text.splitlines())
