import json
import os
import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest
from anomaly_maps import CORNER, segmented
from fakes import scene
from pycocotools import mask as coco
from recordings import BLOBS, camera, drive, write_images, write_rosbag2

from bag_tools.datasets import open_dataset
from bag_tools.runs.folder import Run
from bag_tools.runs.maps import MapFolder
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.pixels import PixelAccumulator

RUN = Path("run")


@pytest.fixture
def segmenter(monkeypatch):
    monkeypatch.setattr("ovood_ros.pipeline.Pipeline.process", segmented)
    monkeypatch.setattr("bag_tools.runs.maps.gives_map", lambda config: True)


@pytest.fixture
def dataset(tmp_path):
    """Two scenes of two frames, in the layout of RoadObstacle21. The last image is broken."""
    root, names = tmp_path / "dataset_ObstacleTrack", ["a_0", "a_1", "b_0", "b_1"]
    write_images(root / "images", drive(4), [f"{name}.png" for name in names])
    (root / "labels_masks").mkdir()
    for name, rgb in zip(names, drive(4), strict=True):
        mask = (rgb[..., 1] == 0).astype(np.uint8)
        cv2.imwrite(str(root / f"labels_masks/{name}_labels_semantic.png"), mask)
    os.truncate(root / "images/b_1.png", 300)
    return root


def maps_of(run):
    return {str(p.relative_to(run / "maps")): p.read_bytes() for p in run.glob("maps/**/*.png")}


def metrics():
    return json.loads((RUN / "metrics.json").read_text())


def test_each_frame_gets_a_map_of_16_bits_only_when_asked(ovood, segmenter, dataset):
    ovood("detect", dataset, "--out", RUN, "--maps")
    assert sorted(maps_of(RUN)) == ["a_0.png", "a_1.png", "b_0.png"]
    levels = cv2.imread("run/maps/a_0.png", cv2.IMREAD_UNCHANGED)
    assert (levels.dtype, levels.shape) == (np.uint16, (90, 160))
    assert (levels[60, 30], levels[0, 0]) == (230 * 257, 0)
    ovood("detect", dataset, "--out", "plain")
    assert not Path("plain/maps").exists()
    said = ovood("detect", dataset, "--out", "plain", "--resume", "--maps", code=2)
    assert "it began without --maps" in said


def test_a_config_without_a_map_is_refused_before_anything_is_written(ovood, dataset):
    assert "segmenter.enabled=true" in ovood("detect", dataset, "--out", RUN, "--maps", code=2)
    assert not RUN.exists()
    assert "pixel AP" not in ovood("eval", dataset, "--out", RUN, *BLOBS)


def test_several_sources_have_a_folder_each(ovood, segmenter):
    for name in ("one", "two"):
        write_images(Path(name), drive(1))
    ovood("detect", "one", "two", "--out", RUN, "--maps")
    ids = [entry["image_id"] for entry in json.loads((RUN / "detections.json").read_text())]
    assert sorted(maps_of(RUN)) == [f"{name}.png" for name in ids] == ["one/0.png", "two/0.png"]


def test_odd_names_stay_apart_and_inside_the_folder(tmp_path):
    names = ["..", "../up", "/root", "a/b", "a%2Fb", "bag:/cam", "\0", "ü" * 200, "ü" * 201]
    records = [FrameRecord(source, 0, name) for source in names for name in names]
    records += [FrameRecord("s", index, "\N{REPLACEMENT CHARACTER}") for index in (0, 1)]
    paths = {MapFolder(tmp_path, True).path_of(record).resolve() for record in records}
    for path in paths:
        path.parent.mkdir(exist_ok=True)
        path.touch(exist_ok=False)
    assert len(paths) == len(records) and {path.parents[1] for path in paths} == {tmp_path}


