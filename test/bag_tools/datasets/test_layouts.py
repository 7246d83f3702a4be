import re
import shutil

import numpy as np
import pytest
from fakes import scene
from PIL import Image
from trees import (
    CRATE,
    HANNS,
    KIDS,
    SCHLOSS,
    TYRE,
    coco,
    lost_and_found,
    mask,
    obstacle_track,
    save,
    small_track,
    write_json,
)

from bag_tools.datasets import LAYOUTS, Kind, find_dataset, open_dataset
from ovood_ros.errors import InputError


def boxes(sample):
    return [tuple(box) for box in sample.truth().boxes_xyxy.tolist()]


@pytest.mark.parametrize(
    ("folder", "name", "frames", "objects", "subsets"),
    [
        ("dataset_ObstacleTrack", "RoadObstacle21", 30, 45, 4),
        ("RoadAnomaly_jpg", "RoadAnomaly", 36, 96, 1),
        ("camvid", "CamVid", 121, 0, 4),
    ],
)
def test_the_real_datasets_have_their_known_counts(data, folder, name, frames, objects, subsets):
    dataset = open_dataset(data / folder)
    assert (dataset.name, len(dataset.samples)) == (name, frames)
    assert sum(len(boxes(sample)) for sample in dataset.samples) == objects
    assert len({sample.subset for sample in dataset.samples}) == subsets


def test_the_obstacle_track_keeps_dotted_ids_and_skips_previews_and_clutter(tmp_path):
    speck, diagonal = (10, 170, 13, 173), (80, 140, 90, 150)
    frames = {
        "validation_10": ([CRATE, diagonal, speck], []),
        "validation_2": ([], []),
        "validation_19": (None, []),
        "snowstorm2_00_01_38.181": (None, []),
    }
    root = obstacle_track(tmp_path / "Straße 1" / "dataset_ObstacleTrack", frames)
    save(root / "labels_masks/validation_10_labels_semantic_color.png", scene())
    for clutter in ("images/._validation_2.webp", "images/.DS_Store", "../__MACOSX/x/y"):
        write_json(root / clutter, 0)
    (root / "images/validation_2.webp").rename(root / "images/validation_2.WEBP")
    samples = open_dataset(tmp_path).samples
    assert [(s.id, s.subset, s.labelled) for s in samples] == [
        ("snowstorm2_00_01_38.181", "snowstorm2", False),
        ("validation_2", "validation", True),
        ("validation_10", "validation", True),
        ("validation_19", "validation", False),
    ]
    truth = samples[2].truth()
    assert boxes(samples[2]) == [(40, 100, 90, 150)]
    assert (
        truth.void[171, 11] and truth.void[0, 0] and truth.road[100, 0] and not truth.road[100, 40]
    )
    assert truth.objects.sum() == 1700


def test_the_anomaly_track_has_no_road_and_drops_objects_under_100_pixels(tmp_path):
    save(tmp_path / "images/validation0000.jpg", scene())
    save(tmp_path / "images/cow0001.jpg", scene(size_wh=(200, 100)))
    labels = mask((CRATE, 1), ((0, 100, 9, 111), 1))
    save(tmp_path / "labels_masks/validation0000_labels_semantic.png", labels)
    dataset = open_dataset(tmp_path)
    cow, labelled = dataset.samples
    assert (dataset.name, cow.truth(), boxes(labelled)) == ("RoadAnomaly21", None, [CRATE])
    assert labelled.truth().road is None


@pytest.mark.parametrize("suffix", ["jpg", "webp"])
def test_road_anomaly_marks_anomalies_with_two(tmp_path, suffix):
    save(tmp_path / f"frames/animals01_St._Ives.{suffix}", scene())
    save(
        tmp_path / "frames/animals01_St._Ives.labels/labels_semantic.png", mask((CRATE, 2), above=0)
    )
    (sample,) = open_dataset(tmp_path).samples
    assert (sample.id, boxes(sample)) == ("animals01_St._Ives", [CRATE])


def test_lost_and_found_splits_touching_objects_and_knows_non_hazards(tmp_path):
    dataset = open_dataset(lost_and_found(tmp_path)[0])
    crates, child = dataset.samples
    assert [crates.subset, child.subset] == [HANNS, KIDS] and "test split" in dataset.note
    assert boxes(crates)[:2] == [CRATE, (80, 100, 100, 140)]
    assert crates.truth().kinds.tolist() == [Kind.HAZARD, Kind.HAZARD, Kind.NON_HAZARD]
    assert child.truth().hazards_xyxy.tolist() == [list(TYRE)]


