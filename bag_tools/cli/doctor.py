"""`ovood doctor`"""

import typer

from bag_tools.cli.options import ConfigFile, Preset, Settings, load


def command(
    preset: Preset = "default", config: ConfigFile = None, settings: Settings = None
) -> None:
    """Check ROS, torch, GPU, weights and transport, and say how to fix each. Uses no network."""
    from bag_tools.doctor import examine

    failed = False
    for finding in examine(load(preset, config, settings)):
        colour = {"ok": "green", "warn": "yellow", "FAIL": "red"}[finding.state]
        typer.echo(
            f"{typer.style(f'{finding.state:4}', fg=colour)}  {finding.subject:9}  {finding.text}"
        )
        if finding.fix:
            typer.echo(f"{'fix:':>15}  {finding.fix}")
        failed |= finding.state == "FAIL"
    raise typer.Exit(int(failed))
