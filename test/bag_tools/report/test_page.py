import json
import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import yaml
from browsing import LAYOUT, MARKUP
from playwright.sync_api import expect
from recordings import drive, write_images, write_video
from trees import CRATE, STRAY, TYRE, obstacle_track, small_track

from bag_tools.datasets import Sample, Truth
from bag_tools.report.glossary import MEANINGS
from bag_tools.report.operating import operating_points
from bag_tools.runs.record import FrameRecord
from bag_tools.scoring.frame import STEPS, judge
from bag_tools.scoring.protocol import Protocol
from bag_tools.scoring.ranking import Ranking
from bag_tools.scoring.table import COLUMNS
from ovood_ros.detections import Detections, Fate
from ovood_ros.frames import Result

REPORT = Path("run/report.html")


def test_a_labelled_report_explains_itself_on_a_phone(ovood, browse, tmp_path):
    more = {f"{MARKUP}_1": ([], [(STRAY, 0.9)]), f"{'long' * 30}_1": ([], [])}
    obstacle_track(small_track(tmp_path / "set"), more)
    ovood("detect", "set", "--out", "run", "--set", f"prompts={MARKUP}/script> red")
    ovood("score", "run", "--truth", "set")
    page = browse(REPORT.absolute().as_uri(), 360)
    page.click("summary")
    assert page.evaluate(LAYOUT) == []
    assert page.inner_text(".sentence") == (
        "At its threshold of 0.3, the run found 2 of 4 objects "
        "and raised 2 false alarms in 6 frames."
    )
    names = page.locator(".tiles span").all_inner_texts()
    assert len(set(names)) == len(names) > 5
    assert page.locator(".card h3").all_inner_texts() == [
        *("Near miss", "Not seen"),
        *["Let through by: road filter (off the labelled road)"] * 2,
    ]
    text = page.inner_text("body")
    assert f"{MARKUP}/script> red" in text and "IoU is over 0.1" in text
    assert f"AR10\n{MEANINGS['AR10']}" in text and "0.3 (this run)" in text
    assert page.locator("script").count() == 0
    assert page.evaluate("[...document.images].filter((image) => image.naturalWidth).length") == 4

    whole = page.locator("#miss-2 .whole .scene")
    expect(whole).to_be_hidden()
    page.click("#miss-1 .open")
    page.click("#miss-1 >> text=Next")
    assert whole.bounding_box()["width"] > 300 and page.evaluate(LAYOUT) == []
    widths = "(lines) => lines.map((line) => parseFloat(getComputedStyle(line).strokeWidth))"
    other, own = whole.locator(".line").evaluate_all(widths)
    assert own >= 2 * other
    page.click("#miss-2 >> text=Close")
    expect(whole).to_be_hidden()


def test_the_timeline_leads_to_an_event_with_its_frames_before_and_after(ovood, browse, tmp_path):
    frames = list(drive(40, visible=range(15, 16 + 9)))
    frames[30:33] = [np.zeros_like(frames[0])] * 3
    ovood("detect", write_video(tmp_path / f"{MARKUP}.mp4", frames), "--out", "run")
    page = browse(REPORT.absolute().as_uri(), 360)
    assert page.evaluate(LAYOUT) == []
    assert "threshold 0.3" in page.inner_text(".flat") and page.locator("path.level").count() == 1
    untrusted = page.inner_text("#untrusted + figure")
    assert "frame 30 at 0:03 to frame 32 at 0:03.2" in untrusted and "is black" in untrusted
    page.click(".flag")
    captions = page.locator("#event-1:target .strip small").all_inner_texts()
    indices = [int(caption.split()[1]) for caption in captions]
    assert np.abs(np.subtract(indices, indices[2]) - [-10, -3, 0, 3, 10]).max() <= 1
    assert f"{MARKUP}.mp4" in page.inner_text("#event-1") and page.evaluate(LAYOUT) == []


def test_every_miss_is_reachable_even_without_its_frame(ovood, tmp_path, monkeypatch):
    monkeypatch.setattr("bag_tools.report.cards.MAX_PICTURED", 5)
    obstacle_track(tmp_path / "set", {"a": ([CRATE], []), "b": ([CRATE], [])})
    row = [(x, 100, x + 20, 120) for x in range(10, 200, 40)]
    obstacle_track(tmp_path / "set", {"c": (row, [])})
    ovood("detect", "set", "--out", "run")
    (tmp_path / "set/images/a.webp").unlink()
    ovood("score", "run", "--truth", "set")
    page = REPORT.read_text()
    assert re.findall(r'id="miss-(\d)"', page) == list("1234567")
    assert (page.count("<img"), page.count("<image"), page.count("cannot be read")) == (4, 2, 1)
    assert not re.search(r"\bnan\b|https?:", re.sub('"data:[^"]*"', "", page))


