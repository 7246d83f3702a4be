"""Reads the `config.json` of a transformers model without contacting the hub."""

import json
from pathlib import Path
from typing import Any

from ovood_ros.errors import ModelError


def read_config(config_class: Any, folder: Path) -> Any:
    try:
        values = json.loads((folder / "config.json").read_bytes())
        if (kind := values.get("model_type")) != config_class.model_type:
            raise ValueError(f"its model_type is '{kind}'")
        # Given a timm backbone in this older form, the library asks the hub, even when offline.
        if not values.get("backbone_config") and values.get("backbone_kwargs"):
            backbone = {"model_type": "timm_backbone", "backbone": values.pop("backbone")}
            values["backbone_config"] = backbone | values.pop("backbone_kwargs")
        return config_class.from_dict(values)
    except Exception as error:  # The library's validators have classes of their own.
        reason = str(error).strip().partition("\n")[0]
        raise ModelError(f"cannot load {folder} as {config_class.model_type}: {reason}") from None
