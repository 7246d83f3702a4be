"""A sweep file, and the rows that it stands for."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import combinations
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from bag_tools.scoring.protocol import Protocol
from ovood_ros.config import Config, load_config
from ovood_ros.config.detectors import DETECTORS
from ovood_ros.config.keys import flatten
from ovood_ros.config.loading import read_values, read_yaml
from ovood_ros.errors import ConfigError, suggest

PLANS = Path(__file__).parent / "plans"
MAX_ROWS = 256
EVERY_SUBSET = ""


class _Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)


class Row(_Strict):
    detector: str = ""
    prompts: list[str] = []
    """Empty for the preset's."""
    by_subset: dict[str, str] = {}
    """A prompt for each of some subsets, named by how they start; the figures are their mean."""
    set: dict[str, Any] = {}
    published: list[int | float | None] = []
    """For each of the plan's columns."""

    @model_validator(mode="after")
    def _has_one_kind_of_prompts(self) -> Row:
        if self.prompts and self.by_subset:
            raise ValueError("give prompts or by_subset, not both")
        return self


class BorrowedRow(Row):
    """Another detector's row. The preset's threshold is on the scale of that other's scores."""


class Plan(_Strict):
    version: Literal[1] = 1
    title: str = "Sweep"
    preset: str = ""
    """The settings that all detectors share. Without it, each has its own preset."""
    set: dict[str, Any] = {}
    protocol: Protocol = Protocol()
    detectors: list[str] = []
    prompts: list[str] = []
    weights: list[Annotated[float, Field(gt=0, lt=1)]] = []
    """Each pair of prompts is tried as an ensemble, with each of these weights on the first."""
    rows: list[Row] = []
    """Besides the grid of detectors, prompts and weights."""
    columns: list[str] = ["AP", "AP50", "AP75", "TP", "FP", "recall_at_rate"]
    published_on: tuple[str, int] | None = None
    """The dataset and the number of frames of the published figures, if their labels are public."""
    note: str = ""

    def all_rows(self) -> list[Row]:
        pairs = len(self.prompts) * (len(self.prompts) - 1) // 2 * len(self.weights)
        count = len(self.rows) + (len(self.detectors) or 1) * (len(self.prompts) + pairs)
        if count > MAX_ROWS:
            raise ConfigError(f"a sweep of {count} rows is over the limit of {MAX_ROWS}")
        grid = [Row(prompts=[prompt]) for prompt in self.prompts] + [
            Row(prompts=[f"{a}:{weight:g}", f"{b}:{1 - weight:g}"], set={"combine": "mean"})
            for a, b in combinations(self.prompts, 2)
            for weight in self.weights
        ]
        shared = grid + [row for row in self.rows if not row.detector]
        return [
            row.model_copy(update={"detector": detector})
            for detector in self.detectors or [""]
            for row in shared or ([] if self.rows else [Row()])
        ] + [row for row in self.rows if row.detector]

    def for_detectors(self, detectors: Sequence[str]) -> Plan:
        """A detector with no rows of its own gets those of the first, without their figures."""
        named = [row for row in self.rows if row.detector]
        rows = [row for row in self.rows if not row.detector]
        for detector in detectors:
            rows += [row for row in named if row.detector == detector] or [
                BorrowedRow(**dict(row) | {"detector": detector, "published": []})
                for row in named
                if row.detector == named[0].detector
            ]
        return self.model_copy(update={"detectors": list(detectors), "rows": rows})

    def configs(
        self, row: Row, file: Path | None, settings: Mapping[str, Any]
    ) -> dict[str, Config]:
        """By subset. The row's own keys come last: they are what its line of the table says."""
        values = {**flatten(self.set), **(read_values(file) if file else {}), **settings}
        if self.preset and row.detector:
            values["detector.name"] = row.detector
        if self.preset and isinstance(row, BorrowedRow) and row.detector in DETECTORS:
            values.setdefault("threshold", load_config(row.detector).threshold)
            # No threshold was chosen for these prompts, so it must not cut their AP short.
            values.setdefault("rank_below_threshold", True)
        values |= flatten(row.set)
        prompts = {name: [text] for name, text in row.by_subset.items()} or {
            EVERY_SUBSET: row.prompts
        }
        preset = self.preset or row.detector or "default"
        return {
            subset: load_config(preset, settings=values | ({"prompts": texts} if texts else {}))
            for subset, texts in prompts.items()
        }


def read_plan(name: str) -> Plan:
    """A file, or the name of one that is shipped."""
    shipped = {path.stem: path for path in PLANS.glob("*.yaml")}
    path = Path(name) if Path(name).is_file() else shipped.get(name.lower())
    if path is None:
        raise ConfigError(
            f"'{name}' is neither a file nor a shipped sweep; {suggest(name, shipped)}"
        )
    return checked(read_yaml(path), str(path))


def checked(tree: Mapping[Any, Any], origin: str) -> Plan:
    try:
        plan = Plan.model_validate(tree)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").lower()
        if first["type"] == "extra_forbidden":
            known = (Row if len(first["loc"]) > 1 else Plan).model_fields
            reason = f"unknown key; {suggest(str(first['loc'][-1]), known)}"
        raise ConfigError(f"{origin}: {'.'.join(map(str, first['loc']))}: {reason}") from None
    if any(row.published and len(row.published) != len(plan.columns) for row in plan.rows):
        raise ConfigError(f"{origin}: a row's published figures must be one for each column")
    return plan
