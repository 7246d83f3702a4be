import json
import shutil

import numpy as np
import pytest
from blob_runs import draw, judge
from fakes import scene
from globox import AnnotationSet
from PIL import Image
from pycocotools.coco import COCO
from recordings import camera, write_images, write_rosbag2
from trees import CRATE, STRAY, TYRE, metrics_of, save

from bag_tools.datasets import open_dataset
from bag_tools.exporting.coco import ANNOTATIONS

MISSED = (250.5, 100, 270, 130.25)
FORMATS = pytest.mark.parametrize("form", ["coco", "yolo"])


def shown(index):
    """Three events: a crate that is clearest in frame 4, a stray in 8, and a tyre in 15."""
    spans = (CRATE, range(10), 4), (STRAY, range(2, 12), 8), (TYRE, range(7, 18), 15)
    return [(box, 0.95 if index == peak else 0.9) for box, span, peak in spans if index in span]


@pytest.fixture
def run(ovood, tmp_path):
    write_rosbag2(tmp_path / "drive", camera(scene(*shown(n), seed=n) for n in range(24)))
    ovood("detect", "drive", "--out", "run")
    return tmp_path / "run"


@pytest.fixture
def reviewed(run):
    """The crate is real and the stray false; the tyre has no verdict."""
    judge(run, "yes", "no")
    draw(run, 21, MISSED)
    return run


def read_back(folder, form):
    """With a library that is not ours: for each picture's stem, its classes and boxes."""
    if form == "coco":
        pictures = AnnotationSet.from_coco(folder / ANNOTATIONS)
    else:
        pictures = AnnotationSet.from_yolo_v5(folder / "labels", image_folder=folder / "images")
        pictures.map_labels(AnnotationSet.parse_names_file(folder / "classes.txt"))
    return {
        picture.image_id.removesuffix(".jpg"): [
            (box.label, tuple(np.round(box.ltrb, 2).tolist())) for box in picture.boxes
        ]
        for picture in pictures
    }


@FORMATS
def test_verdicts_and_drawn_boxes_are_the_labels_for_another_reader_and_for_ours(
    ovood, reviewed, tmp_path, form
):
    said = ovood("export", "run", "--format", form, "--out", "set")
    assert "Hazards: 3" in said and "judged false, and are left out: 2" in said
    assert read_back(tmp_path / "set", form) == {
        "frame_000004": [("hazard", CRATE)],
        "frame_000008": [("hazard", CRATE), ("unreviewed", TYRE)],
        "frame_000021": [("hazard", MISSED)],
    }
    samples = open_dataset(tmp_path / "set").samples
    assert [s.truth().hazards_xyxy.tolist() for s in samples] == [[[*CRATE]]] * 2 + [[[*MISSED]]]
    assert np.abs(samples[0].rgb() - scene(*shown(4), seed=4).astype(int)).mean() < 3
    ovood("score", "run", "--truth", "set")
    pooled = metrics_of(reviewed)["all"]
    assert [pooled[key] for key in ("frames", "TP", "FP", "FN")] == [3, 2, 2, 1]


def test_a_zip_holds_the_folders_that_cvat_imports(ovood, reviewed, tmp_path):
    ovood("export", "run", "--format", "coco", "--out", "set.zip")
    shutil.unpack_archive(tmp_path / "set.zip", tmp_path / "set")
    coco = COCO(tmp_path / "set/annotations/instances_default.json")
    for image in coco.imgs.values():
        with Image.open(tmp_path / "set/images/default" / image["file_name"]) as picture:
            assert picture.size == (image["width"], image["height"])
    assert [(a["iscrowd"], a["segmentation"]) for a in coco.anns.values()] == [(0, [])] * 4


def test_more_frames_can_be_chosen_but_are_not_ground_truth(ovood, reviewed, tmp_path):
    choices = {
        "--frames events": [4, 8, 15, 21],
        "--frames all --rate 1": [0, 4, 8, 10, 15, 20, 21],
        "--frames events --rate 2": [0, 4, 5, 8, 10, 15, 21],
        "--rate 2": [0, 4, 5, 8, 10, 21],
    }
    for number, (words, indices) in enumerate(choices.items()):
        ovood("export", "run", "--format", "yolo", "--out", f"set{number}", *words.split())
        samples = open_dataset(tmp_path / f"set{number}").samples
        assert [int(sample.id[-2:]) for sample in samples] == indices
        assert [int(sample.id[-2:]) for sample in samples if sample.labelled] == [4, 8, 21]


