import json

import pytest
from blob_runs import APPROACH, FIRST_VISIBLE, write_approach
from labelling import labelled_drive, studio_track, write_cvat_video
from recordings import drive, write_video
from trees import metrics_of, write_json

from bag_tools.datasets import open_dataset
from bag_tools.runs.folder import Run
from bag_tools.synthetic.truth import moments

TRUE_M = [[found.range_m for found in moment.objects] for moment in moments(APPROACH)]


@pytest.fixture
def score(ovood, tmp_path):
    """Scores the approach on its truth less some keys. Returns the metrics and the text."""
    truth = json.loads(write_approach(tmp_path / "drive").read_text())
    ovood("detect", "drive", "--out", "run", "--set", "mount.pitch_sigma_deg=0")

    def run(*without):
        kept = [{k: v for k, v in a.items() if k not in without} for a in truth["annotations"]]
        write_json(tmp_path / "truth.json", truth | {"annotations": kept})
        said = ovood("score", "run", "--truth", "truth.json")
        return metrics_of(tmp_path / "run"), said

    return run


@pytest.mark.parametrize(("without", "tolerance"), [((), 1e-9), (("range_m",), 0.08)])
def test_a_track_is_first_published_and_confirmed_at_its_true_range(
    score, tmp_path, without, tolerance
):
    metrics, said = score(*without)
    record = next(r for r in Run(tmp_path / "run").records() if r.result.objects)
    confirmed, own_m = record.index, record.result.objects[0].range_m
    carton, cone = metrics["approaches"]
    assert FIRST_VISIBLE == carton["published_frame"] < carton["confirmed_frame"] == confirmed
    assert not without or carton["confirmed_m"] == pytest.approx(own_m, rel=1e-3)
    for step, frame in ("published", FIRST_VISIBLE), ("confirmed", confirmed):
        assert carton[f"{step}_m"] == pytest.approx(TRUE_M[frame][0], rel=tolerance)
        assert cone[f"{step}_m"] is cone[f"{step}_frame"] is None
        assert metrics["all"][f"first_{step}_m"] == carton[f"{step}_m"] / 2  # The cone is 0 m.
        assert f"{carton[f'{step}_m']:.1f} m, frame {frame}" in said
    assert [metrics["all"][key] for key in ("tracks", "tracks_published")] == [2, 1]


def test_labels_with_no_tracks_give_the_range_of_what_was_found_and_missed(score):
    metrics, said = score("track_id")
    assert "approaches" not in metrics and "farthest found" in said
    assert metrics["all"]["farthest_found_m"] == TRUE_M[FIRST_VISIBLE][0]
    assert metrics["all"]["nearest_missed_m"] == TRUE_M[-1][1]
    metrics, _ = score("track_id", "range_m")
    assert metrics["all"]["median_found_m"] == pytest.approx(TRUE_M[7][0], rel=0.08)
    assert metrics["all"]["nearest_missed_m"] is None


def test_nothing_is_said_of_range_where_no_metres_are_known(ovood, tmp_path):
    write_video(tmp_path / "drive.mp4", drive(4))
    write_cvat_video(tmp_path / "cvat.xml", labelled_drive(None, "abcd"))
    ovood("detect", "drive.mp4", "--out", "run")
    assert "Range" not in ovood("score", "run", "--truth", "cvat.xml")
    assert not [key for key in metrics_of(tmp_path / "run")["all"] if key.endswith("_m")]


def test_tracks_are_read_from_cvat_and_label_studio(tmp_path):
    attributes = [{"track_id": 7, "range_m": "12.5"}, {"track_id": -1, "range_m": 0}, {}]
    boxes = [{"image_id": 1, "bbox": [0, 0, 9, 9], "attributes": own} for own in attributes]
    files = (
        write_cvat_video(tmp_path / "cvat.xml", labelled_drive(None, "abcd")),
        write_json(tmp_path / "studio.json", [studio_track("drive.mp4", 4, 3)]),
        write_json(tmp_path / "coco.json", {"images": [{"id": 1}], "annotations": boxes}),
    )
    cvat, studio, coco = (open_dataset(file).samples[-1].truth() for file in files)
    assert (cvat.tracks, studio.tracks, coco.tracks) == ((0,), ("r0",), (7, None, None))
    assert coco.ranges_m == (12.5, None, None)