@pytest.mark.parametrize(
    ("folder", "subsets"),
    [("", [HANNS, SCHLOSS, KIDS]), ("train", [SCHLOSS]), (f"test/{KIDS}", [KIDS])],
)
def test_a_folder_of_lost_and_founds_images_chooses_its_frames(tmp_path, folder, subsets):
    samples = open_dataset(lost_and_found(tmp_path)[0] / "leftImg8bit" / folder).samples
    assert [sample.subset for sample in samples] == subsets
    assert all(sample.labelled and sample.camera for sample in samples)


def test_a_lost_and_found_frame_of_all_zeros_is_labelled_and_empty(tmp_path):
    (sample,) = open_dataset(lost_and_found(tmp_path)[0] / "leftImg8bit/train").samples
    assert boxes(sample) == [] and sample.truth().void.all()


def test_a_gamma_value_in_a_png_does_not_change_its_pixels(tmp_path):
    from PIL.PngImagePlugin import PngInfo

    sample = open_dataset(lost_and_found(tmp_path)[0]).samples[0]
    rgb, info = sample.rgb(), PngInfo()
    info.add(b"gAMA", (100_000).to_bytes(4, "big"))
    Image.fromarray(rgb).save(sample.image, pnginfo=info)
    assert np.array_equal(sample.rgb(), rgb)


def test_cityscapes_is_not_taken_for_lost_and_found(tmp_path):
    save(tmp_path / "leftImg8bit/val/bonn/bonn_000000_000019_leftImg8bit.png", scene())
    assert find_dataset(tmp_path) is None


@pytest.mark.parametrize("place", ["fishyscapes_lostandfound", "laf/fishyscapes_lostandfound"])
def test_fishyscapes_takes_its_images_from_both_splits(tmp_path, place):
    _, (test, _, train) = lost_and_found(tmp_path / "laf")
    save(tmp_path / place / f"0000_{test}_labels.png", mask((CRATE, 1)))
    save(tmp_path / place / f"0001_{train}_labels.png", mask())
    dataset = open_dataset(tmp_path / place)
    assert dataset.name == "Fishyscapes L&F" and [boxes(s) for s in dataset.samples] == [
        [CRATE],
        [],
    ]
    assert all(sample.image.is_file() for sample in dataset.samples)
    assert open_dataset(tmp_path / "laf").name == "LostAndFound"


@pytest.mark.parametrize("folder", ["gtCoarse/test", f"gtCoarse/test/{HANNS}", ""])
def test_oodis_instances_are_found_flat_or_in_location_folders(tmp_path, folder):
    _, (name, *_) = lost_and_found(tmp_path / "laf")
    beside = (80, 100, 100, 140)
    labels = mask((CRATE, 26000), (beside, 26001), above=3, road=7, dtype=np.uint16)
    save(tmp_path / "oodis" / folder / f"{name}_gtCoarse_instanceIds.png", labels)
    (sample,) = open_dataset(tmp_path / "oodis").samples
    assert boxes(sample) == [CRATE, beside] and sample.image.is_file()
    assert sample.truth().void[:90].all() and not sample.truth().void[90:].any()


def test_coda_has_road_users_corner_cases_and_images_that_do_not_ship(tmp_path):
    tree = coco(
        {
            (1, "a.jpg"): [
                (CRATE, "car"),
                (TYRE, "debris"),
                (TYRE, "truck", {"corner_case": True}),
            ],
            (2, "kitti_1.png"): [(CRATE, "debris", {"area": 7, "ignore": 1})],
        }
    )
    tree["images"][0] |= {"period": "Night", "weather": "Rainy"}
    write_json(tmp_path / "corner_case.json", tree, "utf-8-sig")
    for name in ("a.jpg", "unlisted.jpg"):
        save(tmp_path / "images" / name, scene())
    night, kitti, unlisted = open_dataset(tmp_path).samples
    assert night.subset == "Night" and night.image.is_file() and not kitti.image.exists()
    assert night.truth().kinds.tolist() == [Kind.ROAD_USER, Kind.HAZARD, Kind.HAZARD]
    assert (kitti.truth().areas[0], kitti.truth().crowd[0], unlisted.labelled) == (7, True, False)


