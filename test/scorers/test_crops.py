from functools import partial

import cv2
import numpy as np
import pytest

from ovood_ros.config import load_config
from ovood_ros.errors import ConfigError
from ovood_ros.scorers.crops import crop_files, far, near, read_crop

NOISE = np.random.default_rng(0).integers(0, 255, (40, 60, 3), np.uint8)


def png(pixels):
    return cv2.imencode(".png", pixels)[1].tobytes()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", ""),
        (b"no picture", ""),
        (png(NOISE)[:200], ""),
        (png(NOISE[:9]), "60x9.*16 px"),
        (png(0 * NOISE), "one colour"),
    ],
    ids=["empty", "text", "cut short", "tiny", "blank"],
)
def test_a_bad_crop_is_refused_by_name(tmp_path, content, cause):
    (tmp_path / "drain.png").write_bytes(content)
    with pytest.raises(ConfigError, match=f"drain.png.*{cause}"):
        read_crop(tmp_path / "drain.png")


def test_a_folder_gives_all_but_the_files_that_desktops_leave(tmp_path):
    for name in ".DS_Store", "Thumbs.db", "NOTES.TXT":
        (tmp_path / name).touch()
    with pytest.raises(ConfigError, match="holds no picture"):
        crop_files(str(tmp_path))
    for name in "b.JPG", "a.heic":
        (tmp_path / name).touch()
    assert [file.name for file in crop_files(f"{tmp_path}/")] == ["a.heic", "b.JPG"]
    with pytest.raises(ConfigError, match=r"gone\.png does not exist"):
        crop_files(str(tmp_path / "gone.png"))


@pytest.mark.parametrize("stage", [partial(near, long_px=256), partial(far, long_px=40, fade=0.07)])
@pytest.mark.parametrize("shape", [(16, 16), (17, 3000), (901, 333)])
def test_a_crop_of_any_shape_lies_where_its_box_says(stage, shape):
    rgb, [box] = stage(np.full((*shape, 3), (255, 0, 0), np.uint8))
    x1, y1, x2, y2 = (box * (rgb.shape[1::-1] * 2)).round().astype(int)
    assert box.min() >= 0 and box.max() <= 1
    assert (rgb[y1 + 2 : y2 - 1, (x1 + x2) // 2][:-1] == (255, 0, 0)).all()
    assert (x2 - x1 >= y2 - y1) == (shape[1] >= shape[0])


def test_a_detector_with_no_embeddings_refuses_an_image_prompt():
    with pytest.raises(ConfigError, match="an image prompt needs"):
        load_config("detr", settings={"prompts": ["image:drain.png"]})
