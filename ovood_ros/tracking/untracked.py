"""Where nothing is tracked, each published box is located as the first box of a track would be."""

import numpy as np

from ovood_ros.detections import Fate, Objects
from ovood_ros.tracking import kalman
from ovood_ros.tracking.camera_motion import Step
from ovood_ros.tracking.sightings import Viewpoint
from ovood_ros.tracking.track import Track, note_sightings


def single_frame_tracks(objects: Objects, view: Viewpoint) -> tuple[list[Track], kalman.Estimates]:
    tracks = [
        Track(road_user, own.labels[row], row=row, name=own.names[row], mean_score=score)
        for road_user, own in zip((False, True), objects, strict=True)
        for row in np.flatnonzero(own.fates == Fate.PUBLISHED.value).tolist()
        for score in [float(own.scores[row])]
    ]
    if not (tracks and view.ground):
        return tracks, kalman.Estimates.empty().with_room(len(tracks))
    seen = view.sight(np.array([objects[t.road_user].boxes_xyxy[t.row] for t in tracks], float))
    note_sightings(tracks, seen)
    return tracks, kalman.start(seen, np.zeros(len(tracks)), view.ground, Step())
