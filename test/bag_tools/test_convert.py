from dataclasses import fields

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from trees import CRATE, coco, lost_and_found, metrics_of, small_track, write_json

from bag_tools.bags.reader import Bag
from bag_tools.convert import IMAGE_TOPIC, convert
from bag_tools.datasets import Truth, message, open_dataset
from ovood_ros.errors import InputError


def messages(bag, topic):
    return [entry.decode() for entry in Bag(bag).messages([topic])]


def assert_lossless(root, bag):
    dataset = open_dataset(root)
    convert(dataset, bag)
    images, again = messages(bag, IMAGE_TOPIC), message.read_bag(bag)
    assert again.name == dataset.name
    for sample, image, copy in zip(dataset.samples, images, again.samples, strict=True):
        assert image.data.tobytes() == sample.image.read_bytes()
        assert (copy.id, copy.subset, copy.labelled) == (sample.id, sample.subset, sample.labelled)
        if sample.labelled:
            one, other = sample.truth(), copy.truth()
            for name in [*(f.name for f in fields(Truth) if f.compare), "objects", "road", "void"]:
                assert np.array_equal(getattr(one, name), getattr(other, name)), name


@pytest.mark.parametrize(
    "make", [small_track, lambda root: lost_and_found(root)[0] / "leftImg8bit"]
)
def test_a_bag_holds_the_files_bytes_and_the_whole_truth(tmp_path, make):
    assert_lossless(make(tmp_path / "set"), tmp_path / "bag")


def test_the_real_road_anomaly_converts_without_loss(data, tmp_path):
    assert_lossless(data / "RoadAnomaly_jpg", tmp_path / "bag")


def test_camera_files_become_camera_info_and_a_transform(tmp_path):
    convert(open_dataset(lost_and_found(tmp_path / "set")[0]), bag := tmp_path / "bag")
    info, (pose,) = messages(bag, "/camera/camera_info")[0], messages(bag, "/tf")[0].transforms
    assert info.k.tolist() == [2268, 0, 160.5, 0, 2225.5, 90.25, 0, 0, 1]
    assert (info.width, info.height, pose.transform.translation.z) == (320, 180, 1.18)
    turn = pose.transform.rotation
    ahead = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply([0, 0, 1])
    assert ahead == pytest.approx([np.cos(0.05), 0, -np.sin(0.05)])


def test_a_bag_scores_as_its_dataset_does_with_a_broken_and_a_missing_image(ovood, tmp_path):
    root = small_track(tmp_path / "set")
    (root / "images/curvy_1.webp").write_bytes(b"broken")
    (root / "images/curvy_2.webp").unlink()
    assert "1 have no image" in ovood("convert", root, "--out", "bag")
    for source in ("set", "bag"):
        ovood("detect", source, "--out", f"from_{source}")
        ovood("score", f"from_{source}", "--truth", source, "--region", "road")
    one, other = (metrics_of(tmp_path / f"from_{source}") for source in ("set", "bag"))
    assert one["about"]["truth_digest"] == other["about"]["truth_digest"]
    assert (other["all"]["frames_failed"], other["all"]["frames_absent"]) == (1, 1)
    assert one["all"]["FN"] == other["all"]["FN"] == 4


def test_an_existing_bag_is_kept_and_a_failed_conversion_leaves_nothing(ovood, tmp_path):
    root = small_track(tmp_path / "set")
    ovood("convert", root, "--out", "bag")
    assert "exists already" in ovood("convert", root, "--out", "bag", code=2)
    (root / "labels_masks/gravel_2_labels_semantic.png").write_bytes(b"broken")
    assert "gravel_2_labels" in ovood("convert", root, "--out", "other", code=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["bag", "set"]


def test_labels_with_no_image_at_all_are_refused(ovood, tmp_path):
    truth = write_json(tmp_path / "truth.json", coco({(1, "a.jpg"): [(CRATE, "box")]}))
    assert "no image" in ovood("convert", truth, "--out", "bag", code=2)


def test_ground_truth_of_a_newer_version_is_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(message, "VERSION", 2)
        convert(open_dataset(small_track(tmp_path / "set")), tmp_path / "bag")
    with pytest.raises(InputError, match="version 2"):
        message.read_bag(tmp_path / "bag")


def test_only_images_get_into_a_bag(ovood, tmp_path):
    (tmp_path / "notes.txt").write_text("private")
    truth = write_json(tmp_path / "set/truth.json", coco({(1, "../notes.txt"): []}))
    assert "no image" in ovood("convert", truth, "--out", "bag", code=2)
