"""Words and crops find what they mean, on real weights and real frames.

The boxes are model-labelled.
"""

from itertools import islice

import av
import cv2
import numpy as np
import pytest

from bag_tools.datasets import open_dataset
from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.frames import Frame
from ovood_ros.geometry.boxes import iou
from ovood_ros.wire.images import read_image

COVERS_XYXY = np.array([[607, 871, 882, 963], [1182, 939, 1521, 1071]], np.float32)
"""The manhole covers in frame 16 of the clip."""


@pytest.fixture(scope="module")
def search(default_weights):
    """Encodes a frame once, and returns a function from one prompt to its result."""
    pipeline = Pipeline(load_config(settings={"segmenter.enabled": False}))

    def encode(rgb):
        pairs = [(pipeline.stream(still=True), Frame(rgb))]
        features = pipeline.encode(pairs)

        def result(prompt):
            variant = pipeline.variant(changed(pipeline.config, {"prompts": [prompt]}))
            return variant.process(pairs, features)[0]

        return result

    return encode


@pytest.fixture(scope="module")
def cones(search, data):
    samples = open_dataset(data / "RoadAnomaly_jpg").samples
    [sample] = (sample for sample in samples if sample.id.startswith("cones01"))
    return search(sample.rgb()), sample.truth().hazards_xyxy


def matched(truth_xyxy, found):
    return int((iou(truth_xyxy, found.boxes_xyxy) >= 0.5).any(axis=1).sum())


def test_a_word_finds_flat_and_ordinary_things_and_an_absent_word_nothing(search, data):
    with av.open(str(data / "videos" / "dog_on_road.mp4")) as video:
        result = search(next(islice(video.decode(video=0), 16, None)).to_ndarray(format="rgb24"))
    assert matched(COVERS_XYXY, result("manhole cover").hazards) == 2
    assert not len(result("ladder").hazards) and not len(result("traffic cone").hazards)


@pytest.mark.parametrize("word", ["manhole cover", "storm drain", "bollard", "boar"])
def test_a_word_claims_no_hazard_of_another_kind(cones, word):
    result, truth_xyxy = cones
    assert matched(truth_xyxy, result(word).hazards) == 0


@pytest.mark.parametrize("word", ["traffic cone", "objects on road"])
def test_their_own_word_and_a_general_one_find_the_hazards(cones, word):
    result, truth_xyxy = cones
    assert matched(truth_xyxy, result(word).hazards) >= len(truth_xyxy) / 2


def test_a_crop_finds_its_like_at_other_sizes_in_another_street(search, data, tmp_path):
    """The crop shows a striped panel of 300 px, and those that it must find have 80 to 210 px."""
    streets, crop = data / "streets" / "gtsdb", tmp_path / "beacon.png"
    cv2.imwrite(str(crop), read_image(streets / "00129.jpg")[416:760, 985:1083, ::-1])
    found = search(read_image(streets / "00334.jpg"))(f"image:{crop}").candidates
    beacons_xyxy = [[384, 526, 444, 732], [678, 526, 710, 640], [1234, 534, 1288, 728]]
    beacons_xyxy += [[1168, 526, 1202, 644], [1142, 522, 1168, 618], [1076, 520, 1098, 602]]
    assert matched(np.array(beacons_xyxy, np.float32), found[:6]) >= 4
    assert found.scores[0] > 0.5
