import json
import subprocess
import sys

import pytest
from fakes import scene
from recordings import drive, write_video
from trees import (
    CRATE,
    STRAY,
    TYRE,
    coco,
    lost_and_found,
    metrics_of,
    obstacle_track,
    save,
    small_track,
    write_json,
    xywh,
)

from bag_tools.bags.types import header, message
from bag_tools.bags.writer import BagWriter
from bag_tools.fingerprint import fingerprint
from bag_tools.sources import still_stamp_ns
from ovood_ros.wire.images import read_image

DESIGNED = "AP AP50 AP75 APS APM APL AR10 AP10 AP10_75 AP20_75 TP FP FN"


def counts(figures):
    return figures["TP"], figures["FP"], figures["FN"]


@pytest.fixture
def run(ovood, tmp_path):
    ovood("detect", small_track(tmp_path / "set"), "--out", "run")
    return tmp_path / "run"


def test_figures_are_pooled_per_subset_and_averaged(ovood, run):
    printed = ovood("score", run, "--truth", "set")
    metrics = metrics_of(run)
    assert list(metrics) == ["all", "curvy", "gravel", "mean", "about"]
    assert all(set(DESIGNED.split()) <= metrics[name].keys() for name in list(metrics)[:4])
    # Ranked: hit, stray, hit, faint hit, of 4 objects.
    assert metrics["all"]["AP"] == pytest.approx((26 + 50 * 0.75) / 101)
    assert [metrics[name]["AP"] for name in ("curvy", "gravel", "mean")] == [1, 0, 0.5]
    assert counts(metrics["all"]) == counts(metrics["mean"]) == (2, 1, 2)
    assert metrics["all"]["APL"] is None and metrics["mean"]["APM"] == 1
    assert metrics["all"]["AP_low"] < metrics["all"]["AP"] < metrics["all"]["AP_high"]
    assert metrics["all"]["recall_at_rate"] == 0.25
    assert "0.629" in printed and "no labels, left out: 1" in printed


def test_another_protocol_is_labelled_and_leaves_the_earlier_figures(ovood, run):
    ovood("score", run, "--truth", "set")
    before = [(run / name).read_bytes() for name in ("metrics.json", "report.html")]
    printed = ovood("score", run, "--truth", "set", "--region", "ROAD")
    ovood("score", run)
    assert [(run / name).read_bytes() for name in ("metrics.json", "report.html")] == before
    assert counts(metrics_of(run, "metrics-region-road.json")["all"]) == (2, 0, 2)
    assert printed.count("[ground-truth region road]") == 3
    assert "ground-truth region road" in (run / "report-region-road.html").read_text()


def test_new_labels_take_over_and_the_figures_on_the_old_ones_move_aside(ovood, run, tmp_path):
    ovood("score", run, "--truth", "set")
    old = metrics_of(run)
    (tmp_path / "set/labels_masks/gravel_1_labels_semantic.png").unlink()
    ovood("score", run, "--truth", "set")
    assert metrics_of(run)["all"]["AP"] == 1
    assert metrics_of(run, f"metrics-truth-{old['about']['truth_digest']}.json") == old


def test_failed_absent_and_blind_frames_are_misses_and_do_not_dilute_false_alarms(ovood, tmp_path):
    frames = {name: ([CRATE], [(CRATE, 0.9), (STRAY, 0.5)]) for name in "abcd"}
    obstacle_track(tmp_path / "set", frames)
    for name in "abc":
        save(tmp_path / f"images/{name}.png", read_image(tmp_path / f"set/images/{name}.webp"))
    (tmp_path / "images/b.png").write_bytes(b"broken")
    save(tmp_path / "images/c.png", 0 * scene())
    ovood("detect", "images", "--out", "run", "--set", "health.enabled=true")
    ovood("score", "run", "--truth", "set")
    pooled = metrics_of(tmp_path / "run")["all"]
    assert counts(pooled) == (1, 1, 3) and pooled["false_alarms_per_frame"] == 1
    assert [pooled[f"frames_{status}"] for status in ("failed", "untrusted", "absent")] == [1, 1, 1]


