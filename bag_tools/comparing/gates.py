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
_WORDS = {"hazards": "real hazard", "false_alarms": "false alarm"}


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
        gates, verdicts = self._among([RECALL, FALSE_ALARMS]), tree["verdicts"]
        if loss := self._loss(verdicts, gates):
            return Outcome("FAIL", loss)
        kind = "hazards" if RECALL in gates else "false_alarms"
        if doubt := _doubt(_WORDS[kind], verdicts["all"][kind], verdicts["unseen"][kind]):
            return Outcome("UNPROVEN", doubt)
        new = verdicts["unseen"][kind]["judged"]
        reason = f"B is not worse on the verdicts ({_WORDS[kind]}s that no fit has seen: {new})"
        only = (event for side in "AB" for event in tree["events"][side]["only"])
        if count := sum(not event["verdict"] for event in only):
            reason += f"; but of the events that only one run has, {count} still lack a verdict"
        return Outcome("PASS", reason)

    def _loss(self, verdicts: Tree, gates: Sequence[str]) -> str:
        """People judge a run's own events, so any of A's with no verdict may be a false alarm."""
        for part, which in (("all", ""), ("unseen", " that no fit has seen")):
            real = verdicts[part]["hazards"]
            if RECALL in gates and self._too_many(real["A"] - real["B"], real["judged"]):
                found = f"{real['B']} of {real['judged']} real hazards{which}"
                return f"B finds {found}, and A finds {real['A']}"
        false = verdicts["all"]["false_alarms"]
        certainly_more = false["B"] - false["A"] - verdicts["unjudged_events"]["A"]
        if FALSE_ALARMS in gates and self._too_many(certainly_more, false["judged"]):
            return f"B raises {false['B']} false alarms, and A {false['A']}"
        return ""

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


def _doubt(words: str, whole: dict[str, int], unseen: dict[str, int]) -> str:
    """Why these counts cannot tell a good B from a bad one; empty if they can."""
    if not whole["judged"]:
        return f"no {words} has been judged, so any B would look as good"
    if not unseen["judged"]:
        return f"a fit has seen every {words} that was judged; {ADVICE}"
    if not (unseen["A"] or unseen["B"]):
        return f"neither run raises any {words} that is judged and new to it; judge more events"
    return ""


def on_changed_events(tree: Tree, limit: int) -> Outcome | None:
    changed = sum(len(tree["events"][side]["only"]) for side in "AB")
    reason = f"{changed} events are in one run only, over {limit}"
    return Outcome("FAIL", reason) if changed > limit else None
