"""What CVAT, Label Studio and Roboflow export, read without an edit."""

import json

import numpy as np
import pytest
from labelling import (
    crate,
    labelled_drive,
    percent,
    studio_task,
    studio_track,
    write,
    write_coco,
    write_cvat_images,
    write_cvat_video,
    write_studio_images,
    write_voc,
    write_yolo,
)
from PIL import Image
from recordings import BLOBS, crate_x, drive, write_images, write_video
from trees import coco, metrics_of, write_json

from bag_tools.datasets import Kind, find_dataset, open_dataset
from bag_tools.training.examples import labelled
from ovood_ros.errors import InputError

NAMES = ["a.png", "b c.png", "d.1.png"]
SEEN = (0, 2)
FRAMES = [f"frame_{index:06}.png" for index in range(8)]
UPLOADED = [f"0a1b2c3d-{name.replace(' ', '_')}" for name in NAMES]


def roboflow(split):
    return [f"{split}{index}_png.rf.0a1b.png" for index in range(3)]


def stills(folder, names=NAMES):
    return labelled_drive(folder, names, SEEN)


STILLS = {
    "CVAT COCO": lambda r: write_coco(
        r / "annotations/instances_default.json", stills(r / "images/default")
    ),
    "CVAT XML": lambda r: write_cvat_images(r / "annotations.xml", stills(r / "images")),
    "CVAT VOC": lambda r: write_voc(r / "Annotations", stills(r / "JPEGImages")),
    "CVAT YOLO 1.1": lambda r: write_yolo(r / "obj_train_data", stills(r / "obj_train_data")),
    "Studio JSON": lambda r: write_studio_images(r / "project-1.json", stills(r / "images")),
    "Studio JSON-MIN": lambda r: write_studio_images(r / "p.json", stills(r), minimal=True),
    "Studio local files": lambda r: write_studio_images(
        r / "p.json",
        [(name.replace(" ", "%20"), boxes) for name, boxes in stills(r / "day1")],
        "/data/local-files/?d=home/day1/",
    ),
    "Studio COCO": lambda r: write_coco(
        r / "result.json", stills(r / "images", UPLOADED), 0, "../../media/upload/1/"
    ),
    "Studio YOLO": lambda r: write_yolo(r / "labels", stills(r / "images", UPLOADED)),
    "YOLO in one folder": lambda r: write_yolo(r, stills(r)),
}
SPLITS = {
    "Roboflow COCO": lambda r, s: write_coco(
        r / s / "_annotations.coco.json", stills(r / s, roboflow(s)), 0
    ),
    "Roboflow YOLO": lambda r, s: write_yolo(
        r / s / "labels", stills(r / s / "images", roboflow(s))
    ),
    "Roboflow Darknet": lambda r, s: write_yolo(r / s, stills(r / s, roboflow(s))),
    "Roboflow VOC": lambda r, s: write_voc(r / s, stills(r / s, roboflow(s))),
    "Ultralytics": lambda r, s: write_yolo(r / "labels" / s, stills(r / "images" / s)),
    "CVAT project": lambda r, s: write_coco(
        r / f"annotations/instances_{s}.json", stills(r / "images" / s)
    ),
}


def video_frames():
    return labelled_drive(None, FRAMES, range(6))


def cvat_yolo(root):
    write_yolo(root / "labels/train", video_frames())
    write(root / "train.txt", "".join(f"data/images/train/{name}\n" for name in FRAMES))


VIDEOS = {
    "CVAT COCO": lambda r: write_coco(r / "annotations/instances_default.json", video_frames()),
    "CVAT for images": lambda r: write_cvat_images(
        r / "annotations.xml", [(name[:-4], boxes) for name, boxes in video_frames()]
    ),
    "CVAT for video": lambda r: write_cvat_video(r / "annotations.xml", video_frames()),
    "CVAT YOLO": cvat_yolo,
    "CVAT VOC": lambda r: write_voc(r / "Annotations", video_frames()),
    "Studio": lambda r: write_json(
        r / "p.json", [studio_track("/data/upload/1/0a1b2c3d-drive.mp4", 8, 5)]
    ),
    "Studio at its default of 24 Hz": lambda r: write_json(
        r / "p.json", [studio_track("s3://bucket/drive.mp4", 8, 5, rate_hz=24)]
    ),
}


