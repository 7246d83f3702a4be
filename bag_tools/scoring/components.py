"""SegmentMeIfYouCan's component metrics (Chan et al. 2021, section 3.2): sIoU, PPV and mean F1."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bag_tools.datasets.truth import Flags, components
from bag_tools.scoring.ranking import ratio
from ovood_ros.detections import Floats

THRESHOLDS = np.linspace(0.25, 0.75, 11)
"""F1 is averaged over these thresholds on sIoU and PPV."""


class Track(NamedTuple):
    """The sizes under which a track of the benchmark leaves a component out."""

    min_predicted_px: int
    min_labelled_px: int


OBSTACLE_TRACK, ANOMALY_TRACK = Track(50, 10), Track(500, 100)


def score_components(
    predicted: Flags, anomalous: Flags, void: Flags, track: Track
) -> tuple[Floats, Floats]:
    """Returns the sIoU of each labelled component, and the PPV of each predicted one.

    sIoU is the IoU with all the predictions that touch the component, without their pixels on other
    labelled components. PPV is the share of a prediction that lies on labelled components.
    """
    predicted = predicted & ~void
    used = np.flatnonzero(predicted | anomalous)
    guess, label = (components(mask).ravel()[used] for mask in (predicted, anomalous))
    guess[np.bincount(guess)[guess] < track.min_predicted_px] = 0
    counted = (label == 0) | (np.bincount(label)[label] >= track.min_labelled_px)
    guess, label = guess[counted].astype(np.int64), label[counted].astype(np.int64)

    guess_px, label_px = np.bincount(guess, minlength=1), np.bincount(label, minlength=1)
    both = (guess > 0) & (label > 0)
    stray_px = guess_px - np.bincount(guess[both], minlength=len(guess_px))
    covered_px = np.bincount(label[both], minlength=len(label_px))
    touched, touching = np.divmod(np.unique((label * len(guess_px) + guess)[both]), len(guess_px))
    union_px = label_px + np.bincount(touched, stray_px[touching], minlength=len(label_px))
    labels, guesses = (np.flatnonzero(sizes[1:]) + 1 for sizes in (label_px, guess_px))
    return covered_px[labels] / union_px[labels], (guess_px - stray_px)[guesses] / guess_px[guesses]


@dataclass
class ComponentTotals:
    """Sums over frames, whose size does not grow with their number."""

    labelled: int = 0
    predicted: int = 0
    siou: float = 0.0
    ppv: float = 0.0
    found: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(THRESHOLDS), np.int64))
    false: NDArray[np.int64] = field(default_factory=lambda: np.zeros(len(THRESHOLDS), np.int64))

    def add(self, sious: Floats, ppvs: Floats) -> None:
        self.labelled, self.predicted = self.labelled + len(sious), self.predicted + len(ppvs)
        self.siou, self.ppv = self.siou + sious.sum(), self.ppv + ppvs.sum()
        self.found += (sious[:, None] >= THRESHOLDS).sum(axis=0)
        self.false += (ppvs[:, None] < THRESHOLDS).sum(axis=0)

    def figures(self) -> dict[str, float]:
        """A figure is NaN where there is no component to take it over."""
        f1 = list(map(ratio, 2 * self.found, self.found + self.labelled + self.false))
        return {
            "sIoU": ratio(self.siou, self.labelled),
            "PPV": ratio(self.ppv, self.predicted),
            "mean_F1": float(np.mean(f1)),
        }