def test_a_faint_score_is_not_a_near_miss(ovood, tmp_path):
    frames = {"a": ([CRATE], [(CRATE, 0.25)]), "b": ([TYRE], [(TYRE, 0.15)])}
    ovood("detect", obstacle_track(tmp_path / "set", frames), "--out", "run")
    records = Path("run/frames.jsonl")
    lines = [json.loads(line) for line in records.read_text().splitlines()]
    lines[1]["candidates"] |= {"scores": [0.0001], "raw_scores": [0.0001]}
    records.write_text("".join(json.dumps(line) + "\n" for line in lines))
    ovood("score", "run", "--truth", "set")
    found = re.findall(r"<h3>(.*?)</h3><small>Best score: (0\.2|0\.0001)", REPORT.read_text())
    assert found == [("Near miss", "0.2"), ("Not seen", "0.0001")]


def test_a_printed_threshold_gives_its_recall_and_its_false_alarms():
    random = np.random.default_rng(0)
    scores = (0.4 + random.random((200, 2)) * [0.012, 0.01]).astype(np.float32)
    records = [
        FrameRecord("", 0, result=Result(Detections.of([CRATE, STRAY], pair, ["a", "b"])))
        for pair in scores
    ]
    frames = [judge(Sample("a", Path()), Truth.of([CRATE]), r, Protocol()) for r in records]
    points = operating_points(Ranking(frames).tradeoff, 0.1, 0.405)
    assert len(points) > 5 and [point.threshold for point in points if point.own] == ["0.405"]
    for point in points:
        passed = (scores >= float(point.threshold)).mean(axis=0).tolist()
        assert passed == pytest.approx([point.recall, point.false_alarms_per_frame])


def test_it_says_what_ran_and_not_what_was_asked_for(ovood):
    ovood("detect", write_images(Path("photos"), drive(1)), "--out", "run")
    stored = yaml.safe_load(Path("run/config.yaml").read_text())
    stored["facts"]["precision"] = "int8"
    Path("run/config.yaml").write_text(yaml.safe_dump(stored))
    ovood("score", "run")
    assert "<dt>precision</dt><dd>int8</dd>" in REPORT.read_text()
    assert "int8 (asked for: auto)" in REPORT.read_text()


def test_a_label_format_is_not_named_as_the_dataset(ovood):
    ovood("detect", write_images(Path("photos"), drive(1)), "--out", "run")
    labels = {"images": [{"id": 1, "file_name": "0.png"}], "annotations": []}
    Path("yard.json").write_text(json.dumps(labels))
    ovood("score", "run", "--truth", "yard.json")
    assert "run on yard.json (labels in COCO format)" in REPORT.read_text()


def test_every_figure_has_a_meaning():
    assert {key for keys in COLUMNS.values() for key in keys} <= MEANINGS.keys()


def test_a_set_with_no_objects_still_has_a_report(ovood, tmp_path):
    ovood("detect", obstacle_track(tmp_path / "set", {"a": ([], [(CRATE, 0.9)])}), "--out", "run")
    ovood("score", "run", "--truth", "set")
    assert "Let through by: threshold" in (tmp_path / "run/report.html").read_text()


@pytest.mark.parametrize(
    ("fate", "name"),
    [
        (Fate.BELOW_THRESHOLD, "threshold"),
        (Fate.OFF_ROAD, "road filter"),
        (Fate.ROAD_USER, "road-user rule"),
    ],
)
def test_a_miss_names_the_step_that_took_its_strongest_candidate(fate, name):
    found = Detections.of([CRATE, CRATE], [0.1, 0.75], ["a", "b"])
    found = replace(
        found, scores=np.array([0.1, 0]), fates=np.array([Fate.BELOW_THRESHOLD, fate], np.uint8)
    )
    record = FrameRecord("", 0, result=Result(found))
    ((step, score),) = judge(Sample("a", Path()), Truth.of([CRATE]), record, Protocol()).losses
    assert (step, score) == (name, 0.75)


def test_every_fate_has_a_step():
    assert STEPS.keys() == set(Fate)