def outcome(folder, subset="all"):
    figures = metrics_of(folder)[subset]
    return [figures[key] for key in ("frames", "TP", "FP", "FN", "AP50")]


def boxes(sample):
    return sample.truth().boxes_xyxy.round(1).tolist()


@pytest.mark.parametrize("export", STILLS)
def test_an_export_of_stills_gives_its_boxes_on_its_own_and_the_original_images(
    export, ovood, tmp_path
):
    STILLS[export](tmp_path / "set")
    samples = open_dataset(tmp_path / "set").samples
    assert [boxes(sample) for sample in samples] == [[[*crate(0)]], [], [[*crate(2)]]]
    assert crate_x(samples[2].rgb()) == 2
    stills(tmp_path / "originals")
    ovood("eval", "originals", "--truth", "set", "--out", "run", *BLOBS)
    assert outcome(tmp_path / "run") == [3, 2, 0, 0, 1]


@pytest.mark.parametrize("export", SPLITS)
def test_splits_are_subsets_and_each_can_be_named_alone(export, ovood, tmp_path):
    for split in ("train", "valid", "test"):
        SPLITS[export](tmp_path / "set", split)
    ovood("eval", "set", "--out", "run", *BLOBS)
    assert outcome(tmp_path / "run") == [9, 6, 0, 0, 1]
    assert outcome(tmp_path / "run", "valid") == [3, 2, 0, 0, 1]
    ovood("convert", "set", "--out", "bag")
    ovood("eval", "bag", "--out", "again", *BLOBS)
    assert metrics_of(tmp_path / "again")["all"] == metrics_of(tmp_path / "run")["all"]
    assert {example.place for example in labelled(tmp_path / "set", {})} == {
        "train",
        "valid",
        "test",
    }
    one = min((tmp_path / "set").rglob("*valid*"))
    assert [len(boxes(sample)) for sample in open_dataset(one).samples] == [1, 0, 1]


@pytest.mark.parametrize("export", VIDEOS)
def test_an_export_of_a_video_serves_every_command(export, ovood, tmp_path):
    VIDEOS[export](tmp_path / "set")
    write_video(tmp_path / "drive.mp4", drive(8, range(6)))
    ovood("eval", "drive.mp4", "--truth", "set", "--out", "run", *BLOBS)
    assert outcome(tmp_path / "run") == [8, 6, 0, 0, 1]
    ovood("convert", "drive.mp4", "--truth", "set", "--out", "bag")
    ovood("eval", "bag", "--out", "converted", *BLOBS)
    assert outcome(tmp_path / "converted") == [8, 6, 0, 0, 1]
    assert "Put the images or the video" in ovood("eval", "set", "--out", "no", *BLOBS, code=2)
    (tmp_path / "drive.mp4").rename(tmp_path / "set/drive.mp4")
    assert find_dataset(tmp_path / "set") is None
    ovood("eval", "set", "--out", "beside", *BLOBS)
    assert outcome(tmp_path / "beside") == [8, 6, 0, 0, 1]
    examples = labelled(tmp_path / "set", {})
    assert [crate_x(examples[index].rgb()) for index in (4, 1, 2)] == [4, 1, 2]
    assert examples[4].truth().boxes_xyxy[0] == pytest.approx(crate(4), abs=0.5)


def test_a_runs_own_results_on_a_video_are_scored_by_index_and_not_by_cvats_ids(ovood, tmp_path):
    write_video(tmp_path / "drive.mp4", drive(8, range(6)))
    write_coco(tmp_path / "labels.json", video_frames())
    ovood("detect", "drive.mp4", "--out", "run")
    ovood("score", "run/detections.json", "--truth", "labels.json", "--out", "out")
    assert outcome(tmp_path / "out") == [8, 6, 0, 0, 1]


