"""`ovood bundle`"""

import importlib.util
from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.options import ConfigFile, Preset, Settings, load, require_torch
from ovood_ros.errors import ModelError

Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="A new folder for the bundle.")]


def command(
    out: Out, preset: Preset = "default", config: ConfigFile = None, settings: Settings = None
) -> None:
    """Export a config's models as ONNX, for a vehicle that has no torch."""
    loaded = load(preset, config, settings)
    require_torch("bundle")
    for library in ("onnxscript", "onnxruntime"):
        if not importlib.util.find_spec(library):
            raise ModelError(f"making a bundle needs {library}; run pip install '.[bundle]'")

    from bag_tools.bundling.export import make_bundle

    make_bundle(loaded, out)
    size_mb = sum(file.stat().st_size for file in out.iterdir()) / 1e6
    print(f"{out}: {size_mb:.0f} MB. To run it, add --set bundle={out} to the same options.")