def test_a_resumed_run_has_the_maps_of_an_unbroken_one(ovood, segmenter, monkeypatch):
    def break_off(pipeline, pairs):
        if pairs[0][1].stamp_ns == entries[4][1]:
            raise KeyboardInterrupt
        return segmented(pipeline, pairs)

    entries = camera(drive(6))
    bag = write_rosbag2(Path("bag"), entries)
    with monkeypatch.context() as patch:
        patch.setattr("bag_tools.runs.part.CHECKPOINT_S", 0)
        patch.setattr("ovood_ros.pipeline.Pipeline.process", break_off)
        ovood("detect", bag, "--out", RUN, "--maps", code=130)
    assert len(maps_of(RUN)) == 4
    (RUN / "maps/4.png").write_bytes(b"half a picture")
    ovood("detect", bag, "--out", RUN, "--resume")
    ovood("detect", bag, "--out", "unbroken", "--maps")
    assert maps_of(RUN) == maps_of(Path("unbroken")) and len(maps_of(RUN)) == 6


def test_masks_and_the_hidden_part_are_stored(ovood, segmenter):
    crates = ((40, 100, 48, 108), 0.9), ((100, 100, 140, 140), 0.2)
    write_images(Path("images"), [scene(*crates), scene(((0, 0, 30, 30), 1, "blue"))])
    ovood("detect", "images", "--out", RUN)
    clear, hidden = (record.result for record in Run(RUN).records())
    assert (clear.hidden_part, hidden.hidden_part) == ("", "far left")
    assert np.array_equal(clear.candidates.masks[0], CORNER) and clear.candidates.masks[1] is None
    published, weak = json.loads((RUN / "detections.json").read_text())
    assert coco.toBbox(published["segmentation"]).tolist() == published["bbox"]
    assert coco.area(published["segmentation"]) == CORNER.sum() and "segmentation" not in weak


def test_eval_scores_the_maps_where_the_truth_has_masks(ovood, segmenter, dataset):
    said = ovood("eval", dataset, "--out", RUN, *BLOBS)
    figures, accumulator = metrics(), PixelAccumulator()
    assert [figures[name]["sIoU"] for name in ("a", "b", "all", "mean")] == [1, 0.5, 0.75, 0.75]
    assert figures["mean"]["pixel_threshold"] is None
    for sample in open_dataset(dataset).samples:
        levels = cv2.imread(f"run/maps/{sample.id}.png", -1) if sample.id != "b_1" else None
        accumulator.add(None if levels is None else levels / 65535, sample.truth())
    assert accumulator.figures().items() <= figures["all"].items()
    for text in (said, (RUN / "report.html").read_text()):
        assert "mean F1" in text and "0.750 of 4" in text
    ovood("convert", dataset, "--out", "bag")
    ovood("eval", "bag", "--out", "bagged", *BLOBS)
    assert json.loads(Path("bagged/metrics.json").read_text())["all"] == figures["all"]
    assert "pixel AP" not in ovood("eval", dataset, "--out", "plain", "--no-maps", *BLOBS)


def test_a_truth_of_boxes_gets_no_pixel_figures(ovood, segmenter):
    write_images(Path("images"), drive(1))
    truth = {
        "images": [{"id": 1, "file_name": "0.png", "width": 320, "height": 180}],
        "annotations": [{"id": 1, "image_id": 1, "category_id": 1, "bbox": [40, 100, 40, 40]}],
        "categories": [{"id": 1, "name": "crate"}],
    }
    Path("truth.json").write_text(json.dumps(truth))
    ovood("eval", "images", "--truth", "truth.json", "--out", "plain", *BLOBS)
    ovood("eval", "images", "--truth", "truth.json", "--out", RUN, "--maps", *BLOBS)
    assert not Path("plain/maps").exists() and list(maps_of(RUN)) == ["0.png"]
    assert "pixel_AP" not in metrics()["all"] and metrics()["all"]["recall_32_64"] == 1


def test_a_lost_map_is_named_and_not_scored_as_empty(ovood, segmenter, dataset):
    ovood("detect", dataset, "--out", RUN, "--maps")
    (RUN / "maps/a_1.png").unlink()
    assert "a_1.png is missing" in ovood("score", RUN, "--truth", dataset, code=2)
    shutil.rmtree(RUN / "maps")
    assert "pixel AP" not in ovood("score", RUN, "--truth", dataset)
