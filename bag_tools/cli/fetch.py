"""`ovood fetch`"""

from pathlib import Path
from typing import Annotated

import typer

from bag_tools.cli.options import ConfigFile, Settings, load, require_torch

Presets = Annotated[
    list[str] | None,
    typer.Option("--preset", metavar="NAME", help="Whose weights to store. May be repeated."),
]


def command(presets: Presets = None, config: ConfigFile = None, settings: Settings = None) -> None:
    """Store weights, so that the node and this tool run without a network."""
    configs = [load(preset, config, settings) for preset in presets or ["default"]]
    require_torch("fetch")

    from huggingface_hub import constants

    from ovood_ros.detectors import load_detector, module_of

    for detector in dict.fromkeys(own.detector for own in configs):
        if fetch := getattr(module_of(detector.name), "fetch", None):
            fetch(detector)
        # Loading proves that the files are whole, and gets those of the hub.
        print(f"{detector.name}: ready, revision {load_detector(detector).revision}")
    for backbone in dict.fromkeys(
        own.segmenter_backbone for own in configs if own.segmenter.enabled
    ):
        from ovood_ros.segmenter.backbone import NAME, load_library_model

        load_library_model(backbone)
        print(f"segmenter: ready, on {backbone or NAME}")
    home, hub = Path(constants.HF_HOME), Path(constants.HF_HUB_CACHE)
    where = home if hub.is_relative_to(home) else f"{hub} and {constants.HF_ASSETS_CACHE}"
    print(f"Downloads are kept in {where}; docs/install.md says how to take them to a vehicle.")
