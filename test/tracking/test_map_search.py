import numpy as np
import pytest
from tracks import Follower, boxes

BOX = (900, 600, 980, 660)


def anomalies(*corners):
    """A map of a quarter of the frame's resolution."""
    values = np.zeros((270, 480), np.float32)
    for x1, y1, x2, y2 in np.floor_divide(corners, 4):
        values[y1:y2, x1:x2] = 0.9
    return values


def after_a_track(anomaly_map, frames=1, found=(), score=0.95, settings=None):
    follow = Follower(settings)
    follow(boxes([BOX], [score], label="dog"), 1)
    times_s = 1.1 + np.arange(frames) / 10
    return [follow(boxes(found), time_s, anomaly_map=anomaly_map).hazards for time_s in times_s]


def test_a_confirmed_track_without_a_box_takes_the_map_s_own_outline():
    shown = (904, 604, 984, 660)
    [found] = after_a_track(anomalies(shown))
    assert found.boxes_xyxy.tolist() == [list(shown)] and found.masks[0].all()
    assert (found.track_ids[0], found.labels[0], found.raw_scores[0]) == (1, "dog", 0)
    assert found.scores[0] >= 0.5


@pytest.mark.parametrize(
    "shown",
    [(0, 0, 0, 0), (990, 600, 1070, 660), (900, 600, 916, 660), (700, 400, 1200, 900)],
    ids=["bare road", "something beside it", "a sliver", "something larger"],
)
def test_no_box_is_made_where_the_map_does_not_show_the_object(shown):
    assert len(after_a_track(anomalies(shown))[0]) == 0


def test_the_map_alone_holds_a_track_only_for_a_while():
    counts = [len(found) for found in after_a_track(anomalies(BOX), frames=20)]
    assert counts[:14] == [1] * 14 and not any(counts[15:])


def test_the_map_confirms_no_track():
    assert not any(map(len, after_a_track(anomalies(BOX), frames=10, score=0.55)))


def test_a_hazard_that_passes_in_front_does_not_carry_the_track_away():
    occluder = (700, 300, 1200, 900)
    [found] = after_a_track(anomalies(BOX), found=[occluder])
    assert found.track_ids.tolist() == [2]


def test_nothing_is_found_on_the_bonnet():
    settings = {"ignore": ["0,0.5 1,0.5 1,1 0,1"]}
    assert len(after_a_track(anomalies(BOX), settings=settings)[0]) == 0
