import pytest
import yaml
from rosbags.highlevel import AnyReader

from bag_tools.bags.types import header, message, typestore
from bag_tools.bags.writer import BagWriter
from ovood_ros.errors import InputError

ARRAY = "vision_msgs/msg/Detection2DArray"


def test_detections_have_the_type_hash_of_vision_msgs():
    upstream = "RIHS01_214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
    assert typestore().hash_rihs01(ARRAY) == upstream


@pytest.mark.parametrize(("options", "version", "qos"), [({}, 8, str), ({"version": 9}, 9, list)])
def test_by_default_the_metadata_is_that_which_humble_reads(options, version, qos, tmp_path):
    with BagWriter(tmp_path / "bag", **options) as bag:
        bag.write("/hazards", 5, message(ARRAY, header=header(7, "front")))
    (metadata,) = yaml.safe_load((tmp_path / "bag/metadata.yaml").read_text()).values()
    topic = metadata["topics_with_message_count"][0]["topic_metadata"]
    assert (metadata["version"], type(topic["offered_qos_profiles"])) == (version, qos)
    with AnyReader([tmp_path / "bag"]) as reader:
        ((_, time_ns, data),) = reader.messages()
        assert (time_ns, reader.deserialize(data, ARRAY).header.frame_id) == (5, "front")


def test_a_bag_is_never_overwritten_and_never_left_half_written(tmp_path):
    with pytest.raises(InputError, match="exists already"), BagWriter(tmp_path):
        pass
    with pytest.raises(KeyboardInterrupt), BagWriter(tmp_path / "bag") as bag:
        bag.write("/hazards", 5, message(ARRAY))
        raise KeyboardInterrupt
    assert not any(tmp_path.iterdir())
