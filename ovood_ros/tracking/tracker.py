"""One camera's tracks of hazards and road users. Start reading at `Tracker.update`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from ovood_ros.config.vehicle import TrackingConfig
from ovood_ros.detections import Detections, Fate, Floats, Objects
from ovood_ros.geometry.ground import Ground
from ovood_ros.prompts.parsing import Prompt
from ovood_ros.stored import StoredArray
from ovood_ros.tracking import kalman
from ovood_ros.tracking.association import assign
from ovood_ros.tracking.boxes import Boxes, trackable, with_faint
from ovood_ros.tracking.camera_motion import Step
from ovood_ros.tracking.kalman import STATES, Estimates
from ovood_ros.tracking.map_search import search_map
from ovood_ros.tracking.names import TrackNames
from ovood_ros.tracking.sightings import Sightings, Viewpoint
from ovood_ros.tracking.track import NO_ROW, Track, note_sightings

MAX_TRACKS = 256
APPEARANCE_GAIN = 0.3
"""The share of a new box in its track's appearance."""
WEAK_SIGMA = 0.1
"""Added to the errors of a weak box, as a share of its size: it often shows a part, or too much."""
MAX_STANDING_MPS = 1.0
"""An object that is slower than this over the ground counts as standing."""
MAX_SEARCH_S = 0.5
"""A track that has been unseen for longer no longer knows well enough where to look in the map."""
ROUND_UP = 1 + 2**-23
"""The float32 nearest to a threshold such as 0.7 lies under it; the next one does not."""


