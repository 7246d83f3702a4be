"""What people have said about a run: verdicts on events and near misses, and drawn boxes."""

from bag_tools.runs.verdicts.labels import (
    Example,
    Label,
    read_labels,
    read_verdicts,
    verdict_examples,
)
from bag_tools.runs.verdicts.sheet import parse_verdicts

__all__ = ["Example", "Label", "parse_verdicts", "read_labels", "read_verdicts", "verdict_examples"]
