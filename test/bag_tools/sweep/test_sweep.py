import csv
import json

import pytest
from fakes import BlobDetector
from trees import CRATE, STRAY, TYRE, metrics_of, obstacle_track, small_track

from bag_tools.datasets import Dataset, Sample
from bag_tools.sweep import running
from bag_tools.sweep.output import why_not_comparable
from bag_tools.sweep.plan import PLANS, read_plan
from ovood_ros.config import load_config
from ovood_ros.errors import ModelError


class Counting(BlobDetector):
    def __init__(self):
        super().__init__()
        self.passes = 0

    def detect(self, features, prompts):
        self.passes += len(features) * len(prompts)
        return super().detect(features, prompts)


def rows_of(folder):
    with (folder / "sweep.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def two_places(root):
    """Red is better in the north and green in the south."""
    frames = {
        "north_1": ([CRATE], [(CRATE, 0.9), (STRAY, 0.9, "green")]),
        "south_1": ([CRATE, TYRE], [(CRATE, 0.9, "green"), (TYRE, 0.9, "green")]),
    }
    return obstacle_track(root, frames)


@pytest.mark.parametrize("name", ["owlvit", "grounding_dino"])
def test_each_row_equals_a_run_of_its_own_and_no_frame_is_encoded_twice(
    ovood, tmp_path, monkeypatch, name
):
    grid = ["two", "--detector", name, "--prompt", "red", "--prompt", "green", "--weight", "0.6"]
    two_places(tmp_path / "two")
    ensemble = ["--set", "prompts=[red:0.6, green:0.4]", "--set", "combine=mean"]
    ovood("detect", "two", "--out", "run", *ensemble)
    ovood("score", "run", "--truth", "two")
    detector = Counting()
    monkeypatch.setattr("ovood_ros.pipeline.load_detector", lambda _: detector)
    ovood("sweep", *grid, "--out", "out")
    rows = rows_of(tmp_path / "out")
    assert [row["prompts"] for row in rows] == ["red", "green", "red:0.6 + green:0.4"]
    for key, value in metrics_of(tmp_path / "run")["all"].items():
        assert rows[2][key] == ("" if value is None else str(value)), key
    assert detector.encoded_views == 2 + 1  # And the warm-up check.
    assert name == "owlvit" or detector.passes <= 2 * 2 + 1


@pytest.mark.parametrize(("settings", "threshold"), [({}, 0.02), ({"threshold": 0.3}, 0.3)])
def test_a_detector_that_borrows_rows_has_its_own_threshold_unless_one_is_set(settings, threshold):
    plan = read_plan("paper_road_obstacle").for_detectors(["owlvit", "mdetr"])
    found = {row.detector: plan.configs(row, None, settings)[""] for row in plan.all_rows()}
    assert found["owlvit"].threshold == threshold
    assert found["mdetr"].threshold == settings.get("threshold", 0.1)


def test_rows_that_find_nothing_give_the_cause_and_no_suggestion(ovood, tmp_path):
    two_places(tmp_path / "two")
    printed = " ".join(ovood("sweep", "two", "--prompt", "blue", "--prompt", "sky").split())
    assert "has AP 0; most objects were lost here: detector" in printed
    assert "Suggested" not in printed
    strict = ["--set", "rank_below_threshold=false", "--set", "threshold=0.95"]
    printed = " ".join(ovood("sweep", "two", "--prompt", "red", *strict).split())
    assert "reaches the threshold of 0.95" in printed


def test_rows_share_features_only_if_the_same_prompt_places_their_zoom(monkeypatch):
    groups = []
    monkeypatch.setattr(running, "_run_model", lambda trials, *_: groups.append(trials))
    settings = [
        {"prompts": ["learned:default"]},
        {"prompts": ["ladder"]},
        {"prompts": ["learned:mine"]},
        {"prompts": ["ladder"], "calibrate": False, "road.source": "none"},
        {"prompts": ["learned:default"], "views.zoom": False},
        {"prompts": ["learned:mine"], "views.zoom": False},
    ]
    trials = [running.Trial(load_config(settings=values)) for values in settings]
    running.run_trials(trials, None, None)
    assert [[trials.index(trial) for trial in group] for group in groups] == [
        [0, 1],
        [2],
        [3],
        [4, 5],
    ]


def test_the_suggestion_is_scored_on_frames_that_did_not_choose_it(ovood, tmp_path):
    ovood("convert", two_places(tmp_path / "two"), "--out", "bag")
    printed = ovood("sweep", "bag", "--prompt", "green", "--prompt", "red", "--out", "out")
    assert "owlvit: red. Chosen on north, it has AP 0.000 (0.000 to 0.000) on south" in printed
    assert load_config(file=tmp_path / "out/best_owlvit.yaml").prompts == ["red"]
    assert "exists already" in ovood("sweep", "bag", "--prompt", "red", "--out", "out", code=2)


def test_a_prompt_stays_text_in_csv_and_markdown(ovood, tmp_path):
    prompts = ["--prompt", "=SUM(1) red", "--prompt", "<script>|[b]red"]
    assert "<script>|[b]red" in ovood(
        "sweep", small_track(tmp_path / "set"), *prompts, "--out", "out"
    )
    assert rows_of(tmp_path / "out")[0]["prompts"] == "'=SUM(1) red"
    assert r"| \<script\>\|\[b\]red |" in (tmp_path / "out/sweep.md").read_text()


def test_a_row_of_several_subsets_is_their_plain_mean_beside_the_published_figure(ovood, tmp_path):
    row = {"by_subset": {"north": "red", "south": "blue"}, "published": [0.254, 9]}
    (tmp_path / "plan.yaml").write_text(json.dumps({"columns": ["AP", "FN"], "rows": [row]}))
    printed = ovood("sweep", two_places(tmp_path / "two"), "--plan", "plan.yaml")
    assert "0.500 (0.254)" in printed and "2 (9)" in printed and "NOT COMPARABLE" in printed


def test_a_missing_model_costs_only_its_own_rows(ovood, tmp_path, monkeypatch):
    def load(config):
        if config.name == "mdetr":
            raise ModelError("no weights")
        return BlobDetector()

    monkeypatch.setattr("ovood_ros.pipeline.load_detector", load)
    words = ["--detector", "mdetr", "--detector", "OWLViT", "--out", "out"]
    assert "mdetr was not run: no weights" in ovood(
        "sweep", small_track(tmp_path / "set"), *words, code=2
    )
    assert [(row["error"], row["TP"]) for row in rows_of(tmp_path / "out")] == [
        ("no weights", ""),
        ("", "2"),
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("promts: [a]", "did you mean 'prompts'"),
        ("version: 2", "version"),
        ("prompts: [a, b]\nweights: [1.5]", "weights.0"),
        ("columns: [ap5]", "unknown column"),
        ("protocol: {regoin: road}", "protocol.regoin"),
        ("rows: [{set: {treshold: 1}}]", "did you mean 'threshold'"),
        ("rows: [{by_subset: {east: a}}]", "curvy, gravel"),
        ("rows: [{published: [1]}]", "one for each column"),
        (f"prompts: {[str(n) for n in range(30)]}\nweights: [0.5]", "limit of 256"),
    ],
)
def test_a_faulty_plan_is_refused_before_a_model_loads(ovood, tmp_path, monkeypatch, text, message):
    monkeypatch.setattr("ovood_ros.pipeline.load_detector", None)
    (tmp_path / "plan.yaml").write_text(text)
    assert message in ovood("sweep", small_track(tmp_path / "set"), "--plan", "plan.yaml", code=2)


