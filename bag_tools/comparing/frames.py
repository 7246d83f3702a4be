"""Walks two runs frame by frame, and refuses them if their frames differ."""

from collections.abc import Iterator
from itertools import zip_longest

from bag_tools.fingerprint import alike
from bag_tools.runs.folder import Run
from bag_tools.runs.record import FrameRecord
from ovood_ros.errors import InputError

Pair = tuple[FrameRecord, FrameRecord]
"""The same frame in run A and in run B."""
Place = tuple[str, int]
"""A frame, by its source and its index in run A."""


def place_of(pair: Pair) -> Place:
    return pair[0].source, pair[0].index


def paired_frames(a: Run, b: Run) -> Iterator[Pair]:
    """Sources pair up by name, or else by order: a dataset and its bag hold the same frames."""
    names_a, names_b = ([source.name for source in run.sources] for run in (a, b))
    records_b = b.records()
    if names_a != names_b and set(names_a) == set(names_b):
        records_b = (r for name in names_a for r in b.records() if r.source == name)
    for one, other in zip_longest(a.records(), records_b):
        if not (one and other and _same(one, other)):
            raise InputError(
                f"the runs are on different frames: where {a.path} has {_name(one)}, "
                f"{b.path} has {_name(other)}"
                + (", which differs" if one and other and one.image_id == other.image_id else "")
            )
        yield one, other


def _same(one: FrameRecord, other: FrameRecord) -> bool:
    marks = one.fingerprint, other.fingerprint
    same_time = bool(one.name) or one.stamp_ns == other.stamp_ns
    return one.image_id == other.image_id and same_time and (not all(marks) or alike(*marks))


def _name(record: FrameRecord | None) -> str:
    return f"frame {record.image_id} of {record.source}" if record else "no more"
