"""Joins the objects of a vehicle's cameras into one scene, in which each object appears once."""

import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from ovood_ros.config import Config
from ovood_ros.detections import NO_TRACK
from ovood_ros.frames import FAILURES, Result
from ovood_ros.geometry.vehicle import Odometry
from ovood_ros.objects import VehicleObject
from ovood_ros.scene import Scene, SceneObject

GATE = 9.2
"""Two objects within this squared Mahalanobis distance are one. It holds 99% of true pairs."""
HOLD_FACTOR = 2.5
"""On the gate, for a pair that was one object in the last scene."""
SLACK_M = 0.2
"""For errors of the mounts, which no covariance holds."""
UNKNOWN_SPEED_MPS = 10.0
"""How fast an object may have moved between two cameras' stamps, where nothing measures it."""
_NOT_METRES = ("track_id", "road_user", "label", "name", "confidence", "row", "age_s", "unseen_s")


@dataclass(frozen=True)
class CameraView:
    """What a camera's newest frame says."""

    stamp_ns: int
    arrival_s: float
    """On any steady clock. It shows that a camera has stopped even if no stamp advances."""
    objects: tuple[VehicleObject, ...]
    vehicle_frame: str
    odometry: Odometry | None
    trusted: bool
    failed: bool

    @classmethod
    def of(
        cls, result: Result, stamp_ns: int, arrival_s: float, odometry: Odometry | None
    ) -> "CameraView":
        health = result.trusted, not FAILURES.isdisjoint(result.faults)
        return cls(stamp_ns, arrival_s, result.objects, result.vehicle_frame, odometry, *health)


@dataclass(frozen=True)
class _Member:
    camera: str
    found: VehicleObject
    """At the scene's stamp."""
    slack_m: float

    @property
    def own_id(self) -> str:
        """That of `~/hazards` for the hazard of an only camera; empty without a track."""
        if self.found.track_id == NO_TRACK:
            return ""
        number = f"{'user_' * self.found.road_user}{self.found.track_id}"
        return f"{self.camera}/{number}" if self.camera else number


class CameraMerger:
    def __init__(self, cameras: Sequence[str], config: Config) -> None:
        self._views: dict[str, CameraView | None] = dict.fromkeys(cameras)
        self._max_age_s, self._timeout_s = config.node.frame_timeout_s, config.vehicle.timeout_s
        self._frame_id = config.vehicle.frame or "base_footprint"
        self._latest: CameraView | None = None
        self._ids: dict[str, str] = {}
        """From each track's own id to the one that it is published under."""

    def reset(self) -> None:
        self._views, self._latest, self._ids = dict.fromkeys(self._views), None, {}

    def update(self, views: Mapping[str, CameraView]) -> bool:
        """Takes a batch of frames, and returns whether any of them makes a new scene.

        A frame that failed says nothing, so the objects of the one before it stay.
        """
        for camera, view in views.items():
            if not view.failed:
                self._views[camera] = self._latest = view
                self._frame_id = view.vehicle_frame or self._frame_id
            elif last := self._views[camera]:
                self._views[camera] = replace(last, trusted=False)
        return not all(view.failed for view in views.values())

    def scene(self) -> Scene:
        """At the newest stamp. A camera whose last frame is too old counts as blind."""
        views = {name: view for name, view in self._views.items() if view and self._recent(view)}
        stamp_ns = max((view.stamp_ns for view in views.values()), default=0)
        groups: list[list[_Member]] = []
        for camera, view in views.items():
            self._join(groups, [self._member(camera, view, o, stamp_ns) for o in view.objects])
        groups.sort(key=lambda group: -max(member.found.age_s for member in group))
        objects = tuple(map(_merged, self._name(groups), groups))
        complete = sum(view.trusted for view in views.values()) == len(self._views)
        mounted = all(view.vehicle_frame for view in views.values())
        return Scene(stamp_ns, self._frame_id, objects, complete, mounted)

    def _recent(self, view: CameraView) -> bool:
        latest = self._latest or view
        apart_s = abs(latest.stamp_ns - view.stamp_ns) / 1e9
        return max(apart_s, latest.arrival_s - view.arrival_s) <= self._max_age_s

    def _member(self, camera: str, view: CameraView, found: VehicleObject, now_ns: int) -> _Member:
        # Each camera measures the side that faces it.
        slack_m = SLACK_M + found.width_m / 2
        if elapsed_s := (now_ns - view.stamp_ns) / 1e9:
            found = replace(
                found,
                age_s=found.age_s + elapsed_s,
                unseen_s=found.unseen_s + elapsed_s,
                time_to_contact_s=float(np.maximum(found.time_to_contact_s - elapsed_s, 0)),
            )
            if view.odometry:
                found = _advanced(found, view.odometry, elapsed_s)
            elif elapsed_s <= self._timeout_s:
                slack_m += UNKNOWN_SPEED_MPS * elapsed_s
            else:
                found = VehicleObject(**{key: getattr(found, key) for key in _NOT_METRES})
        return _Member(camera, found, slack_m)

    def _join(self, groups: list[list[_Member]], members: list[_Member]) -> None:
        """Adds each of a camera's objects to the group that shows it, or to a new one."""
        places = {}
        if groups and members:
            costs = np.array([[self._cost(m, group) for group in groups] for m in members])
            pairs = zip(*linear_sum_assignment(costs), strict=True)
            places = {row: column for row, column in pairs if costs[row, column] < GATE}
        for row, member in enumerate(members):
            if row in places:
                groups[places[row]].append(member)
            else:
                groups.append([member])

    def _cost(self, member: _Member, group: list[_Member]) -> float:
        costs, own_id = [GATE], self._ids.get(member.own_id)
        for other in group:
            if member.found.road_user == other.found.road_user:
                held = own_id is not None and own_id == self._ids.get(other.own_id)
                costs.append(_distance(member, other) / (HOLD_FACTOR if held else 1))
        return min(filter(math.isfinite, costs))

    def _name(self, groups: list[list[_Member]]) -> list[str]:
        """Each group keeps the id of its oldest track, unless an older group has taken that."""
        names: list[str] = []
        ids: dict[str, str] = {}
        for group in groups:
            by_age = sorted(group, key=lambda member: -member.found.age_s)
            own = [member.own_id for member in by_age if member.own_id]
            wishes = itertools.chain(
                (self._ids[key] for key in own if key in self._ids),
                (f"{key}{'+' * count}" for count in itertools.count() for key in own),
            )
            names.append(next(wish for wish in wishes if wish not in names) if own else "")
            ids |= dict.fromkeys(own, names[-1])
        self._ids = ids
        return names


