"""Settings that only the ROS node reads."""

from pydantic import Field

from ovood_ros.config.section import Section


class NodeConfig(Section):
    autostart: bool = True
    """Configure and activate at start. Off: wait for a lifecycle manager."""
    warm_up_width_px: int = Field(1920, ge=16, le=8000)
    """The size of frame that the model is warmed up for, before the node is active."""
    warm_up_height_px: int = Field(1080, ge=16, le=8000)
    """See `node.warm_up_width_px`."""
    deadline_s: float = Field(1.0, gt=0, le=3600)
    """A result that takes longer than this raises a diagnostic."""
    frame_timeout_s: float = Field(1.0, gt=0)
    """A camera that sends nothing for this long raises a diagnostic."""
    stamp_tolerance_s: float = Field(1.0, gt=0)
    """A stamp further than this from the node's clock raises a diagnostic."""
    mask_timeout_s: float = Field(1.0, gt=0)
    """A mask from `road.mask_topic` that is older than this is a lost road."""
    give_up_s: float = Field(10.0, gt=0)
    """The node exits, to be respawned, when the model has failed or hung for this long."""
    stills: bool = False
    """Take each frame as an image of its own, with no tracks and no memory of the road."""
    full_status: bool = False
    """Put every candidate, the road and the anomaly map into `~/frame_status`."""