@pytest.mark.parametrize(
    ("rule", "expected"), [("ignore", (2, 0, 1)), ("hazard", (3, 0, 1)), ("background", (2, 1, 1))]
)
def test_non_hazards_count_by_the_chosen_rule(ovood, tmp_path, rule, expected):
    ovood("detect", lost_and_found(tmp_path / "set")[0], "--out", "run")
    ovood("score", "run", "--truth", "set", "--non-hazards", rule)
    assert counts(metrics_of(tmp_path / "run")["all"]) == expected


def test_figures_on_frames_that_a_prompt_has_seen_are_marked(ovood, tmp_path, monkeypatch):
    seen = fingerprint(read_image(small_track(tmp_path / "set") / "images/curvy_1.webp"))
    monkeypatch.setattr("ovood_ros.pipeline.Pipeline.seen_frames", {"fit": [seen]})
    ovood("detect", "set", "--out", "run")
    printed = ovood("score", "run", "--truth", "set")
    assert all(f"{name} *" in printed for name in ("curvy", "mean", "all"))
    assert "gravel *" not in printed and "1 of these 4 frames were used to fit" in printed
    assert metrics_of(tmp_path / "run")["unseen"]["frames"] == 3
    assert "used to fit" in (tmp_path / "run/report.html").read_text()


def test_truth_that_matches_no_frame_or_cannot_give_a_region_is_refused(ovood, run, tmp_path):
    write_json(tmp_path / "other.json", coco({(1, "x.jpg"): [(CRATE, "box")]}))
    error = ovood("score", run, "--truth", "other.json", code=2)
    assert "other.json" in error and "'x'" in error and "'curvy_1'" in error
    write_json(tmp_path / "own.json", coco({(1, "curvy_1.jpg"): [(CRATE, "box")]}))
    assert "no masks" in ovood("score", run, "--truth", "own.json", "--region", "road", code=2)
    assert not (run / "metrics.json").exists()


def test_two_sources_with_one_labelled_name_are_refused(ovood, tmp_path):
    small_track(tmp_path / "set")
    ovood("detect", "set", save(tmp_path / "more/curvy_1.png", scene()), "--out", "run")
    assert "two frames answer" in ovood("score", "run", "--truth", "set", code=2)


def test_a_videos_frames_meet_their_labels_by_index(ovood, tmp_path):
    write_video(tmp_path / "drive.mp4", drive(6))
    ovood("detect", "drive.mp4", "--out", "run", "--set", "threshold=0.99")
    write_json(tmp_path / "a.json", coco({(3, "frame_0003.png"): [((46, 100, 86, 140), "box")]}))
    ovood("score", "run", "--truth", "a.json")
    assert metrics_of(tmp_path / "run")["all"]["AP75"] == 1
    unpublished = [e for e in metrics_of(tmp_path / "run", "detections.json") if not e["published"]]
    assert {entry["image_id"] for entry in unpublished} == {3}
    write_json(tmp_path / "b.json", coco({(4, "frame_0003.png"): []}))
    assert "unclear" in ovood("score", "run", "--truth", "b.json", code=2)


def test_verdicts_give_a_precision(ovood, run):
    assert "nothing to score" in ovood("score", run)
    (run / "events.csv").write_text("Event;Verdict\r\n1;Yes\r\n2;yes\r\n3;NO\r\n4;\r\n")
    assert "0.667" in ovood("score", run)
    assert metrics_of(run)["verdicts"] == {"judged": 3, "real": 2, "precision": 2 / 3}


def test_a_runs_coco_results_and_hazards_bag_score_as_the_run_does(ovood, run, tmp_path):
    ovood("score", run, "--truth", "set")
    ovood("score", run / "detections.json", "--truth", "set", "--out", "results")
    ovood("score", run / "hazards", "--truth", "set", "--out", "recorded")
    assert metrics_of(tmp_path / "results")["all"] == pytest.approx(metrics_of(run)["all"])
    assert counts(metrics_of(tmp_path / "recorded")["all"]) == (2, 1, 2)
    assert "data:image/jpeg" in (tmp_path / "recorded/report.html").read_text()


def test_figures_from_a_file_or_a_bag_say_what_these_cannot_show(ovood, run):
    fitted, cut = "fitted on these frames", "cuts AP and AR short"
    said = [
        ovood("score", run / part, "--truth", "set") for part in ("", "detections.json", "hazards")
    ]
    assert [(fitted in text, cut in text) for text in said] == [(0, 0), (1, 0), (1, 1)]


