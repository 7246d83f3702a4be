"""What commit 5c8c9aa wrote opens today, and gives the results that it gave then."""

import csv
import json
import os
import shutil
from pathlib import Path
from unittest import mock

import numpy as np
import pytest
import yaml
from colour_detector import ColourDetector
from recordings import outcome

from bag_tools.cli import main
from bag_tools.runs import part
from bag_tools.runs.folder import Run
from ovood_ros.config import load_config
from ovood_ros.config.keys import flatten, to_flat
from ovood_ros.heads.weights import read_learned

RELEASED = Path(__file__).with_name("version_1")
RUNS = ("stills_run", "text_run", "image_run", "drive_run")
NAMES_CHANGED_NS = 1799071290126895984
"""The time of change of `names.yaml` that the runs have noted. git does not keep it."""
MIN_SCORE = 1e-4
"""Fainter boxes score so alike that another processor's rounding may let another one survive."""


@pytest.fixture(autouse=True)
def released(tmp_path, monkeypatch):
    """Works in a copy, with the path and the times of change that the runs have noted."""
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))
    monkeypatch.setattr("ovood_ros.pipeline.load_detector", lambda _: ColourDetector())
    for file in Path().glob("*/*.json"):
        file.write_text(file.read_text().replace("FOLDER", str(Path.cwd())))
    for file in Path("drive").iterdir():
        os.utime(file, (0, 0))
    os.utime("names.yaml", ns=(NAMES_CHANGED_NS, NAMES_CHANGED_NS))


def read_json(path):
    return json.loads(Path(path).read_text())


def lines(run):
    return [json.loads(line) for line in Path(run, "frames.jsonl").read_text().splitlines()]


def assert_same_boxes(now, then):
    def rows(columns):
        raw_scores = columns.get("raw_scores", columns.get("scores", []))
        return {row: score for row, score in enumerate(raw_scores) if score > MIN_SCORE}

    new_rows, old_rows = rows(now), rows(then)
    assert len(new_rows) == len(old_rows)
    for old, raw_score in old_rows.items():
        shifts = np.abs(np.subtract(now["boxes_xyxy"], then["boxes_xyxy"][old])).max(axis=1)
        new = int(shifts.argmin())
        assert shifts[new] < 0.011  # A run stores boxes to two decimals.
        assert new_rows[new] == pytest.approx(raw_score, rel=1e-4)
        assert now["scores"][new] == pytest.approx(then["scores"][old], rel=1e-4)
        assert now["labels"][new] == then["labels"][old]
        # Since then, a box is published before its track is confirmed.
        assert now["fates"][new] == then["fates"][old].replace("unconfirmed", "published")


def test_a_stored_text_prompt_publishes_the_boxes_that_it_did():
    """Its scores have changed with the text head, as the changelog says."""
    assert main(["detect", "converted", "--config", "text_run/config.yaml", "--out", "again"]) == 0

    def published(line):
        found = line["candidates"]
        rows = zip(found["boxes_xyxy"], found["labels"], found["fates"], strict=True)
        return sorted((box, label) for box, label, fate in rows if fate == "published")

    for now, then in zip(
        *(map(published, lines(run)) for run in ("again", "text_run")), strict=True
    ):
        assert [label for _, label in now] == [label for _, label in then] != []
        np.testing.assert_allclose([box for box, _ in now], [box for box, _ in then], atol=1)


@pytest.mark.parametrize("run", [run for run in RUNS if run != "text_run"])
def test_a_stored_config_and_learned_prompt_give_the_boxes_and_scores_that_they_gave(run):
    source = "drive" if run == "drive_run" else "converted"
    assert main(["detect", source, "--config", f"{run}/config.yaml", "--out", "again"]) == 0
    for now, then in zip(lines("again"), lines(run), strict=True):
        for key in ("name", "stamp_ns", "size_wh", "faults", "notices"):
            assert now[key] == then[key]
        assert_same_boxes(now["candidates"], then["candidates"])
        assert_same_boxes(now["road_users"], then["road_users"])
        if "unconfirmed" not in then["candidates"]["fates"]:
            for key, unset in ("names", ""), ("track_ids", -1):
                column = now["candidates"][key]
                assert column == then["candidates"].get(key, [unset] * len(column))
    assert read_json("again/summary.json")["events"] == read_json(f"{run}/summary.json")["events"]


