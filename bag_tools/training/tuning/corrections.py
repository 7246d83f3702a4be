"""Fits the smallest corrections that put the labelled boxes on the right side of the threshold.

Each moves some boxes by a given amount, and holds others back. Lowering reaches less far than
raising, since its errors hide hazards. Where labels contradict each other, "yes" wins.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize

from bag_tools.training.tuning.targets import Role, Targets
from ovood_ros.detections import Floats
from ovood_ros.heads.correction import Correction, CorrectionParameters, similarity
from ovood_ros.scorers.rescoring import corrected, logits_of

FIXED = CorrectionParameters(
    sign=-1, appearance_scale=0.55, size_scale=0.7, place_scale=0.05, dead_zone=0.3
)
"""For what is fixed to the vehicle. The same thing elsewhere on the road stays a hazard."""
LOWER = CorrectionParameters(
    sign=-1, appearance_scale=0.41, size_scale=1, place_scale=None, dead_zone=0.3
)
RAISE = CorrectionParameters(
    sign=1, appearance_scale=0.55, size_scale=2, place_scale=None, dead_zone=0.3
)
FALSE_ALARM_MARGIN, HAZARD_MARGIN, BACKGROUND_MARGIN = 2.0, 1.5, 1.0
"""How far from the threshold each is to end, in logits."""
MAX_CHANGE = 8.0
COSTS = {Role.HAZARD: 40.0, Role.QUIET: 3.0, Role.BACKGROUND: 3.0}
USUAL_COST = 20.0
"""Of missing a box's target by one logit."""
LOOK_ALIKE = 0.5
"""A quiet box with this similarity to a hazard is probably another view of it, and is not held."""
CONTRADICTION = 0.6
"""A false alarm with this similarity to a hazard cannot be told from it, and is not lowered."""
MAX_HELD = 1500
RIDGE = 0.02


def fit_corrections(targets: Targets, threshold: float) -> list[Correction]:
    descriptors, corrections = targets.descriptors, list[Correction]()
    costs = np.array([COSTS.get(role, USUAL_COST) for role in Role])[targets.roles]
    # A box that the filters keep under the threshold cannot be raised over it.
    reachable = targets.factors > threshold
    bar = logits_of(threshold / np.where(reachable, targets.factors, 1))

    def lead() -> Floats:
        """How far each box is over the threshold, with the corrections so far."""
        return logits_of(corrected(targets.scores, descriptors, corrections)) - bar

    def add(p: CorrectionParameters, needs: Floats, held: NDArray[np.bool_], room: Floats) -> None:
        if (moved := np.flatnonzero(needs > 0)).size:
            at_risk = similarity(descriptors[held], descriptors[moved], p).max(axis=1)
            order = np.argsort(-at_risk / (room[held] + 1), kind="stable")
            rows = np.concatenate([moved, np.flatnonzero(held)[order[:MAX_HELD]]])
            amounts = np.where(needs > 0, needs.clip(max=MAX_CHANGE), room)[rows]
            corrections.append(_solve(descriptors[rows], len(moved), amounts, costs[rows], p))

    hazards = targets.having(Role.HAZARD)

    def unlike_hazards(role: Role, p: CorrectionParameters, limit: float) -> NDArray[np.bool_]:
        rows = targets.having(role)
        alike = similarity(descriptors[rows], descriptors[hazards], p)
        rows[np.flatnonzero(rows)[(alike >= limit).any(axis=1)]] = False
        return rows

    for p, role in ((FIXED, Role.FIXED_FALSE_ALARM), (LOWER, Role.FALSE_ALARM)):
        needs = unlike_hazards(role, p, CONTRADICTION) * (lead() + FALSE_ALARM_MARGIN)
        add(p, needs, hazards | targets.having(Role.PASTED), room=np.zeros_like(needs))

    # A hazard that is found already needs no help, and raising it would raise its like.
    needs = (hazards & reachable & (lead() < 0)) * (HAZARD_MARGIN - lead())
    quiet = unlike_hazards(Role.QUIET, RAISE, LOOK_ALIKE)
    held = quiet | targets.having(Role.FALSE_ALARM, Role.FIXED_FALSE_ALARM, Role.BACKGROUND)
    add(RAISE, needs, held & reachable, room=(-BACKGROUND_MARGIN - lead()).clip(0))
    return corrections


def _solve(
    descriptors: Floats, moved: int, amounts: Floats, costs: Floats, p: CorrectionParameters
) -> Correction:
    """The dual problem of a support vector machine in which each example has its own margin.

    The first `moved` rows are to change by at least their amount, and the others by at most theirs.
    """
    signs = np.where(np.arange(len(amounts)) < moved, 1.0, -1.0)
    margins = signs * (amounts + p.dead_zone)
    products = similarity(descriptors, descriptors, p) * np.outer(signs, signs)
    products += RIDGE * np.eye(len(signs))

    def loss_and_gradient(weights: Floats) -> tuple[float, Floats]:
        reached = products @ weights
        return float(weights @ (reached / 2 - margins)), reached - margins

    weights = minimize(
        loss_and_gradient,
        np.zeros(len(signs)),
        method="L-BFGS-B",
        jac=True,
        bounds=Bounds(0, costs),
        options={"maxiter": 500},
    ).x
    used = weights > 0
    return Correction(descriptors[used], (signs * weights)[used].astype(np.float32), p)
