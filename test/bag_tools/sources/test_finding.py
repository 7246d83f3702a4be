import io
import os

import numpy as np
import pytest
from fakes import blob_config
from PIL import Image
from recordings import START_NS, camera, drive, write_images, write_rosbag2, write_video

from bag_tools.sources import Selection, decoded, find_sources
from ovood_ros.errors import InputError

TWO_CAMERAS = camera(drive(2), "/left/image") + camera(drive(3), "/right/image")


def indices(path, **selection):
    (source,) = find_sources([path], Selection(**selection))
    return [shot.index for shot in source.frames()]


def test_images_come_in_natural_order_without_clutter(tmp_path):
    names = ["10.PNG", "2.jpg", "._2.jpg", ".DS_Store", "Straße 1.png", "notes.txt"]
    (source,) = find_sources([write_images(tmp_path / "mes photos é", drive(6), names)])
    assert source.still
    assert [shot.name for shot in source.frames()] == ["2", "10", "Straße 1"]


@pytest.mark.parametrize("kind", ["L", "I;16", "RGBA", "P", "turned", "jpeg"])
def test_an_image_saved_another_way_gives_the_same_picture(kind, tmp_path):
    (rgb,) = drive(1, visible=())
    image, options = Image.fromarray(rgb), {"format": "png"}
    if kind == "I;16":
        image = Image.fromarray(rgb[..., 0].astype(np.uint16) * 257)
    elif kind == "turned":
        image, options["exif"] = image.rotate(90, expand=True), Image.Exif()
        options["exif"][0x0112] = 6
    elif kind == "jpeg":
        options = {"format": "jpeg", "quality": 98}
    else:
        image = image.convert(kind, palette=Image.Palette.ADAPTIVE)
    image.save(data := io.BytesIO(), **options)
    (tmp_path / "a.png").write_bytes(data.getvalue())
    ((_, pixels),) = decoded(find_sources([tmp_path / "a.png"])[0].frames())
    assert np.abs(pixels.astype(int) - rgb).mean() < 1.5


def test_two_images_with_one_stem_are_named(tmp_path):
    write_images(tmp_path, drive(2), ["a.png", "a.jpg"])
    with pytest.raises(InputError, match=r"a\.jpg and .*a\.png have the same name"):
        find_sources([tmp_path])


def test_a_file_name_that_is_no_utf8_still_gives_a_name(tmp_path):
    write_images(tmp_path, drive(1), [os.fsdecode(b"caf\xe9.png")])
    ((shot, rgb),) = decoded(find_sources([tmp_path])[0].frames())
    assert (shot.name, rgb.shape) == ("caf\ufffd", (180, 320, 3))


def test_recordings_of_one_name_are_told_apart_and_none_is_taken_twice(tmp_path):
    for day in ("monday", "tuesday"):
        write_rosbag2(tmp_path / day / "drive", camera(drive(1)))
    write_video(tmp_path / "monday/dash.MP4", drive(3))
    write_images(tmp_path / "monday/stills", drive(1))
    (tmp_path / "monday/loop").symlink_to(tmp_path)
    sources = find_sources([tmp_path, tmp_path / "monday/drive/metadata.yaml"])
    assert [s.name for s in sources] == ["dash.MP4", "monday/drive", "stills", "tuesday/drive"]


def test_several_image_topics_are_listed(tmp_path):
    bag = write_rosbag2(tmp_path / "bag", TWO_CAMERAS)
    with pytest.raises(InputError, match="choose with --topic: /left/image, /right/image"):
        find_sources([bag])
    with pytest.raises(InputError, match="no images on /rear; it has /left/image, /right/image"):
        indices(bag, topics=("/rear",))
    assert indices(bag, topics=("right/image",)) == [0, 1, 2]


def test_bags_that_name_their_cameras_differently_run_in_one_call(data):
    topics = ("/dvs/image_raw", "/raspicam_node/image/compressed")
    sources = find_sources([data / "bags"], Selection(topics))
    assert [source.topic for source in sources] == [topics[1], topics[0], topics[0]]
    assert "compressed_jpg.bag has no images on /dvs/image_raw" in sources[0].damage[0]
    with pytest.raises(InputError, match="no bag has images on /typo"):
        find_sources([data / "bags"], Selection((*topics, "/typo")))


def test_the_vehicles_config_chooses_its_cameras(tmp_path):
    bag = write_rosbag2(tmp_path / "bag", TWO_CAMERAS)
    (source,) = find_sources([bag], config=blob_config({"image": "/right/image"}))
    assert source.topic == "/right/image"
    both = blob_config({"cameras": ["left", "far"], "camera.far.image": "/right/image"})
    found = [(source.name, source.camera) for source in find_sources([bag], config=both)]
    assert found == [("bag:/left/image", "left"), ("bag:/right/image", "far")]


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ({"start_s": 0.3, "end_s": 0.6}, [3, 4, 5]),
        ({"start_s": START_NS / 1e9 + 0.7}, [7, 8, 9]),
        ({"rate_hz": 2.5}, [0, 4, 8, 9]),
        ({"rate_hz": 10}, list(range(10))),
        ({"rate_hz": 1000}, list(range(10))),
    ],
)
def test_frames_are_selected_by_record_time(selection, expected, tmp_path):
    assert indices(write_rosbag2(tmp_path / "bag", camera(drive(10))), **selection) == expected


def test_a_selection_of_nothing_says_what_there_is(tmp_path):
    with pytest.raises(InputError, match=r"run from 0\.0 to 0\.9 s"):
        indices(write_rosbag2(tmp_path / "bag", camera(drive(10))), start_s=5)


def test_the_real_recordings_open_as_they_are(data):
    sources = find_sources([data / "bags/compressed_jpg.bag", data / "videos"])
    two = Selection(("/dvs/image_raw", "/dvs1/image_raw"))
    sources += find_sources([data / "bags/mono8.bag", data / "bags/ros1_profile.mcap"], two)
    assert [len(source.chosen) for source in sources] == [1, 54, 221, 4, 3, 4, 3]
    assert all(next(source.frames()).decode().std() > 5 for source in sources)