def test_a_cvat_task_with_a_start_and_a_step_labels_only_those_frames(tmp_path):
    file = write_cvat_video(tmp_path / "annotations.xml", video_frames(), start=1, step=3)
    assert [(s.id[-1], len(boxes(s))) for s in open_dataset(file).samples] == [
        ("1", 1),
        ("4", 1),
        ("7", 0),
    ]


def test_labels_of_several_videos_go_to_each_by_its_name(ovood, tmp_path):
    (tmp_path / "set").mkdir()
    for name, last in (("a b", 2), ("c", 5), ("unlabelled", 7)):
        write_video(tmp_path / f"set/{name}.mp4", drive(8, range(last + 1)))
    tasks = [studio_track("/data/upload/1/0a1b2c3d-a_b.mp4", 8, 2), studio_track("c.mp4", 8, 5)]
    write_json(tmp_path / "set/p.json", tasks)
    ovood("eval", "set", "--out", "run", *BLOBS)
    assert outcome(tmp_path / "run") == [16, 9, 0, 0, 1]


@pytest.mark.parametrize(
    ("frames", "first_id", "said"),
    [
        ([(f"frame_{n:06}.png", []) for n in range(1, 9)], 1, "count from 1"),
        ([("shot_7.png", [])], 1, "its frame is unclear"),
        ([("drive_mp4-0_jpg.rf.0a1b.jpg", [])], 0, "run on the export's own images"),
        ([("a.png", [])], 99, "no frame matches"),
    ],
)
def test_labels_that_do_not_fit_are_refused_before_a_model_loads(
    frames, first_id, said, ovood, tmp_path, monkeypatch
):
    monkeypatch.setattr("ovood_ros.pipeline.load_detector", lambda _: pytest.fail("loaded"))
    write_video(tmp_path / "drive.mp4", drive(8))
    write_coco(tmp_path / "labels.json", frames, first_id)
    assert said in ovood(
        "eval", "drive.mp4", "--truth", "labels.json", "--out", "r", *BLOBS, code=2
    )
    assert not (tmp_path / "r").exists()


def test_a_video_without_labels_asks_for_them(ovood, tmp_path):
    write_video(tmp_path / "drive.mp4", drive(2))
    assert "--truth" in ovood("eval", "drive.mp4", "--out", "run", *BLOBS, code=2)


def phone_photo(path):
    """It is 320x180 as it is shown, and stored on its side."""
    path.parent.mkdir(parents=True)
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(next(drive(1)))).save(path, exif=exif)


def test_a_phones_photo_is_labelled_as_it_is_shown(tmp_path):
    phone_photo(tmp_path / "images/a.jpg")
    write_yolo(tmp_path / "labels", [("a.jpg", [crate(0)])])
    assert boxes(open_dataset(tmp_path).samples[0]) == [[*crate(0)]]
    # Label Studio's COCO has the stored size, and scales its polygons by it.
    polygon = np.multiply(crate(0), [180 / 320, 320 / 180] * 2).tolist()
    tree = coco({(0, "a.jpg"): [(crate(0), "x"), (polygon, "x", {"segmentation": [[1, 2]]})]})
    tree["images"][0] |= {"width": 180, "height": 320}
    file = write_json(tmp_path / "result.json", tree | {"info": {"contributor": "Label Studio"}})
    assert boxes(open_dataset(file).samples[0]) == [[*crate(0)]] * 2
    with pytest.raises(InputError, match="orientation tag"):
        open_dataset(write_json(file, tree)).samples[0].truth()


