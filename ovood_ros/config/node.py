"""Settings that only the ROS node reads."""

from pydantic import Field

from ovood_ros.config.section import Section


class NodeConfig(Section):
    deadline_s: float = Field(1.0, gt=0)
    """A result that takes longer than this raises a diagnostic."""
