import pickle
from dataclasses import replace

import numpy as np
from tracks import Follower

from bag_tools.runs.events import find_events, write_events
from bag_tools.runs.record import FrameRecord
from ovood_ros.detections import UNKNOWN, Detections
from ovood_ros.frames import Result
from ovood_ros.tracking.names import MAX_HELD, PATIENCE, TrackNames

DOG, CAT, BOX = "animal > pet > dog", "animal > pet > cat", "cargo > box"


def hazard(name, track=-1):
    found = Detections.of([[100, 80, 140, 120]], [0.99], ["learned:default"], [name])
    return replace(found, track_ids=np.array([track]))


def along_a_track(said):
    follow = Follower()
    return [follow(hazard(name)).candidates.names[0] for name in said]


def test_a_few_odd_frames_do_not_rename_a_track():
    assert set(along_a_track([DOG, CAT, BOX, UNKNOWN, DOG, "animal", CAT, DOG])) == {DOG}


def test_a_track_takes_the_name_that_later_frames_agree_on():
    names = along_a_track([UNKNOWN, DOG, CAT, BOX, CAT, DOG] + [DOG] * PATIENCE)
    assert names == [UNKNOWN] * PATIENCE + ["animal > pet"] * PATIENCE + [DOG]


def test_a_vaguer_look_takes_no_name_away():
    assert set(along_a_track([DOG] + ["animal"] * 2 * PATIENCE)) == {DOG}


def test_a_fallen_road_user_inherits_no_name():
    assert along_a_track([BOX, "", BOX]) == [BOX, "", BOX]


def test_tracks_keep_their_own_names_in_bounded_memory():
    names = TrackNames()
    for track in range(2, 3 * MAX_HELD):
        both = Detections.concatenate([hazard(DOG if track % 2 else CAT, 1), hazard(BOX, track)])
        assert names.steady(both).names.tolist() == [CAT, BOX]
    assert len(pickle.dumps(names)) < 8 * MAX_HELD


def test_an_event_has_the_kind_and_name_of_most_of_its_frames(tmp_path):
    said = [BOX, DOG, CAT, DOG]
    records = [FrameRecord("a", n, result=Result(hazard(name, 1))) for n, name in enumerate(said)]
    write_events(tmp_path / "events.csv", find_events(records))
    header, row = (tmp_path / "events.csv").read_text().splitlines()
    assert ",kind,name,label," in header and ",animal,pet,learned:default," in row
