"""The building blocks that the report's template takes."""

from collections.abc import Sequence
from typing import NamedTuple

from bag_tools.report.cards import Card


class Tile(NamedTuple):
    name: str
    figure: str
    meaning: str


class Gallery(NamedTuple):
    title: str
    cards: Sequence[Card]
    order: str