@dataclass
class Tracker:
    config: TrackingConfig
    tracks: list[Track] = field(default_factory=list)
    estimates: Estimates = field(default_factory=Estimates.empty)
    appearances: StoredArray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """These two have a row for each track."""
    last_ids: list[int] = field(default_factory=lambda: [0, 0])
    """Of hazards and of road users."""
    names: TrackNames = field(default_factory=TrackNames)
    threshold: float = 0.0
    prompts: frozenset[Prompt] = frozenset()
    """What the last frame was scored with."""

    def __post_init__(self) -> None:
        count, (means, covariances) = len(self.tracks), vars(self.estimates).values()
        shapes = means.shape, covariances.shape, self.appearances.shape[:-1], len(self.last_ids)
        if shapes != ((count, STATES), (count, STATES, STATES), (count,), 2):
            raise ValueError("the stored tracks are damaged")

    def forget(self) -> None:
        """Drops every track. Ids are not used again."""
        self._keep([])

    def follow_settings(self, prompts: frozenset[Prompt], threshold: float) -> None:
        """A track ends with the prompt that found it, and a new background prompt ends them all."""
        if prompts != self.prompts:
            spared = not any(prompt.weight < 0 for prompt in prompts - self.prompts)
            gone = {prompt.label for prompt in self.prompts - prompts}
            self._keep([t.road_user or (spared and t.label not in gone) for t in self.tracks])
        if threshold > self.threshold:  # Faint boxes must not prolong what the old one passed.
            for track in self.tracks:
                track.faint_s = np.inf
        self.prompts, self.threshold = prompts, threshold

    def update(
        self, objects: Objects, anomaly_map: Floats | None, view: Viewpoint, step: Step
    ) -> Objects:
        """Gives ids to confirmed tracks, and publishes their boxes even under the threshold.

        A box over the threshold stays published, whether or not its track is confirmed.
        """
        self._predict(view, step)
        boxes = trackable(objects, self.threshold, self.config)
        if not (self.tracks or len(boxes.rows)):
            return objects
        if self.appearances.shape[1] != boxes.embeddings.shape[1]:
            self.appearances = np.zeros((len(self.tracks), boxes.embeddings.shape[1]), np.float32)
        seen = view.sight(boxes.xyxy)
        rows, columns = self._assign(boxes, seen)
        if anomaly_map is not None and (found := self._search(anomaly_map, view, boxes, rows)):
            extra = Detections.concatenate(list(found.values()))
            rows = np.concatenate([rows, list(found)])
            columns = np.concatenate([columns, len(boxes.rows) + np.arange(len(found))])
            objects, boxes = with_faint(objects, boxes, extra)
            seen = view.sight(boxes.xyxy)
        rows, columns = self._add_tracks(rows, columns, boxes)
        seen = seen.loosened(WEAK_SIGMA * (boxes.margins < 0))
        self._correct(rows, seen.take(columns), boxes.embeddings[columns], view.ground, step)
        return self._publish(objects, rows.tolist(), columns, boxes, step.duration_s)

    def reported(self, step: Step) -> Estimates:
        """Most hazards stand still, which tells their closing speed from the first frame."""
        sigmas_mps = [np.inf if t.road_user else t.speed_sigma_mps for t in self.tracks]
        return kalman.assume_standing(self.estimates, np.array(sigmas_mps), step)

    def _keep(self, wanted: Sequence[bool] | NDArray[np.bool_]) -> None:
        rows = np.flatnonzero(wanted)
        if len(rows) < len(self.tracks):
            self.tracks = [self.tracks[row] for row in rows]
            self.estimates, self.appearances = self.estimates.take(rows), self.appearances[rows]

    def _predict(self, view: Viewpoint, step: Step) -> None:
        if not self.tracks:
            return
        sigmas_mps = np.array([track.speed_sigma_mps for track in self.tracks])
        self.estimates, alive = kalman.predict(self.estimates, sigmas_mps, view.ground, step)
        for row, track in enumerate(self.tracks):
            held = self._hold_in_blind_zone(row, view, step)
            alive[row] &= track.age(step.duration_s, held, self.config)
        if len(alive) > MAX_TRACKS:
            alive[np.argsort([track.unseen_s for track in self.tracks])[MAX_TRACKS:]] = False
        self._keep(alive)

    def _hold_in_blind_zone(self, row: int, view: Viewpoint, step: Step) -> bool:
        """What stood still when it went under the bonnet is taken to stay there."""
        track, mean = self.tracks[row], self.estimates.means[row]
        if step.velocity_mps is None or not (track.unseen_s and track.coasts and track.on_road):
            return False
        speed_mps = math.hypot(*mean[kalman.VELOCITY] + step.velocity_mps)
        if speed_mps > MAX_STANDING_MPS or not view.is_below_view(mean[kalman.BOX]):
            return False
        covariance, mean[kalman.VELOCITY] = self.estimates.covariances[row], -step.velocity_mps
        covariance[kalman.VELOCITY], covariance[:, kalman.VELOCITY] = 0, 0
        return True

    def _assign(self, boxes: Boxes, seen: Sightings) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        memory_s = self.config.memory_s
        return assign(self.tracks, self.estimates, self.appearances, boxes, seen, memory_s)

    def _search(
        self, anomaly_map: Floats, view: Viewpoint, boxes: Boxes, paired: NDArray[np.intp]
    ) -> dict[int, Detections]:
        """A box from the map for each confirmed hazard that has none, by the track's row."""
        found: dict[int, Detections] = {}
        for row in sorted(set(range(len(self.tracks))) - set(paired.tolist())):
            track = self.tracks[row]
            lost = track.unseen_s > MAX_SEARCH_S
            if track.road_user or lost or not track.holds(self.config.memory_s):
                continue
            taken = [boxes.xyxy[~boxes.road_user & (boxes.margins >= 0)]]
            taken += [own.boxes_xyxy for own in found.values()]
            expected = view.box_of(self.estimates.means[row, kalman.BOX])
            if box := search_map(track, expected, anomaly_map, np.concatenate(taken), view):
                found[row] = box
        return found

    def _add_tracks(
        self, rows: NDArray[np.intp], columns: NDArray[np.intp], boxes: Boxes
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Adds an empty track for each box that has none and may start one, and pairs them up."""
        free = ~boxes.faint
        free[columns] = False
        if not (count := int(free.sum())):
            return rows, columns
        rows = np.concatenate([rows, len(self.tracks) + np.arange(count)])
        self.tracks += [Track(road_user) for road_user in boxes.road_user[free].tolist()]
        self.estimates = self.estimates.with_room(count)
        self.appearances = np.concatenate([self.appearances, boxes.embeddings[free]])
        return rows, np.concatenate([columns, np.flatnonzero(free)])

    def _correct(
        self,
        rows: NDArray[np.intp],
        seen: Sightings,
        embeddings: Floats,
        ground: Ground | None,
        step: Step,
    ) -> None:
        tracks = [self.tracks[row] for row in rows.tolist()]
        on_road = np.isfinite(seen.inverse_depths).tolist()
        # A track that comes onto a known road starts its filter again, as its depth was a guess.
        fresh = np.array(
            [not t.hits or now > t.on_road for t, now in zip(tracks, on_road, strict=True)], bool
        )
        seen.variances[:] *= np.array([track.jitter for track in tracks])[:, None]
        if len(old := np.flatnonzero(~fresh)):
            known, surprises = kalman.update(self.estimates.take(rows[old]), seen.take(old), ground)
            self.estimates.put(rows[old], known)
            for index, surprise in zip(old.tolist(), surprises.tolist(), strict=True):
                tracks[index].learn_jitter(surprise)
        if len(new := np.flatnonzero(fresh)):
            sigmas_mps = np.array([tracks[index].speed_sigma_mps for index in new])
            self.estimates.put(rows[new], kalman.start(seen.take(new), sigmas_mps, ground, step))
        note_sightings(tracks, seen)
        mixed = (1 - APPEARANCE_GAIN) * self.appearances[rows] + APPEARANCE_GAIN * embeddings
        self.appearances[rows] = mixed / np.sqrt((mixed**2).sum(axis=1, keepdims=True) + 1e-12)

    def _publish(
        self,
        objects: Objects,
        rows: list[int],
        columns: NDArray[np.intp],
        boxes: Boxes,
        step_s: float,
    ) -> Objects:
        """Counts each box as evidence, and writes into it what its track knows."""
        found, users = objects
        scores, labels, fates = found.scores.copy(), found.labels.copy(), found.fates.copy()
        ids = found.track_ids.copy(), users.track_ids.copy()
        facts = (column[columns].tolist() for column in (boxes.rows, boxes.margins, boxes.faint))
        for index, row, margin, faint in zip(rows, *facts, strict=True):
            track = self.tracks[index]
            own = objects[track.road_user]
            score = max(float(own.scores[row]), 0 if track.road_user else self.threshold)
            if track.observe(score, margin, faint, step_s, self.config) and not track.confirmed:
                self.last_ids[track.road_user] += 1
                track.id = self.last_ids[track.road_user]
            track.row, ids[track.road_user][row] = row, track.id
            if margin >= 0 or not track.confirmed:
                track.label = own.labels[row]
            else:
                scores[row] = max(track.mean_score, np.float32(self.threshold).item() * ROUND_UP)
                labels[row], fates[row] = track.label, Fate.PUBLISHED
        found = replace(found, scores=scores, labels=labels, fates=fates, track_ids=ids[0])
        found = self.names.steady(found)

        order = (-scores).argsort(kind="stable")
        places = order.argsort().tolist()
        for track in self.tracks:
            if track.row != NO_ROW and not track.road_user:
                track.name, track.row = found.names[track.row], places[track.row]
        return Objects(found[order], replace(users, track_ids=ids[1]))