def _advanced(found: VehicleObject, odometry: Odometry, elapsed_s: float) -> VehicleObject:
    """As the vehicle sees it a moment later. An object of unknown velocity stands."""
    velocity = np.array(found.velocity_mps)
    shift = (np.nan_to_num(velocity) - odometry.velocity_mps) * elapsed_s
    cos, sin = (f(odometry.yaw_rate_rps * elapsed_s) for f in (math.cos, math.sin))
    turn = np.array([[cos, sin], [-sin, cos]])
    (x, y), (vx, vy) = (np.array([found.position_m[:2] + shift, velocity]) @ turn.T).tolist()
    spread = found.covariance_m2 + np.nan_to_num(found.velocity_covariance) * elapsed_s**2
    (xx, xy), (_, yy) = (turn @ spread @ turn.T).tolist()
    position_m, covariance_m2 = (x, y, found.position_m[2]), ((xx, xy), (xy, yy))
    return replace(found, position_m=position_m, covariance_m2=covariance_m2, velocity_mps=(vx, vy))


def _distance(first: _Member, second: _Member) -> float:
    """Squared Mahalanobis; NaN if either has no position."""
    a, b, slack = first.found, second.found, max(first.slack_m, second.slack_m) ** 2
    dx, dy = a.position_m[0] - b.position_m[0], a.position_m[1] - b.position_m[1]
    xx, xy, yy = (
        a.covariance_m2[i][j] + b.covariance_m2[i][j] for i, j in ((0, 0), (0, 1), (1, 1))
    )
    xx, yy = xx + slack, yy + slack
    return (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (xx * yy - xy * xy)


def _merged(public_id: str, group: list[_Member]) -> SceneObject:
    """Takes the surest camera's estimate: they all err with the same pitch, so a mean gains little.

    Where the cameras disagree on the danger, the more cautious one wins.
    """
    group = sorted(group, key=lambda m: m.found.covariance_m2[0][0] + m.found.covariance_m2[1][1])
    found, every = group[0].found, [member.found for member in group]
    if len(group) > 1:
        found = replace(
            found,
            confidence=max(own.confidence for own in every),
            age_s=max(own.age_s for own in every),
            unseen_s=min(own.unseen_s for own in every),
            time_to_contact_s=_soonest(own.time_to_contact_s for own in every),
            in_path=any(own.in_path for own in every),
        )
    return SceneObject(public_id, tuple(m.camera for m in group if m.camera), found)


def _soonest(times_s: Iterable[float]) -> float:
    return min((time_s for time_s in times_s if not math.isnan(time_s)), default=math.nan)
