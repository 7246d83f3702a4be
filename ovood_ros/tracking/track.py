"""What is known of one object apart from its motion: its id, its label and the evidence for it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ovood_ros.config.vehicle import TrackingConfig
from ovood_ros.detections import NO_TRACK
from ovood_ros.tracking.sightings import Sightings

EVIDENCE_S = 0.5
"""Evidence is a mean over about this long, so it does not depend on the frame rate. A frame counts
1 at the threshold, and 0 at the weak margin or without the object."""
CONFIRMING_EVIDENCE = 0.4
"""The evidence that confirms a track. A quarter of a second at the threshold gives this much."""
WEAK_CONFIRMING_EVIDENCE = 0.6
"""The same while none of its boxes has passed the threshold. A false alarm on the scenery persists
as well as an object does, so persistence alone says less."""
MAX_EXTRA = 0.5
"""Caps the evidence of one frame, so that confirmation always takes several."""
UNCONFIRMED_MEMORY_S = 0.3
"""How long an unconfirmed track survives unseen, beyond one frame. With more, false alarms that are
far apart in time would add up."""
MIN_COASTING_HITS = 3
JITTER_GAIN = 0.2
MAX_JITTER = 50.0
"""The share of one box in a track's jitter, and the limit of that factor."""
HAZARD_SPEED_SIGMA_MPS = 2.0
ROAD_USER_SPEED_SIGMA_MPS = 10.0
"""How fast an object of each kind may move over the ground, before anything is known of it."""
NO_ROW = -1


@dataclass(slots=True)
class Track:
    road_user: bool
    label: str = ""
    id: int = NO_TRACK
    """It has one once it is confirmed."""
    row: int = NO_ROW
    """Of its box in this frame's candidates or road users."""
    name: str = ""
    hits: int = 0
    age_s: float = 0.0
    unseen_s: float = 0.0
    missed_s: float = 0.0
    """The part of that time in which the camera could have seen it."""
    faint_s: float = 0.0
    """Since its last box that was not faint."""
    evidence: float = 0.0
    passed: bool = False
    """One of its boxes was over the threshold."""
    mean_score: float = 0.0
    """A running mean of its scores, each counted as at least the threshold."""
    jitter: float = 1.0
    """By what factor its boxes vary more than `Sightings.variances` says, as a walking dog's do."""
    on_road: bool = False
    """Its last box stood on a known road, so its depth is no guess."""
    foot_variance: float = 0.0
    """Of the direction of that box's lower edge."""

    @property
    def confirmed(self) -> bool:
        return self.id != NO_TRACK

    @property
    def confidence(self) -> float:
        """It rises with the scores and with each frame that shows the object, and fades without."""
        doubt = 1 - self.mean_score * math.exp(-self.missed_s)
        return 1 - math.pow(doubt, 1 + 2 * self.evidence)

    @property
    def speed_sigma_mps(self) -> float:
        return ROAD_USER_SPEED_SIGMA_MPS if self.road_user else HAZARD_SPEED_SIGMA_MPS

    @property
    def coasts(self) -> bool:
        """Whether it is known well enough to be reported where it is not seen."""
        return self.confirmed and self.hits >= MIN_COASTING_HITS

    def holds(self, memory_s: float) -> bool:
        """Whether a faint box may continue it."""
        return self.confirmed and self.faint_s <= memory_s

    def age(self, step_s: float, below_view: bool, config: TrackingConfig) -> bool:
        """Lets time pass, and returns whether the track survives."""
        self.row = NO_ROW
        self.age_s += step_s
        self.unseen_s += step_s
        self.missed_s += 0 if below_view else step_s
        self.faint_s += step_s
        self.evidence *= math.exp(-step_s / EVIDENCE_S)
        limit_s = min(
            config.memory_s, math.inf if self.confirmed else step_s + UNCONFIRMED_MEMORY_S
        )
        return self.missed_s <= limit_s and self.unseen_s <= max(config.blind_zone_s, limit_s)

    def learn_jitter(self, surprise: float) -> None:
        """`surprise` is the squared error of a box's prediction, against the expected one."""
        self.jitter *= 1 + JITTER_GAIN * (surprise - 1)
        self.jitter = min(max(self.jitter, 1), MAX_JITTER)

    def observe(
        self, score: float, margin: float, faint: bool, step_s: float, config: TrackingConfig
    ) -> bool:
        """Counts a box, and returns whether the evidence now confirms the track."""
        kept = math.exp(-self.unseen_s / EVIDENCE_S) if self.hits else 0
        self.mean_score = score + kept * (self.mean_score - score)
        self.hits, self.unseen_s, self.missed_s = self.hits + 1, 0.0, 0.0
        self.faint_s = self.faint_s if faint else 0.0
        extra = margin / max(config.weak_margin, 1e-9) if margin < 0 else min(margin, MAX_EXTRA)
        self.evidence += (1 - math.exp(-step_s / EVIDENCE_S)) * max(1 + extra, 0)
        # If frames are too far apart to gather evidence, the threshold alone confirms a track.
        can_wait = step_s <= config.memory_s / 2 and not self.road_user
        self.passed |= margin >= 0
        needed = CONFIRMING_EVIDENCE if self.passed else WEAK_CONFIRMING_EVIDENCE
        gathered = self.hits > 1 and self.evidence >= needed
        return gathered or margin >= (config.confident_margin if can_wait else 0)


def note_sightings(tracks: Sequence[Track], seen: Sightings) -> None:
    columns = seen.inverse_depths.tolist(), seen.variances[:, 1].tolist()
    for track, inverse_depth, variance in zip(tracks, *columns, strict=True):
        track.on_road, track.foot_variance = math.isfinite(inverse_depth), variance
