"""The names that a learned prompt holds as vectors."""

from collections.abc import Collection
from pathlib import Path

from ovood_ros.config.loading import read_yaml
from ovood_ros.prompts.head import GROUPS


def vocabulary(without: Collection[str] = ()) -> list[list[str]]:
    """The names of each of `GROUPS`. `without` leaves out kinds, families or names of things."""
    here = Path(__file__).parent
    things = [
        name
        for kind, families in read_yaml(here / "things.yaml").items()
        for family, names in families.items()
        for name in names
        if not {kind, family, name} & set(without)
    ]
    ordinary = read_yaml(here / "ordinary.yaml")
    return [things, *(ordinary[group] for group in GROUPS[1:])]
