"""Decides from a comparison whether run B passes, fails, or has not been put to a fair test."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from bag_tools.comparing.labelled import LOWER_IS_BETTER
from ovood_ros.errors import InputError

Tree = dict[str, Any]

RECALL, FALSE_ALARMS = "recall", "false_alarms_per_frame"
ROUNDING = 1e-9
"""A loss of exactly the limit passes, whichever way the subtraction rounds."""
ADVICE = "compare the two on a recording or dataset that the fit has not used"


@dataclass(frozen=True)
class Outcome:
    word: Literal["PASS", "FAIL", "UNPROVEN"]
    reason: str

    @property
    def exit_code(self) -> int:
        return {"PASS": 0, "FAIL": 1, "UNPROVEN": 3}[self.word]


@dataclass(frozen=True)
class Gates:
    figures: Sequence[str]
    max_drop: float
    named: bool
    """The user has named the figures, so each must be measurable."""

    def on_labels(self, tree: Tree) -> Outcome:
        gates = self._among(list(tree["figures"]))
        if worse := self._worse(tree["figures"], gates):
            return Outcome("FAIL", f"B is worse in {', '.join(worse)}")
        unseen = tree.get("unseen", tree)["figures"]
        fair = [key for key in gates if key in unseen]
        reason = (
            f"B is not worse beyond chance, or by over {self.max_drop:g}, in {', '.join(gates)}"
        )
        if not tree["seen"]["favours_B"]:
            return Outcome("PASS", reason + ("" if fair else "; but a fit has seen every frame"))
        if worse := self._worse(unseen, fair):
            return Outcome("FAIL", f"B is worse in {', '.join(worse)} on the new frames")
        if lacking := [key for key in gates if key not in fair]:
            reason = f"B's fit has seen all that {', '.join(lacking)} could be measured on"
            return Outcome("UNPROVEN", f"{reason}; {ADVICE}")
        return Outcome("PASS", reason)

    def on_verdicts(self, tree: Tree) -> Outcome:
        """Verdicts are given on a run's own events, so an event with none may go either way."""
        gates, verdicts = self._among([RECALL, FALSE_ALARMS]), tree["verdicts"]
        whole, unjudged = verdicts["all"], verdicts["unjudged_events"]
        fair = verdicts["unseen"]
        for counts in (whole["hazards"], fair["hazards"]):
            if RECALL in gates and self._too_many(counts["A"] - counts["B"], counts["judged"]):
                found = f"{counts['B']} of {counts['judged']} real hazards"
                return Outcome("FAIL", f"B finds {found}, and A finds {counts['A']}")
        counts = whole["false_alarms"]
        certainly_more = counts["B"] - counts["A"] - unjudged["A"]
        if FALSE_ALARMS in gates and self._too_many(certainly_more, counts["judged"]):
            return Outcome("FAIL", f"B raises {counts['B']} false alarms, and A {counts['A']}")
        kind, words = (
            ("hazards", "real hazard") if RECALL in gates else ("false_alarms", "false alarm")
        )
        if not whole[kind]["judged"]:
            return Outcome(
                "UNPROVEN", f"no {words} has been judged, so a blind B would look as good"
            )
        if not fair[kind]["judged"]:
            return Outcome("UNPROVEN", f"a fit has seen every {words} that was judged; {ADVICE}")
        reason = f"B is not worse on the verdicts, which hold {fair[kind]['judged']}"
        reason += f" {words}s that no fit has seen"
        only = (event for side in "AB" for event in tree["events"][side]["only"])
        if open_count := sum(not event["verdict"] for event in only):
            reason += f"; but {open_count} events that only one run has still need a verdict"
        return Outcome("PASS", reason)

    def _among(self, measurable: Sequence[str]) -> list[str]:
        gates = [key for key in self.figures if key in measurable]
        if not gates or (self.named and len(gates) < len(self.figures)):
            missing = next(key for key in self.figures if key not in gates)
            raise InputError(f"{missing} cannot be gated: a run has nothing to measure it on")
        return gates

    def _worse(self, rows: Tree, gates: Sequence[str]) -> list[str]:
        """The gated figures in which B is worse beyond chance, or by more than `max_drop`."""
        worse = []
        for key in gates:
            row, sign = rows[key], -1 if key in LOWER_IS_BETTER else 1
            certain = row["low"] is not None and max(sign * row["low"], sign * row["high"]) < 0
            if certain or sign * row["difference"] < -self.max_drop - ROUNDING:
                worse.append(key)
        return worse

    def _too_many(self, lost: int, total: int) -> bool:
        return lost > 0 and lost / total > self.max_drop + ROUNDING


def on_changed_events(tree: Tree, limit: int) -> Outcome | None:
    changed = sum(len(tree["events"][side]["only"]) for side in "AB")
    reason = f"{changed} events are in one run only, over {limit}"
    return Outcome("FAIL", reason) if changed > limit else None