@pytest.mark.parametrize("name", ["Pedestrian", "cyclist", "bike", "motor", "motorbike", "Van "])
def test_a_road_user_is_no_hazard_under_another_datasets_name(tmp_path, name):
    file = write_json(
        tmp_path / "truth.json", coco({(1, "a.jpg"): [(CRATE, name), (TYRE, "tyre")]})
    )
    assert open_dataset(file).samples[0].truth().kinds.tolist() == [Kind.ROAD_USER, Kind.HAZARD]


@pytest.mark.parametrize(
    ("file", "image", "named"),
    [
        ("annotations/instances_default.json", "images/default/a.jpg", "a.jpg"),
        ("annotations/instances_val2017.json", "val2017/a.jpg", "a.jpg"),
        ("_annotations.coco.json", "a.JPG", "a.jpg"),
        ("result.json", "images/x/a.jpg", "images\\x\\a.jpg"),
    ],
)
def test_a_coco_files_images_are_found_where_labelling_tools_put_them(tmp_path, file, image, named):
    write_json(tmp_path / file, coco({(1, named): []}))
    save(tmp_path / image, scene())
    assert [sample.image for sample in open_dataset(tmp_path).samples] == [tmp_path / image]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda tree: tree["annotations"][0].update(image_id=9), "image 9, which it does not list"),
        (lambda tree: tree["annotations"][0].update(bbox=[1, 2, -3, 4]), "annotations.0.bbox.2"),
        (lambda tree: tree["images"].append({"id": 1}), "two images the same id"),
        (lambda tree: tree.pop("images"), "images: field required"),
    ],
)
def test_a_faulty_coco_file_is_refused_with_the_place(tmp_path, spoil, message):
    spoil(tree := coco({(1, "a.jpg"): [(CRATE, "box")]}))
    with pytest.raises(InputError, match=message):
        open_dataset(write_json(tmp_path / "truth.json", tree))


def test_a_wrong_folder_names_every_layout(tmp_path):
    save(tmp_path / "holiday.jpg", scene())
    write_json(tmp_path / "album.json", {"images": ["holiday.jpg"]})
    with pytest.raises(InputError) as error:
        open_dataset(tmp_path)
    assert all(layout in str(error.value) for layout in LAYOUTS)


def test_two_images_with_one_stem_are_both_named(tmp_path):
    shutil.copy(small_track(tmp_path) / "images/curvy_1.webp", tmp_path / "images/curvy_1.png")
    with pytest.raises(InputError, match=r"curvy_1\.png and .*curvy_1\.webp"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (mask()[:100], r"320x100 pixels, but .*curvy_1\.webp has 320x180"),
        (mask((CRATE, 128)), "value 128"),
        (scene((CRATE, 0.9)), "colour picture"),
    ],
)
def test_a_mask_that_cannot_be_right_is_named(tmp_path, labels, message):
    path = save(small_track(tmp_path) / "labels_masks/curvy_1_labels_semantic.png", labels)
    with pytest.raises(InputError, match=f"{re.escape(path.name)}.*{message}"):
        open_dataset(tmp_path).samples[0].truth()


@pytest.mark.parametrize("mode", ["P", "RGB", "RGBA", "LA", "I;16"])
def test_a_mask_reads_the_same_in_any_pixel_format(tmp_path, mode):
    path = small_track(tmp_path) / "labels_masks/curvy_1_labels_semantic.png"
    Image.fromarray(mask((CRATE, 1))).convert(mode).save(path)
    assert boxes(open_dataset(tmp_path).samples[0]) == [CRATE]


def test_recordings_are_not_hidden_by_labels_or_a_dataset_beside_them(tmp_path):
    write_json(tmp_path / "labels.json", coco({(0, "frame_0.png"): []}))
    small_track(tmp_path / "set")
    assert find_dataset(tmp_path) is None


def test_a_name_that_is_not_utf_8_keeps_its_labels(tmp_path):
    (sample,) = open_dataset(obstacle_track(tmp_path, {"stra\udcdfe": ([CRATE], [])})).samples
    assert sample.id == "stra\ufffde" and boxes(sample) == [CRATE]