@pytest.mark.parametrize("run", RUNS)
def test_a_run_folder_reads_back_with_its_boxes_and_pictures(run):
    opened = Run(run)
    pairs = list(opened.pictures(opened.records()))
    for (record, rgb), line in zip(pairs, lines(run), strict=True):
        found, stored = record.result.candidates, line["candidates"]
        assert rgb.shape == (128, 256, 3)
        assert found.scores.tolist() == pytest.approx(stored["scores"])
        np.testing.assert_allclose(found.boxes_xyxy, stored["boxes_xyxy"], atol=1e-4)
        assert len(record.result.hazards) == stored["fates"].count("published")


def test_every_key_of_a_stored_config_keeps_its_value():
    stored = flatten(yaml.safe_load(Path("stills_run/config.yaml").read_text())["config"])
    loaded = to_flat(load_config(file="stills_run/config.yaml"))
    assert len(stored) > 50 and {key: loaded[key] for key in stored} == stored


def test_a_learned_prompt_keeps_what_it_says_about_its_fit():
    prompt = read_learned("prompt.safetensors")
    assert (prompt.detector, prompt.report) == ("colours", {"AP": 0.5})


def test_a_run_scored_against_a_converted_bag_gives_the_same_metrics():
    then = read_json("stills_run/metrics.json")["all"]
    Path("stills_run/metrics.json").unlink()
    assert main(["score", "stills_run", "--truth", "converted"]) == 0
    now = read_json("stills_run/metrics.json")["all"]
    assert 0 < then["AP"] < 1
    assert {key: now[key] for key in then} == pytest.approx(then)


def test_the_hazards_bag_of_a_run_still_scores():
    assert main(["score", "stills_run/hazards", "--truth", "converted", "--out", "scored"]) == 0
    now, then = (read_json(f"{run}/metrics.json")["all"] for run in ("scored", "stills_run"))
    assert (now["TP"], now["FP"]) == (then["TP"], then["FP"])


def test_a_sweep_file_and_a_suggested_config_give_the_same_counts():
    def counts(folder):
        rows = csv.DictReader(Path(folder, "sweep.csv").read_text("utf-8-sig").splitlines())
        return [[row[key] for key in ("prompts", "TP", "FP", "FN")] for row in rows]

    words = ["--plan", "plan.yaml", "--config", "sweep/best_owlvit.yaml", "--out", "again"]
    assert main(["sweep", "converted", *words]) == 0
    assert counts("again") == counts("sweep") != []


@pytest.fixture
def detect(monkeypatch):
    """As the unfinished run was started: with the shipped prompt, which has changed since."""
    detector = ColourDetector(512, 768, "random")
    monkeypatch.setattr("ovood_ros.pipeline.load_detector", lambda _: detector)
    return lambda *words: main(
        ["detect", "drive", "--config", "unfinished_run/config.yaml", "--out", *words]
    )


def test_an_unfinished_run_starts_again_and_records_the_prompt_that_ran(detect):
    assert detect("unbroken") == detect("unfinished_run", "--resume") == 0
    assert outcome(Path("unfinished_run")) == outcome(Path("unbroken"))
    assert Run("unfinished_run").facts == Run("unbroken").facts


def test_an_unfinished_run_still_refuses_other_settings(detect, capsys):
    assert detect("unfinished_run", "--resume", "--set", "threshold=0.6") == 2
    assert "threshold was 0.5 and is now 0.6" in capsys.readouterr().err


def test_a_run_that_has_started_again_is_tied_to_today_s_prompt(detect, monkeypatch, capsys):
    interrupt = mock.Mock(side_effect=["0", KeyboardInterrupt])
    with mock.patch.multiple(part, CHECKPOINT_S=0, fingerprint=interrupt):
        assert detect("unfinished_run", "--resume") == 130
    monkeypatch.setattr("ovood_ros.heads.weights.SHIPPED_PATH", Path("prompt.safetensors"))
    assert detect("unfinished_run", "--resume") == 2
    assert "a learned prompt or the segmenter changed" in capsys.readouterr().err


def test_resuming_a_finished_run_leaves_its_records_and_facts_alone():
    kept = [Path("drive_run", name) for name in ("config.yaml", "manifest.json", "frames.jsonl")]
    before = [file.read_bytes() for file in kept]
    assert main(["detect", "drive", "--config", kept[0], "--out", "drive_run", "--resume"]) == 0
    assert [file.read_bytes() for file in kept] == before