@pytest.mark.parametrize("name", sorted(path.stem for path in PLANS.glob("*.yaml")))
def test_every_row_of_a_shipped_plan_is_a_valid_config(name):
    plan = read_plan(name)
    assert all(plan.configs(row, None, {}) for row in plan.all_rows()) and plan.all_rows()


def test_the_headline_of_lost_and_found_is_the_mean_of_its_rows():
    plan = read_plan("paper_lost_and_found")
    ap = {
        tuple(row.by_subset.items()): row.published[3]
        for row in plan.rows
        if row.detector == "grounding_dino"
    }
    headline = max(ap, key=len)
    assert sum(ap[(part,)] for part in headline) / 5 == pytest.approx(ap[headline], abs=5e-4)


def test_only_lost_and_founds_whole_test_split_is_comparable(tmp_path):
    def doubt(plan, name, frames, changed=False):
        dataset = Dataset(
            name, tmp_path, [Sample(str(n), tmp_path, labels=tmp_path) for n in range(frames)]
        )
        return why_not_comparable(read_plan(plan), dataset, changed)

    assert doubt("paper_lost_and_found", "LostAndFound", 1203) == ""
    assert "1203" in doubt("paper_lost_and_found", "LostAndFound", 2239)
    assert "changed" in doubt("paper_lost_and_found", "LostAndFound", 1203, changed=True)
    assert "withheld" in doubt("paper_road_obstacle", "RoadObstacle21", 30)


def test_a_new_detector_takes_the_papers_rows_without_their_figures(ovood, tmp_path):
    words = ["--plan", "paper_road_obstacle", "--detector", "owlvit", "--out", "out"]
    ovood("sweep", small_track(tmp_path / "set"), *words)
    rows = rows_of(tmp_path / "out")
    assert [row["detector"] for row in rows] == ["owlvit"] * 6 and "published_AP" not in rows[0]
