import sqlite3
from contextlib import closing

from labelling import crate, write_coco
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from trees import metrics_of

from bag_tools.bags.types import header, message
from bag_tools.scoring.foreign import ARRAY_TYPE
from bag_tools.sources import still_stamp_ns

POSE = "geometry_msgs/msg/PoseWithCovariance"


def test_a_foxy_bag_of_detections_is_scored(ovood, tmp_path):
    store = get_typestore(Stores.ROS2_FOXY)
    for name, fields in {
        "BoundingBox2D": "geometry_msgs/Pose2D center; float64 size_x; float64 size_y",
        "ObjectHypothesisWithPose": f"string id; float64 score; {POSE} pose",
        "Detection2D": "std_msgs/Header header; ObjectHypothesisWithPose[] results;"
        " BoundingBox2D bbox; sensor_msgs/Image source_img; bool is_tracking; string tracking_id",
        "Detection2DArray": "std_msgs/Header header; Detection2D[] detections",
    }.items():
        store.register(get_types_from_msg(fields.replace("; ", "\n"), f"vision_msgs/msg/{name}"))

    def make(name, *values):
        return store.types[name.replace("/", "/msg/")](*values)

    guess = make("vision_msgs/ObjectHypothesisWithPose", "crate", 0.9, message(POSE))
    box = make("vision_msgs/BoundingBox2D", make("geometry_msgs/Pose2D", 60, 120, 0), 40, 40)
    with closing(sqlite3.connect(tmp_path / "old.db3")) as database, database:
        database.execute("CREATE TABLE topics(id, name, type, serialization_format)")
        database.execute("CREATE TABLE messages(id, topic_id, timestamp, data)")
        database.execute("INSERT INTO topics VALUES(1, '/boxes', ?, 'cdr')", [ARRAY_TYPE])
        for index in range(3):
            head, image = header(still_stamp_ns(index), ""), message("sensor_msgs/msg/Image")
            one = make("vision_msgs/Detection2D", head, [guess], box, image, False, "")
            array = make("vision_msgs/Detection2DArray", head, [one] * index)
            data = bytes(store.serialize_cdr(array, ARRAY_TYPE))
            database.execute("INSERT INTO messages VALUES(?, 1, ?, ?)", [index, index, data])
    write_coco(tmp_path / "a.json", [(f"{n}.png", [crate(0)] * n) for n in range(3)])
    ovood("score", "old.db3", "--truth", "a.json", "--out", "out")
    assert [metrics_of(tmp_path / "out")["all"][key] for key in ("TP", "FP")] == [3, 0]
