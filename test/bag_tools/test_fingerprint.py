import cv2

from bag_tools.datasets import open_dataset
from bag_tools.fingerprint import SeenFrames, fingerprint
from ovood_ros.wire.images import decode_bytes, encode_jpeg


def test_a_frame_is_known_after_shrinking_and_jpeg_but_its_neighbours_are_not(data):
    first, *others = (s.rgb() for s in open_dataset(data / "dataset_ObstacleTrack").samples[:6])
    seen = SeenFrames({"threshold": [fingerprint(first)], "fit": [fingerprint(first)]})
    small = cv2.resize(first, (960, 540), interpolation=cv2.INTER_AREA)
    assert seen.use_of(fingerprint(decode_bytes(encode_jpeg(small, 70)))) == "fit"
    assert [seen.use_of(mark) for mark in ("", *map(fingerprint, others))] == [""] * 6
