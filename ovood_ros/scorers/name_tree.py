"""The tree of names: a YAML file of kinds, each with what falls under it, to any depth."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ovood_ros.config.loading import read_yaml
from ovood_ros.detections import STEP
from ovood_ros.errors import ConfigError

MAX_NAMES = 1000

Branch = tuple[str, ...]
"""A name, after all those above it."""


def _branches(entry: Any, above: Branch) -> Iterator[Branch]:
    if isinstance(entry, list):
        for item in entry:
            yield from _branches(item, above)
    elif entry is not None:
        for name, below in (entry if isinstance(entry, dict) else {entry: None}).items():
            if not isinstance(name, str):
                raise ValueError(f"YAML reads a name as {name}; put it in quotes")
            if not name.strip() or STEP.strip() in name or "," in name:
                raise ValueError(f"'{name}' is no single name; list several as [cow, goat]")
            branch = (*above, " ".join(name.split()))
            yield branch
            yield from _branches(below, branch)


def read_tree(path: Path) -> list[Branch]:
    """Every name of the tree, each directly before those under it."""
    known: dict[str, Branch] = {}
    try:
        for branch in _branches(read_yaml(path, "animal: [cow, goat]"), ()):
            first = known.setdefault(branch[-1].casefold(), branch)
            if first is not branch:
                here, there = STEP.join(branch), STEP.join(first)
                if branch[: len(first)] == first and branch != first:
                    raise ValueError(f"'{branch[-1]}' is under itself, a cycle: {here}")
                raise ValueError(f"'{branch[-1]}' is a duplicate: {there}, and {here}")
            if len(known) > MAX_NAMES:
                raise ValueError(f"it is over the limit of {MAX_NAMES} names")
        if not known:
            raise ValueError("it holds no name")
    except ValueError as error:
        raise ConfigError(f"the tree of names {path}: {error}") from None
    return list(known.values())


def leaves_and_spans(branches: Sequence[Branch]) -> tuple[list[str], list[list[int]]]:
    """The names with nothing under them; and for each branch, the range of these that it covers."""
    leaves: list[str] = []
    spans: dict[Branch, list[int]] = {}
    for branch, following in zip(branches, [*branches[1:], ()], strict=True):
        spans[branch] = [len(leaves)] * 2
        if len(following) <= len(branch):
            leaves.append(branch[-1])
            for depth in range(len(branch)):
                spans[branch[: depth + 1]][1] = len(leaves)
    return leaves, list(spans.values())
