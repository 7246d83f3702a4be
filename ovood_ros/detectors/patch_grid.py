"""The size at which a detector that works on patches encodes a view."""

import math

from ovood_ros.errors import ConfigError
from ovood_ros.frames import View


def encoded_size(view: View, max_side_px: int, patch_px: int) -> tuple[int, int]:
    """Width and height, each a whole number of patches."""
    size_wh = view.size_wh or (max_side_px, max_side_px)
    if max(size_wh) > max_side_px:
        raise ConfigError(
            f"a view of {max(size_wh)} px is over this model's limit of {max_side_px}; "
            "lower views.side_px"
        )
    width, height = (math.ceil(side / patch_px) * patch_px for side in size_wh)
    return width, height