def test_a_run_that_nobody_judged_gives_proposals_only_when_asked(ovood, run, tmp_path):
    assert "no verdict" in ovood("export", "run", "--format", "coco", "--out", "set", code=2)
    ovood("export", "run", "--format", "coco", "--out", "set", "--frames", "all")
    assert "unreviewed.txt lists them" in ovood("score", "run", "--truth", "set", code=2)
    (tmp_path / "set/unreviewed.txt").unlink()
    ovood("score", "run", "--truth", "set")
    assert [metrics_of(run)["all"][key] for key in ("frames", "TP", "FP", "FN")] == [24, 31, 0, 0]


def test_a_drawn_box_corrects_the_detector_and_a_judged_near_miss_counts(ovood, run, tmp_path):
    judge(run, "yes")
    draw(run, 4, (38, 98, 80, 140))
    draw(run, 4, (300, 150, 330, 190), "near_miss")
    draw(run, 4, MISSED, "near_miss", real=False)
    ovood("export", "run", "--format", "coco", "--out", "set")
    boxes = [("hazard", (38, 98, 80, 140)), ("hazard", (300, 150, 320, 180)), ("unreviewed", STRAY)]
    assert read_back(tmp_path / "set", "coco") == {"frame_000004": boxes}


def test_a_frame_in_a_gap_of_a_real_track_is_not_ground_truth(ovood, tmp_path):
    frames = (scene(*[(CRATE, 0.9)] * (n != 4), seed=n) for n in range(8))
    ovood("detect", write_rosbag2(tmp_path / "drive", camera(frames)), "--out", "run")
    judge(tmp_path / "run", "yes")
    draw(tmp_path / "run", 4, MISSED, "near_miss", real=False)
    ovood("export", "run", "--format", "coco", "--out", "set")
    assert (tmp_path / "set/unreviewed.txt").read_text() == "frame_000004\n"


@FORMATS
def test_hostile_names_stay_in_the_folder_and_apart(ovood, tmp_path, form):
    names = ["../../up", "/tmp/root", "..", "a\\b\n", "test", "Same", "same", "é" * 200, "-rf"]
    write_images(tmp_path / "in", (scene((CRATE, 0.9), seed=n) for n in range(len(names))))
    ovood("detect", "in", "--out", "run")
    path = tmp_path / "run/frames.jsonl"
    lines = zip(map(json.loads, path.read_text().splitlines()), names, strict=True)
    path.write_text("".join(json.dumps(line | {"name": name}) + "\n" for line, name in lines))
    judge(tmp_path / "run", *["yes"] * len(names))
    ovood("export", "run", "--format", form, "--out", "deep/er/set")
    assert all(tmp_path / "deep/er/set" in file.parents for file in tmp_path.rglob("*.jpg"))
    samples = open_dataset(tmp_path / "deep/er/set").samples
    assert len({sample.id.lower() for sample in samples}) == len(names)
    assert all(sample.truth().hazards_xyxy.tolist() == [[*CRATE]] for sample in samples)


def test_a_picture_has_the_brightness_that_the_runs_bit_depth_gave_it(ovood, tmp_path):
    save(tmp_path / "in/deep.png", scene()[..., 0].astype(np.uint16) * 4)
    ovood("detect", "in", "--out", "run", "--set", "bit_depth=12")
    ovood("export", "run", "--format", "yolo", "--out", "set", "--frames", "all")
    exported = open_dataset(tmp_path / "set").samples[0].rgb()
    assert exported.mean() == pytest.approx(scene().mean() / 4, abs=1)


def test_nothing_is_overwritten_and_a_changed_source_leaves_nothing(ovood, reviewed, tmp_path):
    words = "export", "run", "--format", "yolo", "--out"
    assert "exists already" in ovood(*words, "drive", code=2)
    assert "--rate must be above 0" in ovood(*words, "set", "--rate", "0", code=2)
    assert "give RUN and --format" in ovood("export", "run", "--out", "set", code=2)
    shutil.rmtree(tmp_path / "drive")
    assert "drive is gone" in ovood(*words, "set", code=2)
    write_rosbag2(tmp_path / "drive", camera(scene(*shown(n), seed=n % 9) for n in range(24)))
    assert "frame 21 of" in ovood(*words, "set", code=2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["drive", "run"]