def test_turned_and_other_shapes_give_the_upright_box_around_them(tmp_path):
    write_images(tmp_path / "images", drive(1), ["a.png"])
    shapes = (
        '<box label="x" xtl="40" ytl="50" xbr="80" ybr="70" rotation="90"/>'
        '<polygon label="x" points="50,40;70,60;60,80"/>'
        '<ellipse label="x" cx="60" cy="60" rx="20" ry="10" rotation="90"/>'
        '<mask label="x" left="50" top="40" width="20" height="40" rle="0, 800"/>'
        '<points label="x" points="1,2"/>'
    )
    cvat = write(
        tmp_path / "a.xml", f'<annotations><image name="a.png">{shapes}</image></annotations>'
    )
    assert boxes(open_dataset(cvat).samples[0]) == [[50, 40, 70, 80]] * 4
    assert "1 points" in open_dataset(cvat).note
    tree = coco({(1, "a.png"): [((40, 50, 80, 70), "x", {"attributes": {"rotation": 90.0}})]})
    assert boxes(open_dataset(write_json(tmp_path / "c.json", tree)).samples[0]) == [
        [50, 40, 70, 80]
    ]
    values = percent((70, 40, 110, 60)) | {"rotation": 90}, {"points": [[25, 50], [50, 100]]}
    studio = write_json(tmp_path / "s.json", [studio_task("a.png", *values)])
    assert boxes(open_dataset(studio).samples[0]) == [[50, 40, 70, 80], [80, 90, 160, 180]]


def test_of_label_studios_annotations_the_newest_that_was_not_skipped_counts(tmp_path):
    write_images(tmp_path, drive(2), ["a.png", "b.png"])
    task = studio_task("a.png")
    task["annotations"] = [
        studio_task("", percent(crate(n)))["annotations"][0]
        | {"created_at": f"2026-01-0{n}", "was_cancelled": n == 3}
        for n in (2, 1, 3)
    ]
    write_json(tmp_path / "p.json", [task, {"data": {"image": "b.png"}, "annotations": []}])
    dataset = open_dataset(tmp_path)
    assert boxes(dataset.samples[0]) == [[*crate(2)]] and not dataset.samples[1].labelled
    assert "several annotations" in dataset.note


@pytest.mark.parametrize(
    ("file", "names", "line"),
    [
        ("data.yaml", "names: [no, car]", "1 .25 .5 .25 .5"),
        ("data.yaml", "names:\n  1: car", "\ufeff1.0\t.25 .5 .25 .5 17\r\n\r\n"),
        ("classes.txt", "a\r\ncar\r\n", "1 .125 .25 .375 .5 .25 .75"),
        ("data.yaml", "names: [a, car]\nkpt_shape: [1, 3]", "1 .25 .5 .25 .5 .9 .9 2"),
    ],
)
def test_a_yolo_line_is_a_box_a_track_a_polygon_or_a_pose(file, names, line, tmp_path):
    write_images(tmp_path / "images/val", drive(1))
    write(tmp_path / file, names)
    write(tmp_path / "labels/val/0.txt", line)
    for path in (tmp_path, tmp_path / "images/val", tmp_path / "labels"):
        (sample,) = open_dataset(path).samples
        assert boxes(sample) == [[40, 45, 120, 135]] and sample.truth().kinds == [Kind.ROAD_USER]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("0 60 120 40 40", "pixels"),
        ("0 0,2 0,5 0,1 0,1", "decimal points"),
        ("1 .2 .5 .1 .1", "class 1 is not in"),
        ("0 .2 nan .1 .1", "not finite"),
    ],
)
def test_a_faulty_yolo_line_is_named_before_a_model_loads(line, said, ovood, tmp_path):
    write_yolo(tmp_path / "set/labels", stills(tmp_path / "set/images"))
    write(tmp_path / "set/classes.txt", "crate")
    write(tmp_path / "set/labels/d.1.txt", f"0 .5 .5 .1 .1\n{line}")
    error = ovood("eval", "set", "--out", "run", *BLOBS, code=2)
    assert "d.1.txt, line 2" in error and said in error and not (tmp_path / "run").exists()


def test_images_with_captions_are_no_yolo_dataset(tmp_path):
    write_images(tmp_path, drive(1))
    write(tmp_path / "0.txt", "1 crate on a road")
    assert find_dataset(tmp_path) is None


def test_an_archive_and_a_lack_of_memory_are_named(ovood, tmp_path, monkeypatch):
    assert "unpack it" in ovood("convert", write(tmp_path / "a.zip", "PK"), "--out", "b", code=2)

    def loads(*_, **__):
        raise MemoryError

    write_coco(tmp_path / "a.json", video_frames())
    monkeypatch.setattr(json, "loads", loads)
    assert "not enough memory to read a.json" in ovood("convert", "a.json", "--out", "b", code=2)
