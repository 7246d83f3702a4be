"""Where nothing is tracked, each published box is located as the first box of a track would be."""

from collections.abc import Callable

import numpy as np

from ovood_ros.detections import Fate, Floats, Objects
from ovood_ros.geometry.ground import Ground
from ovood_ros.tracking import kalman
from ovood_ros.tracking.camera_motion import Step
from ovood_ros.tracking.sightings import Sightings
from ovood_ros.tracking.track import Track, note_sightings


def single_frame_tracks(
    objects: Objects, sight: Callable[[Floats], Sightings], ground: Ground | None
) -> tuple[list[Track], kalman.Estimates]:
    tracks = [
        Track(road_user, own.labels[row], row=row, name=own.names[row], mean_score=score)
        for road_user, own in zip((False, True), objects, strict=True)
        for row in np.flatnonzero(own.fates == Fate.PUBLISHED.value).tolist()
        for score in [float(own.scores[row])]
    ]
    if not (tracks and ground):
        return tracks, kalman.Estimates.empty().with_room(len(tracks))
    seen = sight(np.array([objects[t.road_user].boxes_xyxy[t.row] for t in tracks], float))
    note_sightings(tracks, seen)
    return tracks, kalman.start(seen, np.zeros(len(tracks)), ground, Step())