@pytest.mark.parametrize("image_id", [7, "a.1", "a.1.png", "7"])
def test_coco_results_name_a_frame_by_id_stem_or_file(ovood, tmp_path, image_id):
    write_json(tmp_path / "truth.json", coco({(7, "a.1.jpg"): [(CRATE, "box")] * 2, (0, "b"): []}))
    entry = {"image_id": image_id, "category_id": 99, "bbox": xywh(CRATE), "score": 0.0}
    write_json(tmp_path / "found.json", [entry, entry], "utf-8-sig")
    ovood("score", "found.json", "--truth", "truth.json", "--out", "out")
    assert metrics_of(tmp_path / "out")["all"]["AP"] == 1


@pytest.mark.parametrize(
    ("text", "code", "said"),
    [
        ("[]", 0, "0.000"),
        (json.dumps([{"image_id": 8, "bbox": [0, 0, 1, 1], "score": 1}]), 2, "image 8"),
        ('[{"image_id": 7, "bbox": [0, 0, 1, 1], "score": NaN}]', 2, "0.score"),
        ("[" * 100_000, 2, "not valid JSON"),
        ("{}", 2, "not a list of COCO results"),
    ],
    ids=["empty", "unknown image", "nan", "deep", "no list"],
)
def test_empty_coco_results_score_zero_and_faulty_ones_are_named(ovood, tmp_path, text, code, said):
    write_json(tmp_path / "truth.json", coco({(7, "a.jpg"): [(CRATE, "box")]}))
    (tmp_path / "found.json").write_text(text)
    assert said in ovood("score", "found.json", "--truth", "truth.json", code=code)


def test_another_nodes_detections_are_matched_by_stamp_not_by_arrival(ovood, tmp_path):
    ovood("convert", small_track(tmp_path / "set"), "--out", "bag")
    found = message("vision_msgs/msg/Detection2D")
    found.bbox.center.position.x, found.bbox.center.position.y = 208.0, 128.0
    found.bbox.size_x = found.bbox.size_y = 16.0
    array = message("vision_msgs/msg/Detection2DArray", detections=[found])
    array.header = header(still_stamp_ns(2), "camera")
    with BagWriter(tmp_path / "yolo") as bag:
        for topic in ("/front/boxes", "/rear/boxes"):
            bag.write(topic, 1_700_000_000 * 10**9, array)
    assert "/front/boxes, /rear/boxes" in ovood("score", "yolo", "--truth", "bag", code=2)
    ovood("score", "yolo", "--truth", "bag", "--topic", "front/boxes", "--out", "out")
    metrics = metrics_of(tmp_path / "out")
    assert counts(metrics["gravel"]) == (1, 0, 0) and metrics["all"]["frames_absent"] == 3


def test_stored_figures_of_a_newer_version_are_not_touched(ovood, run):
    write_json(run / "metrics.json", {"about": {"version": 2}})
    assert "version 2" in ovood("score", run, "--truth", "set", code=2)


def test_convert_and_score_do_not_import_torch(run, tmp_path):
    script = (
        "import sys; from bag_tools.cli import main\n"
        "assert main(['convert', sys.argv[1], '--out', sys.argv[2]]) == 0\n"
        "assert main(['score', sys.argv[3], '--truth', sys.argv[2]]) == 0\n"
        "assert 'torch' not in sys.modules"
    )
    words = [sys.executable, "-c", script, tmp_path / "set", tmp_path / "bag", run]
    assert subprocess.run(words, check=False).returncode == 0


def test_equal_scores_rank_by_image_id_and_classes_bring_the_open_set_view(ovood, tmp_path):
    truth = coco({(2, "a.jpg"): [(TYRE, "car")], (1, "b.jpg"): [(CRATE, "debris")]})
    write_json(tmp_path / "truth.json", truth)
    write_json(
        tmp_path / "found.json", [{"image_id": n, "bbox": xywh(CRATE), "score": 1} for n in (2, 1)]
    )
    assert "AOSE" in ovood("score", "found.json", "--truth", "truth.json", "--out", "out")
    assert [metrics_of(tmp_path / "out")["all"][key] for key in ("AP", "AR_n", "mAP_b")] == [
        1,
        100,
        0,
    ]
    assert "'car'?" in ovood(
        "score", "found.json", "--truth", "truth.json", "--known", "cars", code=2
    )
