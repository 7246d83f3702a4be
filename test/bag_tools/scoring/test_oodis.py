import json
import zipfile

import numpy as np
import pytest
from pycocotools import mask as coco
from trees import small_track

from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.oodis import write_submission
from ovood_ros.detections import Detections
from ovood_ros.errors import InputError
from ovood_ros.frames import Result

NAMES = {
    "fishyscapes": [f"02_Hanns_Klemm_Str_44_000001_{n:06}_leftImg8bit" for n in range(2239)],
    "roadanomaly": [*(f"cow{n:04}" for n in range(100)), "validation0000"],
    "roadobstacle": [*(f"snowstorm2_00_01_38.{n}" for n in range(412)), "validation_1"],
}


def runs(names):
    first = Result(Detections.of([(10, 20, 40, 60), (0, 0, 5, 5)], [0.5, 0], ["a", "ruled out"]))
    return {
        part: [
            FrameRecord("s", n, name, result=Result() if n else first) for n, name in enumerate(own)
        ]
        for part, own in names.items()
    }


def test_a_submission_has_three_files_and_a_box_for_each_of_the_2751_frames(tmp_path):
    padded = write_submission(tmp_path / "s.zip", runs(NAMES))
    with zipfile.ZipFile(tmp_path / "s.zip") as archive:
        files = {name: json.loads(archive.read(name)) for name in archive.namelist()}
    assert list(files) == ["fishyscapes.json", "roadanomaly.json", "roadobstacle.json"]
    ids = [entry["image_id"] for entries in files.values() for entry in entries]
    assert len(ids) == len(set(ids)) == 2751 and all(name.endswith(".png") for name in ids)
    assert files["roadobstacle.json"][0] == {
        "image_id": "snowstorm2_00_01_38.0.png",
        "category_id": 1,
        "bbox": [10, 20, 30, 40],
        "score": 0.5,
    }
    assert files["roadanomaly.json"][1]["score"] == 0 and padded["roadanomaly"] == 99


def test_a_box_with_a_mask_is_submitted_with_it(tmp_path):
    records = runs(NAMES)
    found = Detections.of([(10, 20, 18, 28)], [0.5], ["a"], masks=[np.tri(8, dtype=bool)])
    records["roadanomaly"][0] = FrameRecord(
        "s", 0, "cow0000", size_wh=(64, 48), result=Result(found)
    )
    write_submission(tmp_path / "s.zip", records)
    with zipfile.ZipFile(tmp_path / "s.zip") as archive:
        mask = json.loads(archive.read("roadanomaly.json"))[0]["segmentation"]
    assert (mask["size"], coco.area(mask)) == ([48, 64], 36)
    assert coco.toBbox(mask).tolist() == [10, 20, 8, 8]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"fishyscapes": NAMES["fishyscapes"][:1203]}, "1203 test frames.*both splits"),
        ({"fishyscapes": NAMES["roadanomaly"]}, "'cow0000'"),
        ({"roadanomaly": NAMES["roadobstacle"]}, "412 test frames; OoDIS wants the 100"),
    ],
)
def test_a_partial_or_swapped_run_is_refused(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        write_submission(tmp_path / "s.zip", runs(NAMES | change))
    assert not list(tmp_path.iterdir())


def test_the_command_packs_three_run_folders(ovood, tmp_path):
    ovood("detect", small_track(tmp_path / "set"), "--out", "run")
    words = []
    for (part, records), option in zip(
        runs(NAMES).items(), ("fishyscapes", "road-anomaly", "road-obstacle"), strict=True
    ):
        (tmp_path / part).mkdir()
        (tmp_path / part / "manifest.json").write_bytes(
            (tmp_path / "run/manifest.json").read_bytes()
        )
        (tmp_path / part / "frames.jsonl").write_bytes(b"".join(r.to_line() for r in records))
        words += [f"--{option}", part]
    assert "roadobstacle: 412 frames" in ovood("export", *words, "--out", "s.zip")
    assert "exists already" in ovood("export", *words, "--out", "s.zip", code=2)
