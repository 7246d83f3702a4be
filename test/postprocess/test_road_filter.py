import cv2
import numpy as np
import pytest
from fakes import blob_pipeline, scene

from ovood_ros.detections import Fate
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Notice

LOWER_LEFT = {"road.source": "polygon", "road.polygon": "0,0.5 0.5,0.5 0.5,1 0,1"}
TALL, BESIDE = ((40, 10, 60, 110), 0.8), ((240, 100, 270, 130), 0.6)


def outcome(settings, *blobs):
    found = blob_pipeline(settings)(scene(*blobs)).candidates
    return list(map(Fate, found.fates)), pytest.approx(found.scores.tolist(), abs=0.01)


def test_a_tall_object_stands_on_the_road_and_one_beside_it_is_scored_down():
    assert outcome(LOWER_LEFT, TALL, BESIDE) == ([Fate.PUBLISHED, Fate.OFF_ROAD], [0.8, 0.18])


def test_the_papers_rule_drops_what_covers_too_little_road():
    assert outcome({**LOWER_LEFT, "road.rule": "area"}, TALL) == ([Fate.OFF_ROAD], [0])


def test_an_object_whose_foot_is_below_the_frame_is_not_held_against_the_road():
    assert outcome(LOWER_LEFT, ((200, 40, 300, 180), 0.6)) == ([Fate.PUBLISHED], [0.6])


def test_the_detector_can_be_asked_for_the_road():
    settings = {"road.source": "prompt", "road.prompt": "blue road"}
    fates, _ = outcome(settings, ((0, 90, 160, 180), 0.5, "blue"), TALL, BESIDE)
    assert fates == [Fate.PUBLISHED, Fate.OFF_ROAD]


def test_a_lost_road_hides_nothing_and_says_so():
    result = blob_pipeline({"road.source": "prompt"})(scene(TALL, BESIDE))
    assert (len(result.hazards), result.notices) == (2, (Notice.ROAD_LOST,))


@pytest.mark.parametrize("value", [np.uint8(1), np.uint8(255), np.uint16(1)])
def test_a_mask_file_of_any_size_gives_the_road(tmp_path, value):
    mask = np.zeros((40, 40), value.dtype)
    mask[20:, :20] = value
    cv2.imwrite(str(tmp_path / "m.png"), mask)
    settings = {"road.source": "mask", "road.mask_file": str(tmp_path / "m.png")}
    assert outcome(settings, TALL, BESIDE)[0] == [Fate.PUBLISHED, Fate.OFF_ROAD]


def test_a_missing_mask_file_is_an_error_at_start(tmp_path):
    with pytest.raises(ConfigError, match=r"nothing\.png"):
        blob_pipeline({"road.source": "mask", "road.mask_file": "nothing.png"}).stream()
