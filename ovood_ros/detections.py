"""The one detections type: parallel arrays with a row for each box."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.floating[Any]]
Pixels = NDArray[np.uint8]

NO_TRACK = -1
UNKNOWN = "unknown object"
STEP = " > "
"""Between a name and the next finer one."""


class Fate(IntEnum):
    """What became of a candidate. Files hold the lower-case name."""

    PUBLISHED = 0
    BELOW_THRESHOLD = 1
    OFF_ROAD = 2
    ROAD_USER = 3
    BACKGROUND = 4
    """A background prompt describes it better, or it holds nothing on a black or blank frame."""
    IGNORED = 5
    """It lies in one of the camera's ignore polygons."""
    UNCONFIRMED = 6
    """Only in runs of format version 1, which held a box back until its track was confirmed."""


_PUBLISHED = np.uint8(Fate.PUBLISHED)
"""As a NumPy scalar, since comparing an array with an enum member is slow."""


@dataclass(frozen=True)
class Detections:
    """Boxes in source pixels. Stages mark rows; only duplicates of one object are removed."""

    boxes_xyxy: Floats
    """(N, 4)"""
    scores: Floats
    """(N,) after every filter; 0 for a box that a filter ruled out. A box under the threshold that
    a confirmed track keeps published has the track's mean score."""
    raw_scores: Floats
    """(N,) as the prompts gave them, before any filter."""
    labels: NDArray[np.object_]
    """(N,) the winning prompt."""
    names: NDArray[np.object_]
    """(N,) such as `animal > pet > dog`, `animal` or `UNKNOWN`; empty where nothing is named."""
    fates: NDArray[np.uint8]
    """(N,) values of `Fate`."""
    track_ids: NDArray[np.int64]
    """(N,) `NO_TRACK` where there is no confirmed track."""
    positions_m: Floats
    """(N, 3) the point on the ground, in the camera's optical frame; NaN where unknown."""
    covariances_m2: Floats
    """(N, 3, 3) of the position; NaN where unknown."""
    masks: NDArray[np.object_]
    """(N,) for each a 2-D array of booleans that spans its box, at any resolution; or None."""
    embeddings: Floats
    """(N, D) appearance vectors of unit length; NaN where a box has none. D is 0 if none has."""

    @classmethod
    def of(
        cls,
        boxes_xyxy: ArrayLike,
        scores: ArrayLike,
        labels: ArrayLike,
        names: ArrayLike | None = None,
        masks: Sequence[NDArray[np.bool_] | None] | None = None,
        embeddings: ArrayLike | None = None,
    ) -> Detections:
        """Fresh candidates, published until a stage says otherwise."""
        values = np.asarray(scores, np.float32)
        count = len(values)
        return cls(
            boxes_xyxy=np.asarray(boxes_xyxy, np.float32).reshape(count, 4),
            scores=values,
            raw_scores=values,
            labels=np.asarray(labels, object),
            names=np.full(count, "", object) if names is None else np.asarray(names, object),
            fates=np.full(count, _PUBLISHED),
            track_ids=np.full(count, NO_TRACK, np.int64),
            positions_m=np.full((count, 3), np.nan, np.float32),
            covariances_m2=np.full((count, 3, 3), np.nan, np.float32),
            masks=np.full(count, None) if masks is None else np.fromiter(masks, object, count),
            embeddings=np.asarray(
                np.empty((count, 0)) if embeddings is None else embeddings, np.float32
            ),
        )

    @classmethod
    def empty(cls) -> Detections:
        return cls.of([], [], [])

    @classmethod
    def concatenate(cls, parts: Sequence[Detections]) -> Detections:
        if not parts:
            return cls.empty()
        if width := max(part.embeddings.shape[1] for part in parts):
            parts = [part._with_embeddings_of(width) for part in parts]
        return cls(*(np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS))

    def __len__(self) -> int:
        return len(self.scores)

    def __getitem__(self, rows: slice | Sequence[int] | NDArray[Any]) -> Detections:
        if isinstance(rows, np.ndarray) and rows.dtype.kind == "i":  # `take` is far quicker.
            return Detections(*[getattr(self, name).take(rows, 0) for name in _COLUMNS])
        return Detections(*[getattr(self, name)[rows] for name in _COLUMNS])

    def with_fate(self, *fates: Fate) -> Detections:
        wanted = np.zeros(len(Fate), bool)
        wanted[list(fates)] = True
        return self[wanted[self.fates]]

    def best_first(self, limit: int | None = None) -> Detections:
        return self[(-self.scores).argsort(kind="stable")[:limit]]

    def marked(self, rows: NDArray[np.bool_], fate: Fate) -> Detections:
        return self._with(self.scores, rows, fate)

    def scaled(self, factors: ArrayLike, threshold: float, fate: Fate) -> Detections:
        """Multiply the scores; a box that this takes under the threshold or to 0 gets `fate`."""
        scores = self.scores * np.asarray(factors, np.float32)
        lost = (self.fates == _PUBLISHED) & (scores < threshold)
        if np.count_nonzero(scores) < len(scores):
            lost |= (scores == 0) & (self.scores > 0)
        return self._with(scores, lost, fate)

    def _with_embeddings_of(self, width: int) -> Detections:
        if self.embeddings.shape[1]:
            return self
        return replace(self, embeddings=np.full((len(self), width), np.nan, np.float32))

    def _with(self, scores: Floats, rows: NDArray[np.bool_], fate: Fate) -> Detections:
        fates = self.fates.copy()
        fates[rows] = int(fate)
        return Detections(**{**vars(self), "scores": scores, "fates": fates})


@dataclass(frozen=True)
class Findings:
    """One frame's objects as a scorer gives them: one box each, before any threshold or filter."""

    candidates: Detections
    background_factors: Floats
    """(N,) on each candidate's score, from the background prompts."""
    road_user_factors: Floats
    """(N,) on the score of a candidate that may be a road user, or a part of one."""
    road_users: Detections

    def take(self, rows: NDArray[np.intp]) -> Findings:
        """With only these candidates."""
        factors = self.background_factors[rows], self.road_user_factors[rows]
        return Findings(self.candidates[rows], *factors, self.road_users)

    def joined(self, other: Findings) -> Findings:
        """With the candidates of `other` too."""
        return Findings(
            Detections.concatenate([self.candidates, other.candidates]),
            np.concatenate([self.background_factors, other.background_factors]),
            np.concatenate([self.road_user_factors, other.road_user_factors]),
            self.road_users,
        )


class Objects(NamedTuple):
    """One frame's objects from the filter stage on."""

    candidates: Detections
    road_users: Detections


def shown_name(label: str, name: str) -> str:
    """What people are shown: the finest name, after the winning prompt if that says something."""
    finest = name.rpartition(STEP)[2]
    if finest and label.startswith("learned:"):
        return finest
    return label if finest in ("", UNKNOWN, label) else f"{label} ({finest})"


_COLUMNS = tuple(field.name for field in fields(Detections))
